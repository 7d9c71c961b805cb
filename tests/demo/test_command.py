import csv
import io
import json
import re
import zipfile
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.sites import COMMAND, wait_for
from tests.viewer.room import Room


def test_the_demo_builds_once_verifies_and_can_be_read(site, browser, tmp_path):
    built = site.run("demo", "--no-serve", "--cases", 20)
    assert built.returncode == 0, built.stderr
    password = re.search(r"Password of each: (\S+)", built.stdout)[1]
    assert site.run("verify").returncode == 0

    assert site.run("export", "demo", tmp_path / "demo.zip").returncode == 0
    with zipfile.ZipFile(tmp_path / "demo.zip") as archive:
        reads = list(csv.DictReader(io.StringIO(archive.read("reads.csv").decode("utf-8-sig"))))
        results = json.loads(archive.read("results.json"))
    assert set(Counter(row["reader"] for row in reads).items()) == {
        (reader, 20) for reader in ("R1", "R2", "R3", "R4", "R5", "R6", "AI")
    }
    assert (results["synthetic"], results["interim"]) == (True, False)
    # Above chance only if each simulated answer went to its own phantom's case.
    assert results["endpoints"]["auc"]["means"]["unaided"]["estimate"] > 0.65
    hits = [row["localized"] for row in reads if row["truth"] == row["recall"] == "1"]
    assert hits.count("1") > len(hits) / 2

    site.spawn("demo", *COMMAND, "demo", "--port", str(site.port))
    wait_for(lambda: password in site.log.read_text())
    assert "Drawing" not in site.log.read_text()
    page = browser.new_page()
    page.goto(site.url)
    page.get_by_label("User name").fill("reader")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Start reading").click()
    room = Room(page)
    room.begin()
    room.at(1)
    expect(page.locator("#room")).to_contain_text("Synthetic")
    room.answer("115")
    room.at(2)


@pytest.mark.parametrize(
    ("name", "told"), [("notes.txt", "is in use"), ("demo.json", "not finished")]
)
def test_the_demo_deletes_nothing_in_a_folder_that_a_person_chose(site, name, told):
    site.home.mkdir()
    (site.home / name).write_text(json.dumps({"password": None, "builder": 2**22 + 1}))
    refused = site.run("demo", "--no-serve")
    assert (refused.returncode, told in refused.stderr) == (1, True)
    assert [path.name for path in site.home.iterdir()] == [name]
