"""`readerstudy score --import`."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from cases.importing.actions import erase_links
from scoring.models import ImportedScore, ScoringRun
from tests.scoring.imported.conftest import EXAMS
from tests.scoring.imported.reports import finding
from tests.scoring.imported.test_reports import of


def score(*arguments):
    out = io.StringIO()
    call_command("score", *map(str, arguments), "--collection", "Screening", stdout=out)
    return out.getvalue()


def test_a_folder_of_reports_ends_with_a_finished_run_under_their_own_name(desk, tmp_path):
    (folder := tmp_path / "cad" / "deep").mkdir(parents=True)
    for number, accession in enumerate(EXAMS, 1):
        (folder / accession).write_bytes(of(accession, finding(1, certainty=number)))
    report = json.loads(score("--import", folder.parent, "--json"))
    assert (report["import"]["scored"], report["failures"]) == (4, [])
    run = ScoringRun.objects.finished().get(scorer="Acme 2.1")
    scores = {desk.accessions[row.case]: row.score for row in run.scores.all()}
    assert scores == {"ACC1": 1, "ACC2": 2, "ACC3": 3, "ACC4": 4}
    assert len(list(folder.iterdir())) == 4


def test_a_dry_run_or_a_refusal_leaves_nothing_behind(desk, tmp_path):
    table = tmp_path / "v.csv"
    table.write_text("Nr,Risk\nACC2,7\nACC9,1")
    chosen = ("--import", table, "--column", "Nr=accession", "--column", "Risk=score")
    printed = score(*chosen, "--dry-run")
    assert "1 scored, 3 unscored" in printed
    assert "v.csv, row 3, ACC9: No exam is known" in printed
    for arguments, cause in (
        (chosen, "Give the vendor"),
        (chosen[:2], "no column plainly"),
        ((*chosen, "--column", "Rsik="), "No table has a column rsik"),
        ((*chosen, "--column", "Risk=rank"), "field is one of"),
        ((*chosen, "--scale", 10, 1), "smaller one first"),
        (("--import", tmp_path / "absent.csv"), "does not exist"),
        (("Example detector", *chosen), "already called"),
    ):
        with pytest.raises(CommandError, match=cause):
            score(*arguments)
    assert table.exists()
    assert not ImportedScore.objects.exists()
    erase_links(collection=desk.collection, reason="Done", by=desk.by)
