import hashlib
import io
import re
from xml.etree import ElementTree

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils.html import strip_tags
from PIL import Image

from analysis.actions import start_export
from analysis.archive.checking import check_archive
from analysis.archive.reading import read_archive
from analysis.report.files import pdf_of
from analysis.report.outline import outline
from cases.actions import create_collection
from readerstudy.accounts.grants import grant_role
from studies.actions.readers import withdraw_reader
from studies.actions.signing import unlock_study
from tests.analysis.layout import check_layout, pages_of
from tests.analysis.studies import (
    amend,
    analysed,
    attach_ai,
    cancers,
    codes,
    exported,
    read_well,
    unblind,
    zipped,
)
from tests.cast import (
    CONSOLE,
    client_of,
    confirmed,
    fill,
    finish,
    lock,
    opened_study,
    person,
    sit,
    submit,
)

RESULTS = reverse("analysis:results", args=["pilot"])
EXPORTS = reverse("analysis:exports", args=["pilot"])
LATE = "Exploratory: the AI, the readers, their answers"


def text_of(user, url=RESULTS):
    response = client_of(user).get(url)
    assert response.status_code == 200
    return " ".join(strip_tags(response.text).split())


def figure_url(analysis, kind):
    return reverse("analysis:figure", args=["pilot", analysis.pk, "roc", kind])


def test_the_run_button_leads_through_progress_to_the_answer(locked, cora):
    assert "Run the analysis" in text_of(cora)
    client_of(cora).post(RESULTS)
    assert "Waiting for a worker" in text_of(cora)
    finish(locked.scope.jobs.get(kind="analysis"))
    results, text = locked.analyses.get().results, text_of(cora)
    assert results["sentence"] in text
    assert "Withdrawn readers 0" in text
    assert "Cases that the AI failed on 0" in text
    own = results["endpoints"]["auc"]["readers"][1]
    assert f"{own['reader']} 2 4 {own['auc']['estimate']:.3f}" in text
    assert not re.search("Out of date|Interim|Synthetic|changed after unblinding", text)


def test_the_page_says_when_results_are_interim_or_out_of_date(locked, cora, rita):
    analysed(locked)
    unlock_study(study=locked, reason="A query", confirmation=confirmed(cora), by=cora)
    assert "Interim" in text_of(cora)
    analysed(locked)
    assert "Interim" in text_of(cora)
    assert "Out of date" not in text_of(cora)
    amend(locked, rita, 1, (2, "2", 0))
    assert "Out of date" in text_of(cora)


def test_an_ai_that_was_chosen_after_unblinding_is_called_exploratory(study, cora):
    unblind(study, cora)
    attach_ai(study)
    assert LATE.encode() in exported(study, drawn=True)["roc.svg"]
    assert LATE in text_of(cora)


def test_an_export_by_command_counts_as_unblinding(study, cora, tmp_path):
    call_command("export", "pilot", tmp_path / "look.zip")
    attach_ai(study)
    lock(study, cora, "Enough")
    analysed(study)
    assert LATE in text_of(cora)


def test_withdrawing_or_amending_after_the_lock_is_called_exploratory(locked, cora, rita, ravi):
    unlock_study(study=locked, reason="A query", confirmation=confirmed(cora), by=cora)
    withdraw_reader(study=locked, reader=ravi, reason="Too good", by=cora)
    amend(locked, rita, 1, (2, "2", 0))
    analysed(locked)
    assert LATE in text_of(cora)
    assert "could be seen: reader withdrawn (1); read amended (1)." in text_of(cora)


def test_a_synthetic_study_says_so_on_the_page_the_figure_and_the_archive(cora, rita):
    collection = create_collection(name="Phantoms", synthetic=True, by=cora)
    fill(collection, normal=1, cancer=1)
    study = opened_study(collection, cora, [rita])
    read_well(study, rita)
    lock(study, cora)
    files = exported(study, drawn=True)
    for text in (text_of(cora), files["roc.svg"].decode(), files["README.txt"].decode()):
        assert "Synthetic study" in text


def test_nothing_is_reachable_before_unblinding_nor_ever_by_readers(study, cora, ada, rita, sam):
    read_well(study, rita)
    export = finish(start_export(study=study, by=CONSOLE)).export
    figure = figure_url(study.analyses.get(), "svg")
    download = reverse("analysis:download", args=["pilot", export.pk])
    monitor = person("mona")
    grant_role(user=monitor, role="monitor", scope=study.scope, by=cora)

    def statuses(user):
        client = client_of(user)
        seen = [client.get(url).status_code for url in (RESULTS, figure, EXPORTS)]
        return seen + [client.post(url).status_code for url in (RESULTS, EXPORTS, download)]

    assert statuses(ada) == [409] * 6
    assert statuses(cora) == [409, 409, 404, 409, 404, 404]
    unblind(study, cora)
    assert statuses(rita) == statuses(sam) == [404] * 6
    assert statuses(monitor) == [200, 200, 404, 404, 404, 404]
    assert statuses(cora) == [200, 200, 404, 302, 404, 404]
    assert statuses(ada) == [200, 200, 200, 404, 302, 200]


def test_the_figure_needs_no_inline_style_and_comes_dark_and_as_png(locked, cora):
    analysis, client = analysed(locked), client_of(cora)
    light, dark = (
        client.get(figure_url(analysis, "svg"), {"theme": theme}).getvalue()
        for theme in ("light", "dark")
    )
    assert light == exported(locked, drawn=True)["roc.svg"] != dark
    for element in ElementTree.fromstring(light).iter():
        assert "style" not in (*element.attrib, element.tag.rpartition("}")[2])
    assert all(f"<!-- {name} (".encode() in light for name in ("AI", "Mean reader", "R1", "R2"))
    assert Image.open(io.BytesIO(client.get(figure_url(analysis, "png")).getvalue())).width == 1400
    assert client.get(figure_url(analysis, "exe")).status_code == 404


def test_an_administrator_exports_and_downloads(locked, ada, cora):
    client = client_of(ada)
    client.post(EXPORTS)
    export = finish(locked.scope.jobs.get(kind="export")).export
    assert export.head in text_of(ada, EXPORTS)
    response = client.post(reverse("analysis:download", args=["pilot", export.pk]))
    assert hashlib.sha256(response.getvalue()).hexdigest() == export.sha256
    assert export.filename in response["Content-Disposition"]
    assert "has changed since" not in text_of(ada, EXPORTS)
    unlock_study(study=locked, reason="A query", confirmation=confirmed(cora), by=cora)
    assert "has changed since" in text_of(ada, EXPORTS)


def test_with_missing_reads_the_table_shows_the_ai_figure_that_was_compared(
    study, cora, rita, ravi
):
    read_well(study, rita)
    sitting = sit(study, ravi)
    for position in range(1, 6):
        submit(sitting, position)
    # The AI is wrong only on the case that Ravi has not read.
    unread, positive = sitting.enrolment.assignments.get(position=6).case.code, cancers(study)
    scores = {code: int(code in positive) for code in codes(study)}
    attach_ai(study, scores | {unread: -1 if unread in positive else 2})
    unblind(study, cora)
    own = analysed(study).results["endpoints"]["auc"]["readers"][0]["auc"]["estimate"]
    assert own < 1
    assert f"AUC {(own + 1) / 2:.3f}" in text_of(cora)


@pytest.mark.parametrize(
    ("cases", "read", "ai", "words"),
    [
        ({"cancer": 1}, True, {}, "no AUC, because every case that was analysed is a cancer"),
        ({"normal": 4}, True, {"threshold": 0.2}, "the specificity was 0.500 for the AI"),
        ({"normal": 1}, True, None, "no AUC, because no case"),
        ({"normal": 1, "cancer": 1}, True, {}, "cannot test for significance"),
        ({"normal": 2, "cancer": 2}, True, {"threshold": 0.2}, "With one reader"),
        ({"normal": 1, "cancer": 1}, False, {}, "for the AI; no comparison was possible"),
        ({"normal": 1}, False, {}, "There is no AUC"),
        ({"normal": 1}, False, None, "There are no reads to analyse"),
    ],
)
def test_a_tiny_study_ends_in_a_readable_page_and_a_sound_archive(
    collection, cora, rita, tmp_path, cases, read, ai, words
):
    fill(collection, **cases)
    study = opened_study(collection, cora, [rita])
    if read:
        read_well(study, rita)
    if ai is not None:
        attach_ai(study, **ai)
    lock(study, cora, "Enough")
    report = outline(vars(analysed(study)))
    for text in (text_of(cora), " ".join(pages_of(pdf_of(report)))):
        assert words in text
        assert not re.search(r"\b(nan|NaN|None|null)\b", text)
    for figure in report.figures.values():
        check_layout(figure.sketch)
    assert list(check_archive(read_archive(zipped(exported(study), tmp_path / "a.zip")))) == []
