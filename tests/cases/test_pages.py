"""The library's pages, and where source names may and may not show."""

from pathlib import Path
from urllib.parse import quote

import pytest
from django.conf import settings as site_settings
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from playwright.sync_api import expect

from cases.importing import actions
from cases.importing.report import report_of
from cases.models import Exam, Image, Link
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.runner import run_job
from tests.cases.importing import exams, imported, refusals
from tests.cast import client_of, finish
from tests.dicoms import dicom_bytes, write_dicom, write_exam

pytestmark = pytest.mark.usefixtures("no_processes")


@pytest.fixture
def run(collection, cora):
    return actions.open_import(collection=collection, by=cora)


def address(name, run, *more):
    return reverse(f"cases:{name}", args=[run.collection.scope.slug, run.pk, *more])


def send(client, run, name, data, kind="file"):
    url, headers = address(f"upload_{kind}", run), {"X-File-Name": quote(name)}
    return client.post(url, data, content_type="application/octet-stream", headers=headers)


def start(client, run):
    with run_by_caller():
        assert client.post(address("start_import", run)).status_code == 302
    run.refresh_from_db()
    run_job(run.job_id)
    run.refresh_from_db()
    return client.get(run.get_absolute_url()).text


def test_a_coordinator_creates_a_collection_but_not_under_a_reserved_name(cora, sam):
    client, url = client_of(cora), reverse("cases:create")
    assert "new is the address that creates a collection" in client.post(url, {"name": "New"}).text
    assert "needs a letter or digit" in client.post(url, {"name": "?"}).text
    assert "Choose a shorter name" in client.post(url, {"name": "\ufb03" * 70}).text
    assert "No exam yet" in client.post(url, {"name": "Zürich 2020"}, follow=True).text
    assert "Zürich 2020" in client.get(reverse("cases:collections")).text
    assert client_of(sam).post(url, {"name": "Mine"}).status_code == 404


def test_only_coordinators_see_truth_images_and_source_names(collection, source, cora, ada, sam):
    write_exam(source, PatientID="A")
    imported(collection, source, "patient,outcome\nA,cancer\n")
    run, image = collection.imports.get(), Image.objects.first()
    private = [
        run.get_absolute_url(),
        reverse("cases:exam", args=["screening", image.exam.code]),
        reverse("cases:image", args=["screening", image.sha256]),
        reverse("cases:preview", args=["screening", image.sha256]),
        reverse("cases:erase_links", args=["screening"]),
    ]
    for person, status in ((cora, 200), (ada, 404), (sam, 404)):
        assert {client_of(person).get(url).status_code for url in private} == {status}
    page = collection.get_absolute_url()
    assert "Cancer" in client_of(cora).get(page).text
    assert client_of(sam).get(page).status_code == 404
    overseen = client_of(ada).get(page).text
    assert "To take charge" in overseen
    trail = client_of(ada).get(reverse("audit:trail", args=[collection.scope_id])).text
    assert "files imported" in trail.lower()
    assert "cancer" not in (overseen + trail).lower()
    assert send(client_of(ada), run, "a.dcm", b"x").status_code == 404


def test_a_long_report_is_paged_by_name_along_an_index(collection, cora):
    run = collection.imports.create(state="finished")
    names = [f"{'aB'[n % 2]}{n:03}" for n in range(120)]
    Link.objects.bulk_create(
        Link(run=run, kind="file", key=name, name=name, fate="imported", reason="Odd" * (n < 2))
        for n, name in enumerate(reversed(names))
    )
    client, url = client_of(cora), run.get_absolute_url()
    with CaptureQueriesContext(connection) as asked:
        shown = client.get(url, {"fate": "imported", "page": 2}).context
        (listing,) = (one["sql"] for one in asked if "OFFSET" in one["sql"])
    assert [link.name for link in shown["page"]] == sorted(names, key=str.lower)[50:100]
    assert [count for _, _, count in shown["fates"]] == [120, 2]
    assert shown["page"].paginator.num_pages == 3
    if connection.vendor == "sqlite":
        plan = str(connection.cursor().execute(f"EXPLAIN QUERY PLAN {listing}").fetchall())
        assert ("link_by_fate" in plan, "B-TREE" in plan) == (True, False)


def test_a_table_is_mended_without_uploading_the_images_again(run, cora):
    client = client_of(cora)
    for side in "LRR":
        assert send(client, run, f"exam/{side}.dcm", dicom_bytes(side=side)).status_code == 204
    send(client, run, "t.csv", b"file,outcome\nL.dcm,cancr\n", "table")
    assert "t.csv, row 2, column outcome" in client.get(run.get_absolute_url()).text
    send(client, run, "t.csv", b"file,outcome\nL.dcm,cancer\nR.dcm,benign\n", "table")
    assert "t.csv, row 3, column outcome" in start(client, run)
    send(client, run, "t.csv", b"file,outcome\nL.dcm,cancer\n", "table")
    assert "Added 1 exam, 2 images and 1 outcome." in start(client, run)
    assert not run.staging.exists()
    assert "has begun" in send(client, run, "late.dcm", b"x").json()["error"]


def test_a_table_may_know_more_of_an_uploads_path_than_the_browser_tells(run, cora):
    client = client_of(cora)
    send(client, run, "1.dcm", dicom_bytes(PatientID="A"))
    send(client, run, "t.csv", b"file,outcome\na/1.dcm,cancer\nb/1.dcm,normal\n", "table")
    assert "not certain which upload is b/1.dcm" in start(client, run)
    send(client, run, "t.csv", b"file,outcome\nD:\\a\\1.dcm,cancer\nb/2.dcm,normal\n", "table")
    assert "1 image and 1 outcome" in start(client, run)
    assert Exam.objects.get().outcome.value == "cancer"


def test_two_uploads_of_one_name_are_both_kept(run, cora):
    client = client_of(cora)
    for woman in "AB":
        send(client, run, "1.dcm", dicom_bytes(PatientID=woman))
    start(client, run)
    assert exams(report_of(run)) == [("A", "", 1), ("B", "", 1)]


def test_discarding_an_import_removes_its_uploads(run, cora, django_capture_on_commit_callbacks):
    client = client_of(cora)
    send(client, run, "../a.dcm", dicom_bytes())
    assert [len(path.name) for path in run.staging.iterdir()] == [64]
    with django_capture_on_commit_callbacks(execute=True):
        client.post(address("discard_import", run))
    assert not run.staging.exists()
    assert not run.links.exists()


def test_the_browser_reaches_only_the_sites_import_folders(run, cora, source, settings):
    settings.IMPORT_FOLDERS = [source]
    outside = write_dicom(source.parent / "outside" / "x.dcm", PatientID="B")
    write_dicom(source / "in" / "a.dcm", PatientID="A")
    (source / "in" / "link.dcm").symlink_to(outside)
    (source / "door").symlink_to(outside.parent)
    client = client_of(cora)
    for folder in ("../outside", str(outside.parent), "door", "absent"):
        assert "no such folder" in client.post(run.get_absolute_url(), {"folder": folder}).text
    client.post(run.get_absolute_url(), {"folder": "in"})
    start(client, run)
    assert exams(report_of(run)) == [("A", "", 1)]
    assert "leads out of the folder" in refusals(report_of(run))["link.dcm"]


def places_of(marker):
    """The database tables and files that hold the marker."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            cells = (cell for row in cursor.fetchall() for cell in row)
            if any(marker in str(cell).lower() for cell in cells):
                found.add(table)
    for folder in (default_storage.location, site_settings.HOME / "uploads"):
        for path in Path(folder).rglob("*"):
            content = path.read_bytes() if path.is_file() else b""
            if marker.encode() in (path.name.encode() + content).lower():
                found.add(path)
    return found


def test_source_names_are_only_in_the_link_table_and_nowhere_once_it_is_erased(run, cora, caplog):
    client, marks = client_of(cora), {"PatientName": "ZEBRA^N", "AccessionNumber": "ZEBRA-A"}
    send(client, run, "zebra/zebra.dcm", dicom_bytes(PatientID="ZEBRA-1", **marks))
    send(client, run, "zebra/zebra-cut.dcm", dicom_bytes(PatientID="ZEBRA-2", **marks)[:-9])
    send(client, run, "zebra.csv", b"file,patient\nzebra.dcm,zebra-3\nzebra,zebra-4\n", "table")
    assert "zebra-3" in start(client, run)
    assert run.job.state == "failed"
    assert {place for place in places_of("zebra") if isinstance(place, str)} == {"cases_link"}
    erase = reverse("cases:erase_links", args=["screening"])
    assert "unfinished" in client.post(erase, {"reason": "Ethics"}).text

    send(client, run, "zebra.csv", b"file,patient,exam\nzebra.dcm,zebra-3,zebra-e\n", "table")
    assert "zebra-cut.dcm" in start(client, run)
    assert places_of("zebra") == {"cases_link"}
    client.post(erase, {"reason": "Ethics"})
    assert places_of("zebra") == set()
    assert "zebra" not in caplog.text.lower()
    assert (Image.objects.count(), Link.objects.count()) == (1, 2)
    assert "Erased" in client.get(run.get_absolute_url()).text


def test_a_folder_goes_from_the_browser_to_the_light_box(
    browser, live_server, collection, cora, source, monkeypatch
):
    monkeypatch.setattr("readerstudy.jobs.delivery.send", lambda job: None)
    write_exam(source / "Å 1", PatientID="A")
    table = source.parent / "cases.csv"
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    session = client_of(cora).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto(live_server.url + collection.get_absolute_url())
    page.get_by_role("button", name="Import cases").click()
    expect(page.get_by_role("button", name="Start the import")).to_be_disabled()
    page.get_by_label("Choose a folder").set_input_files(source)
    expect(page.get_by_text("4 files uploaded")).to_be_visible()
    for outcome, shown in (("cancr", "row 2, column outcome"), ("cancer", "Remove")):
        table.write_text(f"file,outcome\nÅ 1,{outcome}\n", encoding="utf-8")
        page.get_by_label("Choose tables").set_input_files(table)
        expect(page.get_by_text(shown)).to_be_visible()
    expect(page.get_by_text("row 2, column outcome")).to_have_count(0)
    page.get_by_role("button", name="Start the import").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    finish(collection.imports.get().job)
    expect(page.get_by_text("Added 1 exam, 4 images and 1 outcome.")).to_be_visible()
    page.get_by_role("link", name=Exam.objects.get().code).first.click()
    expect(page.locator(".light-box")).to_have_attribute("data-state", "ready", timeout=30_000)
    expect(page.locator(".light-box .pane")).to_have_count(4)
    assert not errors
    page.close()
