"""Damage that a file's format can show, and that a decoder would pass over."""

import imagecodecs
import numpy as np
import pytest
from pydicom import uid

from cases.imaging import prepare
from cases.imaging.errors import ImageError
from tests.cases.imaging.conftest import prepare_file
from tests.cases.imaging.test_codecs import encapsulated, pixels_of
from tests.dicoms import breast, make_dataset
from tests.pictures import picture_bytes


def test_htj2k_that_fails_among_its_rows_is_not_stored_half_black(saved):
    pixels = np.random.default_rng(0).integers(1000, 4000, (96, 72)).astype("u2")
    frame, refusals = bytes(imagecodecs.htj2k_encode(pixels, reversible=True)), []
    for at in range(len(frame) // 2, len(frame) - 2, 97):
        damaged = frame[:at] + b"\xfe" * 8 + frame[at + 8 :]
        try:
            assert pixels_of(saved(encapsulated(uid.HTJ2KLossless, damaged, bits=12)))[-1].any()
        except ImageError as error:
            refusals.append(str(error))
    assert set(refusals) == {"The file is damaged and cannot be decoded. Export it again."}


def test_a_wide_image_that_lacks_a_column_in_its_header_is_not_sheared(saved):
    dataset = make_dataset(shape=(36, 48))
    dataset.Columns = 47
    with pytest.raises(ImageError, match="more pixels than its header says"):
        prepare_file(saved(dataset))


def test_an_encapsulated_plain_frame_must_have_its_headers_size(saved):
    frame = breast(bits=8, shape=(96, 73)).tobytes()
    with pytest.raises(ImageError, match="more pixels than its header says"):
        prepare_file(saved(encapsulated("1.2.840.10008.1.2.1.98", frame, bits=8)))


def test_a_picture_that_is_too_long_for_dicom_is_refused(saved):
    with pytest.raises(ImageError, match="limit of 65,535 pixels along one side"):
        prepare_file(saved(picture_bytes(np.ones((65536, 2), "u1"))))


def test_a_value_that_cannot_be_stored_costs_only_its_file(saved, monkeypatch):
    monkeypatch.setattr(prepare, "read_machine", lambda dataset: (object(), ""))
    with pytest.raises(ImageError, match="damaged"):
        prepare_file(saved())


@pytest.mark.parametrize("stated", ["0.5", "-3"])
def test_a_depth_that_cannot_be_gives_way_to_the_allocated_one(saved, stated):
    dataset = make_dataset(pixels=breast())
    dataset.add_new("BitsStored", "DS", stated)
    np.testing.assert_array_equal(pixels_of(saved(dataset)), breast())


@pytest.mark.parametrize("at", [18, 22, 34, 38], ids=["left", "top", "tile left", "tile top"])
def test_htj2k_with_an_origin_past_its_edge_never_reaches_the_quick_decoder(saved, monkeypatch, at):
    frame = bytearray(imagecodecs.htj2k_encode(breast(), reversible=True))
    frame[at] = 0xFF
    monkeypatch.setattr(imagecodecs, "htj2k_decode", lambda frame: pytest.fail("It would hang"))
    with pytest.raises(ImageError, match="damaged"):
        prepare_file(saved(encapsulated(uid.HTJ2KLossless, frame, bits=12)))
