"""An overlap that is declared only once the results are stored."""

from analysis import views
from analysis.actions import start_analysis, start_exploration
from analysis.findings.exploring import Options
from analysis.power.question import Question, pilot_of
from cases.sources import declare_sources
from scoring.overlap import Overlap, sign_override
from tests import cast


def test_no_stored_result_shows_unsigned_or_without_the_notice(locked, cora, ada, monkeypatch):
    cast.finish(start_analysis(study=locked, by=cora))
    asked = start_exploration(study=locked, options=Options(locked.plan), by=cora)
    cast.finish(asked.job)
    client, at = cast.client_of(cora), f"/studies/{locked.scope.slug}/"
    pk, case = locked.analyses.get().pk, locked.cases.first().code
    monkeypatch.setattr(views, "pdf_of", lambda report: " ".join(report.caveats).encode())
    both = ("gallery/", f"explorations/{asked.pk}/")
    pages = (*both, f"gallery/{case}/", "results/", f"results/{pk}/report.pdf", "explorations/")
    addresses = [at + page for page in pages]
    paths = (*both, f"gallery/cases/{case}/", "analyses/", f"analyses/{pk}/")
    addresses += [f"/api/v1{at}{path}" for path in paths]
    assert b"Only a pilot" not in client.get(f"{at}results/{pk}/report.pdf").getvalue()

    run, of_run, looked = locked.ai.run, Overlap.of_run.__func__, []

    def learned_from_rsna(cls, scope, collection, run):
        looked.append(run)
        run.trained_on = ["RSNA"]
        return of_run(cls, scope, collection, run)

    monkeypatch.setattr(Overlap, "of_run", classmethod(learned_from_rsna))
    declare_sources(collection=locked.collection, sources=["RSNA"], by=cora)
    assert {address: client.get(address).status_code for address in addresses} == dict.fromkeys(
        addresses, 409
    )
    sign_override(
        overlap=Overlap.of_run(locked.scope, locked.collection, run),
        reason="Only a pilot",
        confirmation=cast.confirmed(cora),
        by=cora,
    )
    assert [one for one in addresses if b"Only a pilot" not in client.get(one).getvalue()] == []
    for address in (*addresses, f"{at}exports/"):
        looked.clear()
        (cast.client_of(ada) if "exports" in address else client).get(address)
        assert looked == [run], address
    pilot = pilot_of(Question(source="study", study=locked.scope.slug), cora)
    assert "Only a pilot" in pilot.notes[-1]
