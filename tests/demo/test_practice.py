import json

from demo.practice import main


def test_the_practice_files_import_whole_and_need_no_site(site, tmp_path):
    folder = tmp_path / "practice"
    written = site.run("phantoms", folder)
    assert written.returncode == 0, written.stderr
    assert not site.home.exists()

    table = folder / "cases.csv"
    done = site.run(
        "import_cases", folder / "images", "--table", table, "--collection", "Practice", "--json"
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    # The tutorial names these counts.
    assert [report["outcomes"][one] for one in ("normal", "benign", "cancer")] == [6, 3, 3]
    assert report["files"]["imported"] == len(list(folder.rglob("*.dcm")))
    assert written.stdout.startswith(f"{report['files']['imported']} DICOM files of 12 simulated")


def test_the_practice_files_never_join_or_replace_a_persons_own(tmp_path, capsys):
    (tmp_path / "cases.csv").write_text("mine")
    assert main([str(tmp_path)]) == 1
    assert "Name a new folder" in capsys.readouterr().err
    assert main([str(tmp_path / "cases.csv" / "below")]) == 1
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("cases.csv", "mine")]
