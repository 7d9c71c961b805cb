"""Correcting, excluding and masking images, and where each of those reaches."""

import hashlib
import io
import itertools
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pydicom
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.urls import reverse
from PIL import Image as Picture

from analysis.snapshot import Snapshot
from cases import displays, store, thumbnails
from cases.corrections import check_exam, correct_image, exclude_image, restore_image
from cases.imaging.display import make_display_files
from cases.imaging.facts import Box, Hanging
from cases.imaging.greyscale import render
from cases.imaging.header import read_header
from cases.imaging.masking import masked
from cases.imaging.orientation import hanging_from_orientation
from cases.imaging.relabelling import orientation_of
from cases.imaging.stored import load_stored
from cases.imaging.views import VIEWS
from cases.masking import mask_image
from cases.models import Image, Lesion, Masking
from cases.views.plates import Plate
from readerstudy.audit.verify import verify_site
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.models import Job
from scoring.batches import stored_case
from scoring.external.handover import write_batch
from tests import dicoms
from tests.cases.importing import imported
from tests.cast import client_of, finish, opened_study, read_all, sit
from tests.scoring.inputs import image_input
from viewer.blind import image_hashes

pytestmark = pytest.mark.usefixtures("no_processes")

# Around the made files' marker, on a left breast.
CORNER = Box(52, 4, 16, 14)
SPOT = Box(16, 32, 10, 12)
TABLE = "patient,date,outcome\nA,2020-01-31,cancer\n"


@pytest.fixture
def image(collection, source):
    """The L CC of an exam that has a prior."""
    dicoms.write_exam(source / "now", PatientID="A", StudyDate="20200131")
    dicoms.write_exam(source / "then", PatientID="A", StudyDate="20180131")
    imported(collection, source, TABLE)
    return Image.objects.get(side="L", view="CC", exam__outcome__value="cancer")


@pytest.fixture
def mask(cora, django_capture_on_commit_callbacks, monkeypatch):
    monkeypatch.setattr("readerstudy.jobs.delivery.send", lambda job: None)

    def mask(image, *regions):
        with django_capture_on_commit_callbacks(execute=True):
            return mask_image(image=image, regions=regions, reason="A name", by=cora)

    return mask


def inside(pixels, box):
    return pixels[box.y : box.y + box.height, box.x : box.x + box.width]


def last_event(scope):
    return scope.events.latest("number")


def stored_files():
    return {p.name for p in Path(default_storage.location).rglob("*") if p.is_file()}


def handed_over(study, folder):
    """The DICOM files that an external scorer gets of a study's one case, with their entries."""
    case = {"case": "C", "age": 50, "images": study.cases.get().exams[0]["images"]}
    folder.mkdir()
    write_batch([stored_case(case)], folder, "dicom", lambda: False)
    entries = json.loads((folder / "manifest.json").read_text())["cases"][0]["images"]
    return [(entry, pydicom.dcmread(folder / entry["file"])) for entry in entries]


@pytest.mark.parametrize("grey", dicoms.GREYS)
@pytest.mark.parametrize(("bits", "signed"), [(8, False), (12, False), (16, True)])
def test_a_mask_is_black_and_changes_nothing_else(tmp_path, grey, bits, signed):
    path = dicoms.write_dicom(tmp_path / "a.dcm", grey=grey, bits=bits, signed=signed)
    data = image_input(path, "L", "CC").load()
    old, new = load_stored(data), load_stored(masked(data, [CORNER, SPOT], sop_uid="2.25.1"))
    shown, untouched = render(new.pixels, new.greyscale), np.ones(old.pixels.shape, bool)
    for box in (CORNER, SPOT):
        assert (inside(shown, box) == shown.min()).all()
        inside(untouched, box)[:] = False
    assert (new.pixels == old.pixels)[untouched].all()
    assert (new.pixels.dtype, new.greyscale) == (old.pixels.dtype, old.greyscale)
    differing = {e.keyword for e in old.dataset if e != new.dataset[e.tag]}
    assert differing == {"PixelData", "SOPInstanceUID", "ImageType"}


@pytest.mark.parametrize("name", ["omama/ge_L_CC.dcm", "cbis-ddsm/P_00820/1-280.dcm"])
def test_a_real_image_is_masked_losslessly(shared_data, name):
    path = shared_data / "mammograms" / name
    header = read_header(path)
    data = image_input(path, header.side or "L", header.view).load()
    old, top = load_stored(data), Box(0, 0, 1900, 700)
    new = load_stored(masked(data, [top], sop_uid="2.25.1"))
    assert inside(render(new.pixels, new.greyscale), top).max() < 0.01
    assert np.array_equal(new.pixels[700:], old.pixels[700:])
    assert new.greyscale == old.greyscale


def test_masking_leaves_no_file_of_the_original_and_an_import_does_not_bring_it_back(
    image, mask, collection, source
):
    old = image.sha256
    displays.display_response(old).file_to_stream.close()
    default_storage.save(f"display/0/{old[:2]}/{old}.full", ContentFile(b"an older format"))
    for kind in thumbnails.KINDS:
        thumbnails.thumbnail(old, kind)
    masking = mask(image, CORNER)
    assert {name for name in stored_files() if old in name} == {f"{old}.replaced"}
    event = last_event(collection.scope)
    assert (event.action, event.reason) == ("image masked", "A name")
    assert ("sha256", old, image.sha256) in event.changes()
    assert masking.regions == [asdict(CORNER)]

    before = stored_files()
    assert imported(collection, source, TABLE)["files"]["present"] == 8
    assert stored_files() == before
    assert not inside(load_stored(store.load(image.sha256)).pixels, CORNER).any()
    assert list(verify_site()) == []


def test_an_open_study_goes_on_with_only_the_masked_pixels(
    image, mask, collection, cora, rita, tmp_path
):
    study = opened_study(collection, cora, [rita])
    enrolment, client, old = sit(study, rita).enrolment, client_of(rita), image.sha256
    number = image_hashes(enrolment, 1).index(old)
    url = reverse("viewer:image", args=[enrolment.token, 1, number])
    assert client.get(url).getvalue() == make_display_files(store.load(old)).full
    for box in (CORNER, SPOT):
        masking = mask(image, box)
        assert client.get(url).getvalue() == make_display_files(store.load(image.sha256)).full
        event = last_event(study.scope)
        assert (event.action, event.subject, event.actor) == ("image masked", "C0001", "cora")
        assert json.loads(event.new)["image"] == old
        assert json.loads(event.new)["masking"] == masking.digest()
    (sent,) = (d for e, d in handed_over(study, tmp_path / "b") if e["side"] + e["view"] == "LCC")
    assert not any(inside(sent.pixel_array, box).any() for box in (CORNER, SPOT))
    read_all(study, rita)
    assert list(verify_site()) == []


def test_masking_a_prior_is_in_the_trail_of_just_the_studies_that_show_it(
    image, mask, collection, cora, rita
):
    showing = opened_study(collection, cora, [rita])
    prior = Image.objects.exclude(exam=image.exam).get(side="L", view="CC")
    exclude_image(image=prior, reason="Blurred", by=cora)
    without = opened_study(collection, cora, [rita], "Without")
    mask(prior, CORNER)
    assert Snapshot(showing).events[-1]["action"] == "image masked"
    assert not without.scope.events.filter(action="image masked").exists()


def test_a_job_purges_what_a_crash_left_and_verify_names_it_until_then(image, cora):
    old = image.sha256
    mask_image(image=image, regions=[CORNER], reason="A name", by=cora)  # nothing runs on commit
    assert any("still holds pixels that were masked" in problem for problem in verify_site())
    finish(Job.objects.get(kind="purge"))
    assert f"{old}.dcm" not in stored_files()
    assert list(verify_site()) == []


def test_a_cache_file_made_during_a_masking_is_not_kept(image, mask, monkeypatch):
    old, make = image.sha256, thumbnails.make_thumbnail
    monkeypatch.setattr(
        thumbnails, "make_thumbnail", lambda *a, **k: mask(image, CORNER) and make(*a, **k)
    )
    thumbnails.thumbnail(old, "small")
    assert list(store.files_of(old)) == []


def test_an_image_that_is_masked_as_it_is_loaded_comes_masked(image, mask, monkeypatch):
    old, load_exactly = image.sha256, store.load_exactly

    def overtaken(sha256):
        monkeypatch.setattr(store, "load_exactly", load_exactly)
        mask(image, CORNER)
        return load_exactly(sha256)

    monkeypatch.setattr(store, "load_exactly", overtaken)
    assert hashlib.sha256(store.load(old)).hexdigest() == Masking.objects.get().new_sha256


@pytest.mark.parametrize("leads_to", ["another", "itself", "rubbish"])
def test_verify_finds_an_image_that_was_redirected(image, leads_to):
    other = Image.objects.exclude(pk=image.pk).first()
    target = {"another": other.sha256, "itself": image.sha256}.get(leads_to, "../x")
    name = store.name_of(image.sha256).replace(".dcm", ".replaced")
    default_storage.save(name, ContentFile(target.encode()))
    (problem,) = verify_site()
    assert image.exam.code in problem


@pytest.mark.parametrize(
    ("regions", "problem"),
    [
        ([], "1 to 20"),
        ([CORNER] * 21, "1 to 20"),
        ([CORNER, Box(60, 0, 13, 5)], "Region 2"),
        ([Box(-1, 0, 5, 5)], "Region 1"),
        ([Box(0, 0, 5, 0)], "Region 1"),
        ([Box(66, 90, 6, 6)], "blank already"),
    ],
)
def test_a_useless_mask_is_refused_and_leaves_nothing(image, mask, regions, problem):
    before = stored_files()
    with pytest.raises(RefusedError, match=problem):
        mask(image, *regions)
    assert (stored_files(), Masking.objects.count()) == (before, 0)


def test_each_action_needs_a_coordinator_and_a_reason(image, cora, ada):
    prior = Image.objects.exclude(exam=image.exam).first()
    exclude_image(image=prior, reason="Blurred", by=cora)
    before = list(Image.objects.order_by("pk").values())
    for action, arguments in (
        (correct_image, {"image": image, "side": "R", "view": "CC", "hanging": Hanging()}),
        (exclude_image, {"image": image}),
        (restore_image, {"image": prior}),
        (mask_image, {"image": image, "regions": [CORNER]}),
        (check_exam, {"exam": image.exam, "seen": [image.pk]}),
    ):
        with pytest.raises(NotAllowedError):
            action(**arguments, reason="Why not", by=ada)
        with pytest.raises(RefusedError, match="Give a reason"):
            action(**arguments, reason=" ", by=cora)
    assert list(Image.objects.order_by("pk").values()) == before


def test_a_correction_reaches_later_studies_and_their_scorers_but_no_open_one(
    image, collection, source, cora, rita, tmp_path
):
    earlier, turned = opened_study(collection, cora, [rita]), Hanging(True, True, False)
    correct_image(image=image, side="R", view="XCCL", hanging=turned, reason="Marker", by=cora)
    changes = last_event(collection.scope).changes()
    assert {("side", "L", "R"), ("use", "standard", "extra")} <= set(changes)
    assert {("hanging", "as stored", "transpose, flip_x"), ("view", "CC", "XCCL")} <= set(changes)
    later = opened_study(collection, cora, [rita], "Later")
    for study, fourth in ((earlier, "LCC"), (later, "RXCCL")):
        sent = handed_over(study, tmp_path / fourth)
        assert {e["side"] + e["view"] for e, _ in sent} == {"RCC", "RMLO", "LMLO", fourth}
        for entry, dataset in sent:
            side, view = entry["side"], entry["view"]
            header = read_header(dataset.filename)
            assert (header.side, header.view, header.conflicts) == (side, view, ())
            by_header = hanging_from_orientation(dataset.PatientOrientation, side, view)
            assert by_header == Hanging(**entry["to_hang"])
    assert imported(collection, source, TABLE)["files"]["present"] == 8
    image.refresh_from_db()
    assert (image.side, image.view, image.hanging["basis"]) == ("R", "XCCL", "person")


@pytest.mark.parametrize("names", ["file\nL_CC.dcm", "patient,side,view\nA,L,CC"])
def test_a_box_follows_its_image_and_its_table_can_be_imported_again(
    collection, source, cora, names
):
    dicoms.write_exam(source, PatientID="A")
    columns, cells = names.split()
    table = f"{columns},outcome,xmin,ymin,xmax,ymax\n{cells},cancer,16,32,26,44\n"
    imported(collection, source, table)
    image = Lesion.objects.get().image
    correct_image(image=image, side="R", view="CC", hanging=Hanging(), reason="Marker", by=cora)
    exclude_image(image=Image.objects.get(side="L"), reason="Blurred", by=cora)
    assert imported(collection, source, table)["files"]["present"] == 4
    assert list(Lesion.objects.values_list("side", "image", "box")) == [
        ("R", image.pk, asdict(SPOT))
    ]


def test_every_hanging_has_an_orientation_that_gives_it_back():
    for side, view, *moves in itertools.product("LR", VIEWS, *[(False, True)] * 3):
        hanging = Hanging(*moves)
        assert hanging_from_orientation(orientation_of(hanging, side, view), side, view) == hanging


def test_an_excluded_image_is_in_no_later_study_until_it_is_taken_back(
    image, collection, source, cora, rita
):
    def shown(name):
        return len(opened_study(collection, cora, [rita], name).cases.get().exams[0]["images"])

    exclude_image(image=image, reason="Blurred", by=cora)
    assert imported(collection, source, TABLE)["files"]["present"] == 8
    assert shown("Without") == 3
    restore_image(image=image, reason="Good enough", by=cora)
    assert ("use", "aside", "standard") in last_event(collection.scope).changes()
    assert shown("With") == 4


def test_what_the_import_set_aside_cannot_be_brought_before_readers(image, cora):
    Image.objects.filter(pk=image.pk).update(use="aside", modifiers=["magnification"])
    for action in (exclude_image, restore_image):
        with pytest.raises(RefusedError):
            action(image=image, reason="Try", by=cora)
    correct_image(image=image, side="L", view="MLO", hanging=Hanging(), reason="Marker", by=cora)
    assert Image.objects.get(pk=image.pk).use == "aside"


def test_the_form_saves_all_of_its_changes_or_none(image, cora):
    client = client_of(cora)
    url = reverse("cases:correct_image", args=["screening", image.exam.code, image.pk])
    form = {"side": "L", "view": "CC", "reason": "Why", "state": Plate(image, "").state}
    for change, problem in (
        ({}, "Nothing was changed"),
        ({"view": "MLO", "regions": "[[0, 0, 999, 1]]"}, "Region 1"),
        ({"regions": '[[0, 0, "1", 1]]'}, "four whole numbers"),
        ({"view": "MLO", "state": "old"}, "changed this image meanwhile"),
    ):
        assert problem in client.post(url, form | change).text
    assert Image.objects.filter(pk=image.pk, view="CC").exists()
    saved = client.post(f"{url}?back=//elsewhere.test/", form | {"view": "MLO", "excluded": "on"})
    assert saved.url == reverse("cases:exam", args=["screening", image.exam.code])
    assert Image.objects.filter(pk=image.pk, view="MLO", use="aside").exists()


def test_a_check_covers_only_the_images_as_they_were_seen(image, cora):
    client, url = client_of(cora), reverse("cases:check_exam", args=["screening", image.exam.code])
    seen = Plate(image, "").state
    assert client.post(url, {"seen": [seen, "1 R CC"]}).status_code == 409
    assert client.post(url, {"seen": [seen]}).status_code == 204
    assert list(Image.objects.filter(checked=True)) == [image]


def test_the_stretched_picture_shows_text_that_the_window_hides(collection, source):
    pixels = dicoms.breast()
    inside(pixels, Box(50, 80, 16, 8))[:] = 3
    dicoms.write_dicom(source / "a.dcm", pixels=pixels)
    imported(collection, source)
    windowed, stretched = (
        np.asarray(Picture.open(io.BytesIO(thumbnails.thumbnail(Image.objects.get().sha256, kind))))
        for kind in ("large", "stretched")
    )
    assert windowed.shape == pixels.shape
    assert windowed[84, 58] < 5 < 30 < stretched[84, 58]
