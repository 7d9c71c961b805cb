"""The ensemble as plain PyTorch: geometry, missing inputs, continuity and checkpoints."""

import io
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import product

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread
from pydicom.encaps import encapsulate

from cases.imaging.facts import Box, Hanging
from cases.imaging.hanging import box_to_stored
from cases.imaging.stored import load_stored
from scoring.contract import CaseInput
from scoring.networks.ensemble.settings import MEMBERS, Settings
from scoring.networks.scorer import missing_extra
from tests.conftest import missing
from tests.scoring.ensemble import phantoms

if missing_extra():
    pytestmark = pytest.mark.usefixtures("imagenet")
else:
    import torch
    from safetensors.torch import load, save

    from scoring.networks.backend import Backend
    from scoring.networks.ensemble import feeding, learning
    from scoring.networks.ensemble.inference import build, files_of
    from scoring.networks.ensemble.losses import map_loss, verdict_loss
    from scoring.networks.ensemble.members import LesionModel, Verdict
    from scoring.networks.ensemble.model import Ensemble
    from scoring.networks.ensemble.pictures import augmented, picture_of
    from scoring.networks.pipeline import score_cases

SMALL = Settings(rows=256)
TURNS = [Hanging(*turn) for turn in product((False, True), repeat=3)]


@pytest.fixture(scope="module", autouse=True)
def _one_torch_thread():
    if missing_extra():
        missing("The ai extra")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def women():
    return phantoms.examples("NET", cancer=2, normal=2)


@pytest.fixture(scope="module")
def cancer(women):
    return next(woman for woman in women if woman.cancer)


@pytest.fixture(scope="module")
def score():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(SMALL.seed)
        untaught = save(Ensemble(SMALL.backbone).state_dict())
    model = build(files_of(SMALL, untaught), Backend())
    return lambda images, age=55: next(
        score_cases(model, [CaseInput("case", age, tuple(images))], Backend())
    )


def stored_as(image, hanging, change=lambda pixels: pixels):
    """The same breast, stored so that `hanging` turns it back."""
    pixels = change(load_stored(image.load()).pixels)
    pixels = pixels[:: -1 if hanging.flip_y else 1, :: -1 if hanging.flip_x else 1]
    pixels = np.ascontiguousarray(pixels.T if hanging.transpose else pixels)
    dataset, file = dcmread(io.BytesIO(image.load())), io.BytesIO()
    dataset.Rows, dataset.Columns = pixels.shape
    dataset.PixelData = encapsulate([bytes(imagecodecs.htj2k_encode(pixels, reversible=True))])
    dataset.save_as(file)
    return replace(image, hanging=hanging, load=partial(bytes, file.getvalue()))


def size_of(image):
    return dict(zip(("rows", "columns"), load_stored(image.load()).pixels.shape, strict=True))


@pytest.mark.parametrize("hanging", TURNS)
def test_scores_and_marks_follow_the_breast_however_it_is_stored(score, cancer, hanging):
    images = [film.image for film in cancer.films[:2]]
    turned = [stored_as(image, hanging) for image in images]
    plain, found = score(images), score(turned)
    assert found.score == plain.score
    assert {mark.image_id for mark in plain.marks} == {image.id for image in images}
    expected = [box_to_stored(mark.box, hanging, **size_of(turned[0])) for mark in plain.marks]
    assert [mark.box for mark in found.marks] == expected


@pytest.mark.parametrize("hanging", TURNS)
@pytest.mark.parametrize("index", [0, 1])
def test_a_box_stays_on_its_pixels_there_and_back_and_in_augmentation(cancer, hanging, index):
    def with_a_spot(pixels):
        dim, left = pixels // 4, 190 if index == 0 else 30
        dim[140:152, left : left + 20] = 4095
        dim[:40] = 0  # no lead letters
        return dim

    image = stored_as(cancer.films[index].image, hanging, with_a_spot)
    ys, xs = np.nonzero(load_stored(image.load()).pixels == 4095)
    box = Box(int(xs.min()), int(ys.min()), int(np.ptp(xs)) + 1, int(np.ptp(ys)) + 1)
    picture, frame = picture_of(image, SMALL.shape)
    place = frame.place_of(box)
    assert frame.box_of(place) == box
    assert place[0] < SMALL.shape[1] / 2, "both breasts hang as a left one"
    moved = (augmented(picture, place[None], np.random.default_rng(seed)) for seed in range(6))
    for pixels, (at,) in [(picture, place[None]), *moved]:
        ys, xs = np.nonzero(pixels > 0.7 * pixels.max())
        assert (xs.mean() + 0.5, ys.mean() + 0.5) == pytest.approx(at[:2], abs=1)
        assert len(xs) == pytest.approx(at[2] * at[3], rel=0.3)


def test_a_mark_never_leaves_its_image(cancer):
    image = stored_as(cancer.films[0].image, Hanging(transpose=True, flip_x=True))
    frame, size = picture_of(image, SMALL.shape)[1], size_of(image)

    @given(st.lists(st.floats(-500, 3000), min_size=4, max_size=4))
    def check(place):
        box = frame.box_of(np.array(place, np.float32))
        assert 0 <= box.x < box.x + box.width <= size["columns"]
        assert 0 <= box.y < box.y + box.height <= size["rows"]

    check()


def test_the_score_is_the_mean_of_three_members_and_age_reaches_only_the_case_model(score, cancer):
    images = [film.image for film in cancer.films]
    young, old = score(images, 40), score(images, 85)
    assert tuple(young.members) == MEMBERS
    assert young.score == pytest.approx(np.mean(list(young.members.values())))
    assert [young.members[name] == old.members[name] for name in MEMBERS] == [True, True, False]
    assert score(images, None).score == score(images, 60).score


def test_missing_repeated_and_extra_views_are_scored_in_any_order(score, cancer):
    images = [film.image for film in cancer.films]
    extra = replace(images[2], id="extra", side="L", view="XCCL")
    sets = [images[:1], images[3:], images[::2], images[:3], [*images, extra], [extra]]
    results = [score(some) for some in sets]
    assert len({result.score for result in results}) == len(sets)
    for some, result in zip(sets, results, strict=True):
        assert all(0 < value < 1 for value in result.members.values())
        assert set(result.breasts) == {image.side for image in some}
    assert score(sets[4][::-1]).members == pytest.approx(results[4].members, abs=1e-6)


def test_a_case_with_no_image_or_a_blank_one_gets_a_cause_and_no_score(score, cancer):
    assert score([]).cause == "The case has no image."
    assert "blank" in score([stored_as(cancer.films[0].image, Hanging(), np.zeros_like)]).cause


@pytest.mark.parametrize("rival", [(3, 4), (3, 5), (21, 15)])
def test_the_lesion_score_does_not_jump_when_two_regions_tie(rival):
    """Nine regions lead, and two tie for the last place: side by side, near, or far apart."""
    torch.manual_seed(0)
    model, cells = LesionModel(1), 20 * torch.randn(1, 32, 24, 24)

    def chance(lead):
        maps = torch.full((1, 2, 24, 24), -8.0)
        for y, x in product((9, 15, 21), (3, 9, 21)):
            maps[0, 0, y, x] = -1
        maps[0, 0, 3, 3], maps[0, 0, *rival] = -2, -2 + lead
        model.finder.forward = lambda *_: (cells, maps)
        with torch.no_grad():
            return float(model.join(model(None, None)[0], [(0, 0)]).case.sigmoid())

    assert abs(chance(1e-5) - chance(-1e-5)) < 1e-5
    assert abs(chance(0.9) - chance(-0.9)) > 1e-4


def test_labels_that_are_unknown_teach_nothing(cancer):
    film = next(film for film in cancer.films if film.findings)
    maps, nowhere = [torch.zeros(n, 16, 10) for n in (4, 2, 2)], torch.zeros(0, 4)
    unboxed = replace(film, findings=())
    assert map_loss(maps, unboxed, nowhere, cancer=True) == 0
    assert map_loss(maps, unboxed, nowhere, cancer=None) == 0
    assert map_loss(maps, unboxed, nowhere, cancer=False) > 0

    def loss(example, left, right):
        sides = {0: torch.tensor(left), 1: torch.tensor(right)}
        return verdict_loss([Verdict(torch.tensor(2.0), sides)], example)

    unsided, left = (replace(cancer, cancer_sides=frozenset(sides)) for sides in ("", "L"))
    assert loss(unsided, 2.0, -2.0) == loss(unsided, -2.0, 2.0)
    assert loss(left, 2.0, -2.0) < loss(left, -2.0, 2.0)
    right_alone = [[Verdict(torch.tensor(case), {1: torch.tensor(0.0)})] for case in (-2.0, 2.0)]
    assert verdict_loss(right_alone[0], left) == verdict_loss(right_alone[1], left)


@pytest.fixture
def learner(women, tmp_path, monkeypatch):
    """Short epochs of one-view exams, some with no box, no side, no age or a blank image."""
    monkeypatch.setattr(learning, "FEWEST_CANCERS", 2)
    monkeypatch.setattr(feeding, "SPARE_BYTES", 0)
    first, second = (woman for woman in women if woman.cancer)
    boxed = next(film for film in first.films if film.findings)
    bare = replace(next(film for film in second.films if film.findings), findings=())
    blank = replace(stored_as(boxed.image, Hanging(), np.zeros_like), id="blank")
    exams = [
        replace(first, films=(boxed, replace(boxed, image=blank))),
        replace(second, films=(bare,), cancer_sides=frozenset(), age=None),
        *(replace(woman, films=woman.films[:1]) for woman in women if not woman.cancer),
    ]

    def make(cache="cache", **settings):
        chosen, cpu = replace(SMALL, **settings), torch.device("cpu")
        return learning.Learner(chosen, exams, exams, cache=tmp_path / cache, device=cpu)

    return make


@pytest.mark.parametrize("mode", ["frozen", "full"])
def test_a_restored_learner_goes_on_to_the_very_same_weights(learner, imagenet, mode):
    whole = learner(mode=mode)
    whole.begin(imagenet)
    start = whole.model.state_dict()["backbone.net.conv1.weight"].clone()
    whole.run_epoch()
    # With an empty cache, as on another worker.
    resumed = learner("other", mode=mode)
    resumed.restore(whole.checkpoint())
    assert resumed.run_epoch() == whole.run_epoch()
    assert resumed.checkpoint() == whole.checkpoint()
    moved = not torch.equal(load(whole.weights())["backbone.net.conv1.weight"], start)
    assert moved == (mode == "full")


def test_the_seed_decides_the_weights_and_a_full_disk_does_not(
    learner, imagenet, monkeypatch, tmp_path
):
    def weights(cache, seed):
        one = learner(cache, seed=seed)
        one.begin(imagenet)
        one.run_epoch()
        return one.weights()

    cached = weights("roomy", 1)
    monkeypatch.setattr(feeding, "SPARE_BYTES", 2**62)
    assert weights("full", 1) == cached != weights("full", 2)
    assert any((tmp_path / "roomy").iterdir())
    assert not any((tmp_path / "full").iterdir())


def test_it_stops_when_validation_gets_worse_and_keeps_the_best_epoch(
    learner, imagenet, monkeypatch
):
    monkeypatch.setattr(learning, "WARM_EPOCHS", 2)
    contrary = learner(patience=2)
    contrary.validation = [replace(exam, cancer=not exam.cancer) for exam in contrary.train]
    contrary.begin(imagenet)
    kept = []
    while not contrary.is_finished:
        contrary.run_epoch()
        kept.append(contrary.weights())
    best = contrary.merits.index(max(contrary.merits[1:]))
    assert len(kept) == best + 3 < SMALL.epochs
    assert kept[-1] == kept[best]
    assert not torch.equal(
        load(kept[-1])["case.judge.0.weight"], contrary.mean.case.judge[0].weight
    )


def test_the_networks_need_no_django():
    modules = "scoring.networks.ensemble.session, scoring.networks.ensemble.inference"
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.modules['django'] = None; import {modules}"],
        check=True,
    )
