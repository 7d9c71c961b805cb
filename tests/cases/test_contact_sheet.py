"""The contact sheet and the correction page, in a real browser."""

import io
import itertools
from dataclasses import asdict

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image as Picture
from playwright.sync_api import expect

from cases import store
from cases.imaging.facts import Box, Hanging
from cases.imaging.hanging import box_to_hung, hang
from cases.imaging.stored import load_stored
from cases.models import Exam, Image, Lesion, Masking
from tests import dicoms
from tests.cases.importing import imported
from tests.cast import client_of
from tests.outages import database_away

pytestmark = pytest.mark.usefixtures("no_processes")


@pytest.fixture
def page(browser, live_server, cora, monkeypatch):
    monkeypatch.setattr("readerstudy.jobs.delivery.send", lambda job: None)
    page, errors = browser.new_page(base_url=live_server.url), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    session = client_of(cora).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    yield page
    page.close()
    assert not errors


def url(name, *arguments):
    return reverse(f"cases:{name}", args=["screening", *arguments])


def on_screen(page, locator, shape):
    """What the screen shows there, from 0 to 1, at the given size."""
    shot = Picture.open(io.BytesIO(page.screenshot(clip=locator.bounding_box(), full_page=True)))
    return np.asarray(shot.convert("L").resize(shape[::-1], Picture.Resampling.BOX)) / 255


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def open_image(page, image):
    page.goto(url("correct_image", image.exam.code, image.pk), wait_until="networkidle")


def save(page, reason):
    page.keyboard.press("Enter")
    page.keyboard.type(reason)
    page.keyboard.press("Enter")
    expect(page.locator(".note.success")).to_be_visible()


def test_the_sheet_hangs_whole_images_in_every_orientation(page, collection, source):
    for number, orientation in enumerate(dicoms.orientations("R", "MLO")):
        options = {"side": "R", "view": "MLO", "orientation": orientation, "seed": number}
        dicoms.write_dicom(source / f"{number}.dcm", **options)
    imported(collection, source)
    page.set_viewport_size({"width": 1280, "height": 1400})
    page.goto(url("contact_sheet"))
    expect(page.locator(".plate.loaded")).to_have_count(8)
    upright = dicoms.breast("R", "MLO")
    for picture in page.locator(".plate image").all():
        assert likeness(on_screen(page, picture, upright.shape), upright) > 0.95


def test_the_keyboard_checks_exams_across_pages_and_corrects_one(
    page, collection, source, monkeypatch
):
    monkeypatch.setattr("cases.views.contact_sheet.PER_PAGE", 2)
    for woman in "ABC":
        dicoms.write_exam(source / woman, PatientID=woman, PatientOrientation=None)
    imported(collection, source)
    first, second, third = Exam.objects.order_by("pk")
    page.goto(url("contact_sheet") + "?review=unchecked")
    expect(page.locator(".plate.loaded")).to_have_count(8)
    page.keyboard.press("Enter")
    expect(page.locator(f"#{first.code}")).to_contain_class("checked")
    page.keyboard.press("2")
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"L CC {second.code}")
    expect(page.locator("#easel")).to_be_focused()
    page.keyboard.press("r")
    page.keyboard.press("x")
    save(page, "The marker reads R")
    corrected = second.images.get(excluded=True)
    assert (corrected.side, corrected.hanging) == (
        "R",
        asdict(Hanging(False, True, False, "person")),
    )
    expect(page.locator(f"#{second.code}")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".plate.loaded")).to_have_count(8)
    page.keyboard.press("Enter")
    expect(page.locator(f"#{third.code}")).to_contain_class("checked")
    assert set(Exam.objects.filter(images__checked=False)) == {second}
    assert {image.hanging["basis"] for image in first.images.all()} == {"person"}

    page.goto(url("contact_sheet"))
    expect(page.locator(".plate.loaded")).to_have_count(8)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_text("3 to 3 of 3")).to_be_visible()
    assert not Image.objects.filter(checked=False).exists()


def test_an_exam_cannot_be_checked_before_its_images_show(page, collection, source):
    dicoms.write_exam(source)
    imported(collection, source)
    page.route(f"**/{Image.objects.first().sha256}/*", lambda route: route.abort())
    page.goto(url("contact_sheet"))
    expect(page.locator(".plate.failed")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Not checked")).to_be_visible()
    assert not Image.objects.filter(checked=True).exists()


def test_a_check_that_meets_an_outage_says_that_it_was_not_saved(page, collection, source):
    dicoms.write_exam(source)
    imported(collection, source)
    page.goto(url("contact_sheet"))
    expect(page.locator(".plate.loaded")).to_have_count(4)
    with database_away():
        page.keyboard.press("Enter")
        expect(page.get_by_text("not saved. The database does not answer")).to_be_visible()
    assert not Image.objects.filter(checked=True).exists()


def test_enter_first_shows_the_images_that_are_below_the_screen(page, collection, source):
    for seed in range(5):
        dicoms.write_dicom(source / f"{seed}.dcm", seed=seed)
    imported(collection, source)
    page.goto(url("contact_sheet"))
    expect(page.locator(".plate.loaded")).to_have_count(5)
    page.keyboard.press("Enter")
    expect(page.locator(".plate svg").last).to_be_in_viewport(ratio=1)
    assert not Image.objects.filter(checked=True).exists()
    page.keyboard.press("Enter")
    expect(page.locator(".strip")).to_contain_class("checked")


def test_what_is_saved_is_what_the_keys_showed(page, collection, source):
    dicoms.write_dicom(source / "a.dcm", view="MLO")
    imported(collection, source)
    image = Image.objects.get()
    stored = expected = load_stored(store.load(image.sha256)).pixels
    moves = {"t": lambda pixels: np.rot90(pixels, -1), "h": np.fliplr, "v": np.flipud}
    for keys in ("t", "ht", "vt"):
        open_image(page, image)
        for key in keys:
            page.keyboard.press(key)
            expected = moves[key](expected)
        assert likeness(on_screen(page, page.locator("image"), expected.shape), expected) > 0.95
        save(page, "Lay on its side")
        image.refresh_from_db()
        assert np.array_equal(hang(stored, Hanging(**image.hanging)), expected)


@pytest.mark.parametrize("orientation", dicoms.orientations("L", "CC")[::3])
def test_dragging_over_text_masks_just_those_stored_pixels(page, collection, source, orientation):
    dicoms.write_dicom(source / "a.dcm", orientation=orientation)
    imported(collection, source)
    image = Image.objects.get()
    old, hanging = image.sha256, Hanging(**image.hanging)
    before = hang(load_stored(store.load(old)).pixels, hanging).copy()
    open_image(page, image)
    frame = page.locator("image").bounding_box()
    scale = frame["width"] / 72
    # Over the marker, from beyond the corner; then over the bright spot.
    for ends in (((75, -0.2), (50.5, 17.5)), ((16.5, 32.5), (26.5, 43.5))):
        for (x, y), press in zip(ends, (page.mouse.down, page.mouse.up), strict=True):
            page.mouse.move(frame["x"] + x * scale, max(frame["y"] + y * scale, frame["y"] + 1))
            press()
    expect(page.get_by_role("button", name="Mask for good")).to_be_visible()
    save(page, "A name")
    before[0:18, 50:72] = before[32:44, 16:27] = 0
    assert np.array_equal(hang(load_stored(store.load(old)).pixels, hanging), before)
    assert list(store.files_of(old)) == []
    expect(page.locator(".light-box")).to_have_attribute("data-state", "ready", timeout=30_000)


def test_a_region_is_placed_by_keys_as_on_the_screen(page, collection, source):
    dicoms.write_dicom(source / "a.dcm", orientation=dicoms.orientations("L", "CC")[7])
    imported(collection, source)
    image = Image.objects.get()
    open_image(page, image)
    for key in ("m", "Delete", "m", *["ArrowLeft"] * 40, "Shift+ArrowDown", "Shift+ArrowDown"):
        page.keyboard.press(key)
    save(page, "An arrow")
    (region,) = Masking.objects.get().regions
    size = {"rows": image.rows, "columns": image.columns}
    # It began 15 by 20, with its top at 37.
    assert box_to_hung(Box(**region), Hanging(**image.hanging), **size) == Box(0, 37, 15, 22)


def test_a_lesions_box_lies_on_it_however_the_image_is_stored(page, collection, source):
    turned = dicoms.orientations("L", "CC")[5]
    dicoms.write_dicom(source / "a.dcm", orientation=turned, shape=(384, 288))
    imported(collection, source)
    image = Image.objects.get()
    rows, columns = np.nonzero(load_stored(store.load(image.sha256)).pixels == round(0.9 * 4095))
    ends = itertools.chain((columns.min(), rows.min()), (np.ptp(columns), np.ptp(rows)))
    Lesion.objects.create(exam=image.exam, image=image, box=asdict(Box(*map(int, ends))))
    page.goto(url("exam", image.exam.code))
    expect(page.locator(".light-box")).to_have_attribute("data-state", "ready", timeout=30_000)
    assert on_screen(page, page.locator(".lesion-box"), (5, 5))[1:4, 1:4].min() > 0.9
    page.get_by_label("Show lesions").uncheck()
    expect(page.locator(".lesion-box")).to_have_count(0)
