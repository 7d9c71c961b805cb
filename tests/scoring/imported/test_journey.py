"""On a real site, from the browser."""

import pytest
from playwright.sync_api import expect

from tests.cases.real_site import found, open_import
from tests.scoring.imported.conftest import write_archive
from tests.sites import Site


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendor")
    with Site(folder / "site") as site:
        found(site)
        done = site.run("import_cases", write_archive(folder), "--collection", "Trial")
        assert done.returncode == 0, done.stderr
        yield site


def test_a_coordinator_chooses_columns_previews_and_confirms(trial, browser, tmp_path):
    table = tmp_path / "vendor.csv"
    table.write_text("Accession;Breast;Risk\nACC2;L;8,5\nACC2;R;1\nACC3;L;2\nACC3;R;3\n<b>X;L;4")
    page = open_import(browser, trial.start().url)
    page.goto(trial.url + "/collections/trial/ai/")
    page.get_by_role("link", name="Imported results").click()
    page.get_by_role("button", name="Import results").click()
    page.get_by_label("Choose files or zips").set_input_files(table)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("no column plainly holds a score")).to_be_visible()
    page.get_by_label("Risk").select_option("score")
    page.get_by_role("button", name="Preview again").click()
    expect(page.get_by_role("cell", name="<b>X, L")).to_be_visible()
    expect(page.get_by_role("cell", name="8.5")).to_have_count(2)

    # A choice that was not previewed is never imported, nor silently dropped.
    page.get_by_label("Several scores").select_option("mean")
    page.get_by_role("button", name="Import 2 scores").click()
    expect(page.get_by_role("cell", name="4.75")).to_be_visible()
    page.get_by_label("Vendor").fill("Acme")
    page.get_by_label("version").fill("2")
    page.get_by_role("button", name="Import 2 scores").click()
    expect(page.get_by_text("Its run over the collection is finished.")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download all").click()
    assert "unmatched,vendor.csv,6" in download.value.path().read_text()
    page.get_by_role("link", name="Imported results").click()
    expect(page.get_by_role("link", name="Acme 2")).to_be_visible()
