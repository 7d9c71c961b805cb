import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from pydicom.pixels import apply_modality_lut
from safetensors.torch import load, save

from benchmarks.scoring import plain, weights
from benchmarks.scoring.exams import write_exam
from cases.imaging.stored import load_stored
from demo.phantoms.anatomy import FULL
from demo.phantoms.plan import plan_cohort
from scoring.contract import CaseInput, ScorerError
from scoring.networks import gpu
from scoring.networks.backend import Backend
from scoring.networks.cpu import CpuBackend
from scoring.networks.ensemble import inference
from scoring.networks.ensemble.settings import Settings
from scoring.networks.mammoscreen import nets, published
from scoring.networks.mammoscreen.model import Mammoscreen
from scoring.networks.pipeline import score_cases
from scoring.networks.pixels import eight_bits
from scoring.networks.scorer import unload_models
from scoring.pretrained.sources import from_folder
from tests import dicoms
from tests.scoring.networks import small
from tests.scoring.networks.tiny import image


@pytest.fixture(scope="module")
def exams(tmp_path_factory):
    return small.exams(tmp_path_factory.mktemp("exams"))


@pytest.fixture(scope="module")
def model():
    return small.build(small.files(), None)


def result(model, *images):
    return next(score_cases(model, [CaseInput("case", None, images)], model.backend))


def require_as_plain(model, loop, exams):
    found = list(score_cases(model, [exam.case for exam in exams], model.backend))
    with torch.inference_mode():
        for one, other in zip(found, map(loop, exams), strict=True):
            assert one.breasts == pytest.approx(other.breasts, abs=1e-5)
            assert one.score == pytest.approx(other.score, abs=1e-5)
    assert np.ptp([score for one in found for score in one.breasts.values()]) > 0.005


def test_our_layout_gives_files_of_the_published_sizes():
    for part, data in small.files().items():
        assert len(save(load(data), {"format": "pt"})) == published.WEIGHTS[part].size
    assert list(nets.SIZES.values()) == [(2048, 1024), (1920, 1280), (1536, 1536)]


@pytest.mark.parametrize("part", ["screen", "crop"])
def test_our_layout_has_the_published_keys(part, shared_data):
    keys = json.loads((shared_data / "models" / f"mammo{part}_keys.json").read_text())
    assert {key: list(value.shape) for key, value in load(small.files()[part]).items()} == keys


def test_the_loader_takes_only_a_file_that_fits_whole():
    data, cropper = small.files()["crop"], nets.Cropper()
    good = load(data)
    for bad, cause in (
        (save({key: good[key] for key in good if key != "pooling.p"}), "first pooling.p"),
        (save(good | {"extra": torch.zeros(1)}), "first extra"),
        (save(good | {"linear.bias": torch.zeros(5)}), "first linear.bias"),
        (save(good | {"linear.bias": torch.zeros(4).half()}), "first linear.bias"),
        (data[:-1], "not a whole safetensors file"),
        (pickle.dumps({"linear.bias": [0, 0, 0, 0]}), "not a whole safetensors file"),
    ):
        with pytest.raises(ScorerError, match=cause):
            nets.loaded(cropper, bad)


def test_other_weights_never_run_under_the_published_name(exams):
    scorer = published.scorer(lambda weights: small.files()["crop"])
    with pytest.raises(ScorerError, match="not the published ones"):
        list(scorer.score([exams[0].case], cancelled=lambda: False, log=print))


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_it_scores_as_the_plain_loop_does(device, exams, monkeypatch):
    monkeypatch.setattr(gpu, "LARGEST_BATCH", 8)
    on_gpu = gpu.GpuBackend(pytest.fail, torch.device("cpu"), gpu.Mode())
    # One export will do. Its size is one at which some strides do not divide evenly.
    sizes = {"net1": small.SIZES["net1"]} if device == "cpu" else small.SIZES
    backend = CpuBackend(pytest.fail) if device == "cpu" else on_gpu
    model = Mammoscreen(small.files(), backend, sizes)
    require_as_plain(model, plain.mammoscreen(small.files(), "cpu", sizes), exams)


def test_the_benchmarks_plain_loop_is_still_the_ensembles(exams):
    files = weights.ensemble(exams, Settings(rows=256))
    require_as_plain(inference.build(files, Backend()), plain.ensemble(files, "cpu"), exams)


def test_crops_of_any_shape_are_fitted_as_opencv_fits_them(model):
    random = np.random.default_rng(0)
    for _ in range(60):
        crop = random.integers(0, 256, random.integers(8, 400, 2), np.uint8)
        for size in small.SIZES.values():
            assert np.array_equal(model.fit(torch.from_numpy(crop), *size), plain.fit(crop, *size))


@pytest.mark.parametrize("grey", ["window", "exact", "sigmoid", "table", "monochrome1", "rescaled"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_grey_levels_are_those_that_pydicom_gives(grey, bits):
    source = dicoms.make_dataset(grey=grey, bits=bits, seed=1)
    expected = plain.eight_bits(apply_modality_lut(source.pixel_array, source), source)
    found = eight_bits(load_stored(image(grey=grey, bits=bits).load()))
    assert np.array_equal(found, expected)


def test_signed_pixels_and_a_table_that_turns_back_give_the_right_levels():
    signed, unsigned = (eight_bits(load_stored(image(signed=s).load())) for s in (True, False))
    assert np.array_equal(signed, unsigned)
    pixels = np.resize(np.array([0, 2, 3], "u2"), (96, 72))
    table = [dicoms.voi_table([0, 4000, 50, 100])]
    found = eight_bits(load_stored(image(pixels=pixels, VOILUTSequence=table).load()))
    assert found[0, :3].tolist() == [0, 127, 255]


def test_it_sees_an_image_as_it_hangs_however_it_is_stored(model):
    pictures = [
        model.prepare(CaseInput("", None, (image("R", "MLO", orientation=each),))).breasts["R"][0]
        for each in dicoms.orientations("R", "MLO")
    ]
    assert all(torch.equal(each, pictures[0]) for each in pictures)
    # A right breast keeps its chest wall at the right edge.
    assert pictures[0][48, -1] > 0 == pictures[0][48, 0]


def test_extra_views_count_only_for_a_breast_that_has_no_standard_one(model):
    left, lateral, right = image(), image("L", "ML", seed=2), image("R", "ML", seed=3)
    alone = result(model, left)
    both = result(model, lateral, left, right)
    assert both.breasts == {"L": alone.score, "R": result(model, right).score}
    assert both.score == max(both.breasts.values())
    assert alone.score == pytest.approx(np.mean([alone.members[name] for name in nets.SIZES]))


def test_a_case_with_nothing_to_see_gets_no_score(model, monkeypatch):
    assert result(model).cause == "The exam has no image."
    assert "blank" in result(model, image(), image("R", WindowCenter=-9000)).cause
    monkeypatch.setattr(model, "cropper", lambda small: torch.tensor([[0.5, 0.5, 0.001, 0.3]]))
    assert "found no breast" in result(model, image()).cause


@pytest.mark.skipif(
    not os.environ.get("READERSTUDY_WEIGHTS_FOLDER"),
    reason="the published weights are not in READERSTUDY_WEIGHTS_FOLDER",
)
def test_the_published_weights_load_and_score_as_the_plain_loop_does(tmp_path):
    folder = Path(os.environ["READERSTUDY_WEIGHTS_FOLDER"])
    scorer = published.scorer(lambda weights: from_folder(folder, weights))
    exam = write_exam(tmp_path, FULL, plan_cohort(1, {"normal": 1})[0]).first_image()
    (found,) = scorer.score([exam.case], cancelled=lambda: False, log=print)
    tolerance = 1e-4 if scorer.runtime()["precision"] == "fp32" else 2e-3
    unload_models()
    with torch.inference_mode():
        expected = plain.mammoscreen(scorer.files(), "cpu")(exam)
    assert found.score == pytest.approx(expected.score, abs=tolerance)
    assert 0 < found.score < 0.5
