import subprocess
import sys

from demo.phantoms.anatomy import SMALL
from demo.phantoms.files import write_table, write_woman
from demo.phantoms.plan import plan_cohort
from tests.sites import ROOT


def test_the_documented_script_runs_a_study_from_import_to_export(site, tmp_path):
    women = plan_cohort(3, {"normal": 4, "benign": 2, "cancer": 2})
    files = [path for woman in women for path in write_woman(woman, tmp_path / "in", SMALL)]
    write_table(women, table := tmp_path / "cases.csv")
    site.start()
    arguments = [site.url, "Pilot é", tmp_path / "in", table, "--cases", "8", "--poll", "0.5"]
    arguments += ["--scorer", "Example detector", "--out", tmp_path / "out"]
    for name in ("rita", "ravi"):
        arguments += ["--reader", name, f"Dr {name.title()}", "Known in person"]

    command = [sys.executable, "-m", "tests.api.people", *arguments]
    ran = subprocess.run(
        command, env=site.env, cwd=ROOT, capture_output=True, text=True, timeout=600
    )

    assert ran.returncode == 0, ran.stdout + ran.stderr + site.log.read_text()
    assert f"Imported: {{'imported': {len(files)}}}" in ran.stdout
    assert "Drawn: {'normal': 4, 'benign_biopsy': 2, 'cancer': 2}" in ran.stdout
    assert ran.stdout.count("Waiting for") == 3
    assert "AUC" in ran.stdout.partition("Result:")[2]
    (archive,) = (tmp_path / "out").iterdir()
    verified = site.run("verify", archive)
    assert verified.returncode == 0, verified.stdout + verified.stderr
