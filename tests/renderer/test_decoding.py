import gzip
import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cases.imaging.display import encode, encode_preview
from cases.imaging.facts import Box, GreyScale, VoiTable, Window
from tests.dicoms import breast
from tests.renderer.harness import plain_greyscale


@st.composite
def images(draw):
    dtype = np.dtype(draw(st.sampled_from(["u2", "i2", "u1", "i1", ">u2", ">i2"])))
    shape = draw(st.sampled_from([1, 2, 63, 64, 65, 200])), draw(st.integers(1, 70))
    limits = np.iinfo(dtype)
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    pixels = random.integers(limits.min, limits.max, shape, endpoint=True)
    background = draw(st.sampled_from([limits.min, limits.max, 0, 7]))
    x = np.arange(shape[1])
    ends = np.sort(random.integers(0, shape[1] + 1, (shape[0], 2)))
    air = {
        "none": False,
        "constant": True,
        "ragged": (x < ends[:, :1]) | (x >= ends[:, 1:]),
        "sparse": random.random(shape) < 0.98,
        "empty bands": (np.arange(shape[0]) // 64 % 2 == 0)[:, None],
    }
    return np.where(air[draw(st.sampled_from(list(air)))], background, pixels).astype(dtype)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(pixels=images())
def test_decoded_pixels_are_the_stored_ones(screen, site, pixels):
    np.testing.assert_array_equal(screen.decode(site.image(pixels)["url"])[0], pixels)


@pytest.mark.parametrize("dtype", ["u2", "i2"])
def test_an_image_that_uses_all_65536_values_is_exact(screen, site, dtype):
    pixels = np.random.default_rng(0).permutation(65536).astype(dtype).reshape(256, 256)
    np.testing.assert_array_equal(screen.decode(site.image(pixels)["url"])[0], pixels)


def test_the_header_holds_the_size_the_grey_scale_and_the_breast_box(screen, site):
    vois = (VoiTable(-5, 12, (0, 9, 4095), "Normal"), Window(1.5, 20.25, "sigmoid", "Harder"))
    greyscale, box = GreyScale(0.5, -3.0, True, (-9, -2), vois), Box(1, 2, 3, 4)
    _, header = screen.decode(site.image(breast(signed=True), greyscale, box=box)["url"])
    assert (header["width"], header["height"], header["reduction"]) == (72, 96, 1)
    assert header["breast"] == asdict(box)
    assert header["greyscale"] == {
        **asdict(greyscale),
        "padding": [-9, -2],
        "vois": [{**asdict(vois[0]), "values": [0, 9, 4095]}, asdict(vois[1])],
    }


def test_a_preview_is_block_means_without_padding_and_knows_the_full_size(screen, site):
    pixels = np.full((6, 9), -2000, np.int16)
    pixels[:4, :4] = np.arange(16).reshape(4, 4) * 2 - 100
    pixels[0, 4:6] = 500, 700
    pixels[4:, 8] = 10, 30
    greyscale = plain_greyscale(padding=(-2000, -1990))
    preview, header = screen.decode(site.put(encode_preview(pixels, greyscale, Box(0, 0, 9, 6))))
    assert (header["width"], header["height"], header["reduction"]) == (9, 6, 4)
    assert preview.tolist() == [[-85, 600, -2000], [-2000, -2000, 20]]


def test_no_truncation_or_flipped_bit_yields_another_image(screen, site):
    file = encode(breast(shape=(12, 9)), plain_greyscale(), Box(0, 0, 9, 12))
    outcomes = screen.run(
        """
        const file = await download(url);
        const truth = JSON.stringify(await decode(file));
        const outcome = (bytes) => decode(bytes).then(
          (image) => (JSON.stringify(image) === truth ? "same" : "wrong"), () => "refused");
        const cut = [], flipped = [];
        for (let at = 0; at < file.length; at++) {
          cut.push(await outcome(file.slice(0, at)));
          flipped.push(await outcome(file.with(at, file[at] ^ (1 << (at % 8)))));
        }
        return {cut, flipped, longer: await outcome(new Uint8Array([...file, 0]))};
        """,
        url=site.put(file),
    )
    assert set(outcomes["cut"]) == {outcomes["longer"]} == {"refused"}
    # A few bits, such as gzip's time stamp, say nothing about the image.
    assert "wrong" not in outcomes["flipped"]
    assert outcomes["flipped"].count("refused") > 0.9 * len(file)


def resealed(file, change, old=b"", new=b""):
    """With another header or other bytes after it, under a checksum that fits."""
    content = gzip.decompress(file[8:])
    end = 4 + int.from_bytes(content[:4], "little")
    header = json.dumps(json.loads(content[4:end]) | change).encode()
    rest = content[end:].replace(old, new, 1)
    return file[:8] + gzip.compress(len(header).to_bytes(4, "little") + header + rest)


@pytest.mark.parametrize(
    ("change", "swap", "said"),
    [
        ({}, (), "accepted"),
        ({"width": 2**31}, (), "The header is not a display file's."),
        ({"width": 65535, "height": 65535}, (), "The header is not a display file's."),
        ({"reduction": 0.001}, (), "The header is not a display file's."),
        ({"greyscale": {"vois": []}}, (), "The header is not a display file's."),
        ({"background": 6}, (), "The palette is out of order, or lacks the background."),
        ({}, (b"\x09\0", b"\x04\0"), "The palette is out of order, or lacks the background."),
        ({}, (b"\x02\0\x02\0", b"\x02\0\x08\0"), "A pixel is not in the palette."),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(screen, site, change, swap, said):
    file = encode(np.array([[5, 9, 5]], "u2"), plain_greyscale(), Box(0, 0, 3, 1))
    script = "return decode(await download(url)).then(() => 'accepted', (error) => error.message)"
    assert screen.run(script, url=site.put(resealed(file, change, *swap))) == said
