"""The report of a stored analysis: its outline, its page and its PDF file."""

import copy
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from django.urls import reverse
from pypdf import PdfReader

from analysis.figures.canvas import Drawing
from analysis.report.files import pdf_of
from analysis.report.outline import outline
from analysis.report.parts import Table, Text
from studies.actions.signing import unlock_study
from tests.analysis.forging import verify
from tests.analysis.layout import check_layout, pages_of, words_of
from tests.analysis.rich import rich_study
from tests.analysis.studies import (
    amend,
    analysed,
    attach_ai,
    eventful_study,
    exported,
    read_well,
    unblind,
    zipped,
)
from tests.cast import client_of, confirmed, fill, lock, opened_study, read_all

STUDIES = {
    "standalone": {"cases": 32, "readers": 3, "plan": {"margin": 0.05, "prevalence": 0.006}},
    "sequential": {
        "cases": 16,
        "readers": 2,
        "design": "sequential",
        "plan": {"primary": "lroc_pauc_birads_forced", "weighted": True},
    },
}


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
def stored(db, made, request):
    """The fields of an analysis, which is made once for each design."""

    def fields(name="standalone"):
        if name not in made:
            given = list(map(request.getfixturevalue, ("collection", "cora")))
            study = (
                rich_study(*given, **STUDIES[name]) if name in STUDIES else eventful_study(*given)
            )
            made[name] = {k: v for k, v in vars(analysed(study)).items() if k != "_state"}
        return copy.deepcopy(made[name])

    return fields


def table(report, title):
    found = next(x for x in report.parts if isinstance(x, Table) and x.title == title)
    return {row.head: dict(zip(found.heads[1:], row.cells, strict=False)) for row in found.rows}


def methods(report):
    return next(one for one in report.sections if one.anchor == "methods").parts[0].text


def shown(estimate, digits=3):
    low, high, value = (
        f"{x:z.{digits}f}".replace("-", "−") for x in (*estimate["ci"], estimate["estimate"])
    )
    return value, f"{low} to {high}"


@pytest.mark.parametrize("name", [*STUDIES, "crossover"])
def test_the_pdf_has_all_that_the_outline_words_and_no_case(stored, name):
    report = outline(stored(name))
    pages = pages_of(pdf_of(report))
    text = re.sub(r"\s", "", "".join(pages))
    due = [report.answer, *(one.text for one in report.parts if isinstance(one, Text))]
    for one in report.parts:
        if isinstance(one, Table) and not one.page_only:
            due += [one.title, one.note, *(x for r in one.rows for c in r.cells for x in c)]
    for figure in report.figures.values():
        check_layout(figure.sketch)
        due += [f"Figure {figure.number}. {figure.title}", words_of(figure.sketch)]
    assert [one for one in due if re.sub(r"\s", "", one) not in text] == []
    assert not re.search(r"\bC\d{4}\b|\b(nan|None|null)\b|reader\d", " ".join(pages))
    assert all(f"Page {n} of {len(pages)}" in page for n, page in enumerate(pages, 1))


def test_tables_show_the_stored_figures_under_the_right_heads(stored):
    analysis = stored()
    results, report = analysis["results"], outline(analysis)
    auc = results["endpoints"]["auc"]
    row = table(report, "The primary endpoint")["AUC"]
    assert row["Difference (95% CI)"] == shown(auc["differences"][0])
    assert row["Mean reader (95% CI)"] == shown(auc["means"]["unaided"])
    assert row["AI (95% CI)"] == table(report, "Accuracy of each reader")["AI"]["AUC"]
    assert "p (Holm)" not in row
    tested = [line for line in results["secondary"] if line["difference"]["ci"]]
    assert len(tested) > 3
    for line in tested:
        row = table(report, "Secondary endpoints")[line["label"]]
        assert row["Difference (95% CI)"] == shown(line["difference"], 3 + ("pauc" in line["name"]))
        holm = float(row["p (Holm)"].text.lstrip("< "))
        assert holm == pytest.approx(line["difference"]["p_holm"], abs=1e-4)
    ppv = table(report, "Predictive values and recall rate")["PPV"]
    assert ppv["Mean reader (95% CI)"] == shown(results["rates"]["ppv"]["means"]["unaided"], 4)
    counts = table(report, "What entered the analysis, and what did not")
    assert sorted(int(x["Count"].text) for x in counts.values()) == sorted(
        results["counts"].values()
    )
    flow = words_of(report.figures["flow"].sketch)
    assert re.search("Drawn: 32 cases.*gave no score: 2 cases Analysed: 30 cases", flow)


def test_what_was_not_planned_is_called_exploratory(stored):
    analysis = stored()
    report = outline(analysis)
    tags = {one.anchor: one.tag for one in report.sections}
    assert (tags["primary"], tags["matched"]) == ("Planned", "Descriptive")
    assert {tags[name] for name in ("subgroups", "models", "discordance")} == {"Exploratory"}
    marked = {name for name, x in report.figures.items() if "Exploratory" in words_of(x.sketch)}
    assert marked == {"subgroups", "roc-models", "models", "models-ai"}
    analysis["results"] |= {"exploratory": True, "departures": ["The plan changed."]}
    report = outline(analysis)
    assert not {"Planned", "Secondary"} & {one.tag for one in report.sections}
    assert "The plan changed. All results are therefore exploratory." in methods(report)
    assert "before unblinding" not in methods(report)


def test_caveats_stand_on_every_figure_and_page(stored):
    analysis, notice = stored(), "Vendor B was trained on these very images."
    analysis["results"] |= {"synthetic": True, "interim": True, "overrides": [notice]}
    report = outline(analysis, stale=True)
    first, *others = pages_of(pdf_of(report))
    for text in (first, *(words_of(one.sketch) for one in report.figures.values())):
        assert all(x in text for x in ("Out of date", "Synthetic study", "Interim", notice))
    labels = "Out of date · Synthetic study · Interim results · See the notice on page 1"
    assert all(labels in page for page in others)
    assert notice in methods(report)


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        (
            "standalone",
            ["once, without AI", "margin of 0.05", "prevalence of 0.006", "2 cases, left out for"],
            ["washout", "split-plot", "were weighted"],
        ),
        (
            "sequential",
            ["with that answer locked", "partial localization AUC on forced BI-RADS, for the mean"],
            ["washout", "margin", "not weighted", "prevalence"],
        ),
        (
            "crossover",
            ["washout of 28 days", "2 blocks", "reader and 2 excluded", "1 amendment", "at random"],
            ["without AI", "margin", "localization"],
        ),
    ],
)
def test_the_methods_follow_the_design_and_the_plan(stored, name, said, unsaid):
    text = methods(outline(stored(name)))
    assert [one for one in said if one not in text] == []
    assert [one for one in unsaid if one in text] == []


def test_the_methods_claim_no_test_and_no_source_that_there_was_not(collection, cora):
    plan = {"margin": 0.05, "weighted": True}
    study = rich_study(collection, cora, cases=24, readers=1, plan=plan, locked=False)
    unblind(study, cora)
    lock(study, cora)
    text = methods(outline(vars(analysed(study))))
    said = "too few, or too alike, to test", "typed in, with no record", "adjusted for that look"
    assert [one for one in said if one not in text] == []
    assert [one for one in ("as fixed", "was tested", "Holm", "to undo") if one in text] == []


def test_peoples_text_stays_text_and_on_the_page_however_long(stored):
    analysis, odd = stored(), "<b>乳</i>&amp; <img src='x'/> \x00" + "W" * 200 + " long" * 300
    results = analysis["results"]
    results |= {"study": odd[:150], "overrides": [odd]}
    results["flow"]["excluded"] = [{"reason": f"{n} {odd}", "cases": 1} for n in range(10)]
    results["readers"][0]["site"] = results["models"][0]["name"] = odd[:200]
    results["ai"] |= {"scorer": odd[:80], "basis": odd[:300]}
    for trait in (results["subgroups"][0], results["cases"]["traits"][0]):
        trait["trait"] = odd[:200]
    results["subgroups"][0]["lines"][0]["label"] = results["cases"]["traits"][0]["levels"][0][
        "level"
    ] = odd
    report = outline(analysis)
    for figure in report.figures.values():
        check_layout(figure.sketch)
    assert "<b>[U+4E73]</i>&amp; <img src='x'/> [U+0000]" in pages_of(pdf_of(report))[0]


@pytest.mark.parametrize("name", ["standalone", "crossover"])
def test_the_pdf_is_the_same_from_any_thread_and_database_and_has_no_picture(stored, name):
    # PostgreSQL and an archive each put a mapping's keys in an order of their own.
    analysis = stored(name)
    text = json.dumps(analysis["results"])
    reordered = analysis | {"results": json.loads(text, object_pairs_hook=lambda x: dict(x[::-1]))}
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(pdf_of, map(outline, [analysis, reordered]))
    assert first == second
    pdf = PdfReader(io.BytesIO(first))
    assert not any(page.images for page in pdf.pages)
    assert [one.title for one in pdf.outline][:3] == ["Methods", "Provenance", "Primary result"]


def test_files_are_drawn_once_until_the_analysis_is_outdated(locked, cora, rita):
    analysis, client = analysed(locked), client_of(cora)
    address = reverse("analysis:figure", args=["pilot", analysis.pk, "flow", "svg"])
    first = client.get(address)
    known = {"If-None-Match": first["ETag"]}
    with patch.object(Drawing, "render", side_effect=AssertionError):
        assert client.get(address).getvalue() == first.getvalue()
        assert client.get(address, headers=known).status_code == 304
        assert client_of(rita).get(address, headers=known).status_code == 404
    assert client.get(address.replace("flow", "other")).status_code == 404
    assert client.get(address, {"theme": "pink"}).status_code == 404

    unlock_study(study=locked, reason="A query", confirmation=confirmed(cora), by=cora)
    amend(locked, rita, 1, (2, "2", 0))
    assert b"Out of date" in client.get(address, headers=known).getvalue()
    latest = analysed(locked)
    earlier = reverse("analysis:analysis", args=["pilot", analysis.pk])
    assert earlier in client.get(reverse("analysis:results", args=["pilot"])).text
    page = client.get(earlier).text
    assert all(x in page for x in ("an earlier analysis", analysis.results["sentence"], address))
    assert f"<span>{analysis.inputs}" in page
    assert f"<span>{latest.inputs}" not in page


def test_the_archive_has_the_pages_pdf_and_figures(locked, cora, tmp_path):
    files, client = exported(locked, drawn=True), client_of(cora)
    page = client.get(reverse("analysis:results", args=["pilot"])).text
    addresses = set(re.findall(r'href="([^"]+/([\w-]+\.(?:svg|png|pdf)))" download', page))
    assert {
        name.removeprefix("figures/") for name in files if re.search("svg|png|report", name)
    } == {name for _, name in addresses}
    for address, name in addresses:
        if name in ("report.pdf", "flow.png"):
            assert client.get(address).getvalue() == files.get(name, files.get(f"figures/{name}"))
    assert verify(zipped(files, tmp_path / "a.zip"))[0]
    passed, said = verify(zipped(files | {"figures/flow.svg": b"another"}, tmp_path / "b.zip"))
    assert not passed
    assert "figures/flow.svg" in said


@pytest.mark.parametrize(
    ("plan", "threshold", "words"),
    [
        ({"primary": "lroc"}, 0.4, "These reads could not give it"),
        ({"primary": "sensitivity", "margin": 0.1}, None, "had no threshold for recall"),
        ({"primary": "pauc", "prevalence": 0.01}, False, "score, for the mean reader."),
    ],
)
def test_a_plan_that_the_reads_cannot_meet_gives_words(
    collection, cora, rita, ravi, plan, threshold, words
):
    fill(collection, normal=4, cancer=3)
    study = opened_study(collection, cora, [rita, ravi], plan=plan)
    read_well(study, rita)
    read_all(study, ravi, lambda assignment: (1, "1", 0))
    if threshold is not False:
        attach_ai(study, threshold=threshold)
    lock(study, cora)
    report = outline(vars(analysed(study)))
    for figure in report.figures.values():
        check_layout(figure.sketch)
    text = " ".join(pages_of(pdf_of(report)))
    assert words in text
    assert "Non-inferiority was tested" not in text
    assert not re.search(r"\b(nan|None|null)\b", text)
