from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cases.imaging.facts import Box, Hanging
from cases.imaging.greyscale import read_greyscale
from cases.imaging.hanging import box_to_hung, box_to_stored, breast_box, hang
from cases.imaging.orientation import guess_hanging
from cases.imaging.stored import load_stored
from tests.cases.imaging.conftest import prepare_file
from tests.dicoms import as_stored, breast, make_dataset, orientations

HANGINGS = [Hanging(*choice) for choice in product((False, True), repeat=3)]
PLAIN = read_greyscale(make_dataset(), breast())


def cut(pixels, box):
    return pixels[box.y : box.y + box.height, box.x : box.x + box.width]


def film(side, view):
    """A scan with noisy air, bright edges above and below, and a wide one beyond the nipple."""
    pixels = breast("L", view, shape=(600, 400)) * 0.8
    pixels += np.random.default_rng(1).normal(300, 20, pixels.shape)
    pixels[:12] = pixels[-9:] = pixels[:, -28:] = 4095
    return pixels.astype("u2")[:, :: -1 if side == "R" else 1]


@pytest.mark.parametrize("view", ["CC", "MLO", "ML", "LM", "XCCL"])
@pytest.mark.parametrize("side", "LR")
def test_all_eight_orientations_hang_alike(saved, side, view):
    for orientation in orientations(side, view):
        path = saved(side=side, view=view, orientation=orientation, seed=1)
        prepared = prepare_file(path, side=side, view=view)
        image = load_stored(prepared.data)
        assert prepared.hanging.basis == "header"
        assert tuple(image.dataset.PatientOrientation) == orientation
        hung = hang(image.pixels, prepared.hanging)
        np.testing.assert_array_equal(hung, breast(side, view, seed=1))


@pytest.mark.parametrize(
    ("side", "view", "orientation", "hanging"),
    [
        ("R", "CC", "P\\L", Hanging()),
        ("L", "CC", "A\\R", Hanging()),
        ("R", "MLO", "P\\FL", Hanging()),
        ("L", "MLO", "A\\FR", Hanging()),
        ("R", "MLO", "A\\FR", Hanging(flip_x=True)),
        ("R", "MLO", "A\\HR", Hanging(flip_x=True, flip_y=True)),
        ("R", "MLO", "P\\LF", Hanging()),
        ("L", "MLO", "A\\F", Hanging()),
        ("L", "MLO", "A\\L", Hanging(flip_y=True)),
        ("L", "CC", "R\\P", Hanging(transpose=True, flip_x=True)),
        ("R", "CC", "R\\P", Hanging(transpose=True, flip_y=True)),
    ],
)
def test_orientations_as_vendors_write_them(saved, side, view, orientation, hanging):
    path = saved(side=side, view=view, PatientOrientation=orientation, FieldOfViewRotation=180)
    assert prepare_file(path, side=side, view=view).hanging == hanging


@pytest.mark.parametrize("orientation", [None, "", "CC", "L\\F", "A\\P", "A\\"])
def test_without_a_usable_orientation_the_pixels_decide(saved, orientation):
    prepared = prepare_file(saved(pixels=breast("R"), PatientOrientation=orientation), side="L")
    assert prepared.hanging == Hanging(flip_x=True, basis="pixels")
    assert not load_stored(prepared.data).dataset.PatientOrientation


@pytest.mark.parametrize("draw", [breast, film])
@pytest.mark.parametrize(("side", "view"), list(product("LR", ["CC", "MLO"])))
def test_the_guess_tells_turned_from_mirrored(draw, side, view):
    upright = draw(side, view)
    for index, orientation in enumerate(orientations(side, view)):
        pixels = as_stored(upright, side, view, orientation)
        hung = hang(pixels, guess_hanging(pixels, PLAIN, side, view))
        # A misplaced marker is likelier than a CC that is upside down and nothing else.
        np.testing.assert_array_equal(hung, pixels if (view, index) == ("CC", 1) else upright)


def test_an_mlo_without_a_marker_is_set_upright_by_its_axilla():
    upright = breast("L", "MLO")
    upright[:, 50:] = 0
    assert guess_hanging(upright[:, ::-1], PLAIN, "L", "MLO") == Hanging(0, 1, 0, "pixels")
    assert guess_hanging(upright[::-1, ::-1], PLAIN, "L", "MLO") == Hanging(0, 1, 1, "pixels")


def test_the_guess_knows_that_air_is_high_in_an_inverse_image(saved):
    path = saved(grey="monochrome1", side="R", PatientOrientation=None)
    assert prepare_file(path, side="R").hanging == Hanging(basis="pixels")


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (200, 150)])
def test_a_blank_image_is_left_as_it_is(shape):
    pixels = np.full(shape, 7, "u2")
    assert guess_hanging(pixels, PLAIN, "R", "MLO") == Hanging(basis="pixels")
    assert breast_box(pixels, PLAIN) == Box(0, 0, shape[1], shape[0])


@given(
    st.sampled_from(HANGINGS),
    st.builds(Box, st.integers(0, 5), st.integers(0, 9), st.integers(1, 6), st.integers(1, 8)),
)
def test_a_box_holds_the_same_pixels_hung_and_stored(hanging, box):
    pixels = np.arange(17 * 11).reshape(17, 11)
    hung = box_to_hung(box, hanging, rows=17, columns=11)
    np.testing.assert_array_equal(cut(hang(pixels, hanging), hung), hang(cut(pixels, box), hanging))
    assert box_to_stored(hung, hanging, rows=17, columns=11) == box


@pytest.mark.parametrize("hanging", HANGINGS)
@pytest.mark.parametrize("view", ["CC", "MLO"])
def test_the_breast_box_holds_all_tissue_and_no_marker_or_film_edge(hanging, view):
    pixels = breast("L", view, shape=(900, 700))
    pixels[:, 500:] = 0
    pixels[400:500, 415:445] = 15  # a nipple, barely brighter than air
    pixels[700:850, :12] = 900  # tissue that tapers off along the chest wall
    tissue = pixels > 0
    pixels[80:130, 540:620] = pixels[:15] = pixels[:, -15:] = 4095
    box = breast_box(hang(pixels, hanging), PLAIN)
    assert cut(hang(tissue, hanging), box).sum() == tissue.sum()
    assert min(box.width, box.height) < 490


def test_the_breast_box_sees_through_noisy_air():
    assert 240 < breast_box(film("L", "CC"), PLAIN).width < 280


@pytest.mark.parametrize(("side", "view"), list(product("LR", ["CC", "MLO"])))
@pytest.mark.parametrize("margins", [(500, 500), (100, 900), (900, 100)])
def test_a_film_that_was_padded_at_its_sides_is_neither_turned_nor_mirrored(side, view, margins):
    padded = np.pad(breast(side, view, shape=(600, 400)), ((0, 0), margins))
    assert guess_hanging(padded, PLAIN, side, view) == Hanging(basis="pixels")
    assert guess_hanging(padded[:, ::-1], PLAIN, side, view).flip_x
