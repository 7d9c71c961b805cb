import pickle
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from cases.imaging.facts import Hanging
from cases.imaging.header import read_header
from cases.imaging.stored import load_stored
from demo.phantoms.anatomy import FULL, SMALL, Size
from demo.phantoms.files import write_table, write_woman
from demo.phantoms.lesions import box_of
from demo.phantoms.picture import draw_view
from demo.phantoms.plan import SIDES, VIEWS, plan_cohort
from readerstudy.tables import read_table
from tests.scoring.inputs import image_input

COUNTS = {"normal": 400, "benign": 200, "cancer": 200}
WOMEN = plan_cohort(3, COUNTS)
CANCERS = [woman for woman in WOMEN if woman.outcome == "cancer"]


def draw(woman, side="L", view="CC", exam=0, size=SMALL):
    return draw_view(woman, woman.exams[exam], side, view, size).astype(float)


def likeness(one, other):
    """Correlation of the tissue's pattern, away from the skin and the marker."""
    middle = np.s_[190:330, 25:140]
    return np.corrcoef(*(gaussian_filter(a[middle], 5).ravel() for a in (one, other)))[0, 1]


def test_a_plan_has_the_counts_asked_for_and_repeats_with_its_seed():
    assert Counter(woman.outcome for woman in WOMEN) == COUNTS
    assert pickle.loads(pickle.dumps(WOMEN)) == plan_cohort(3, dict(reversed(COUNTS.items())))
    others = plan_cohort(4, COUNTS) + plan_cohort(3, COUNTS, prefix="VAL")
    assert len({woman.seed for woman in WOMEN + others}) == 2400
    with pytest.raises(ValueError, match="malignant"):
        plan_cohort(3, {"malignant": 1})


def test_the_outcome_decides_the_biopsied_lesion_and_nothing_else():
    for woman, twin in zip(WOMEN, plan_cohort(3, {"normal": 800}), strict=True):
        biopsied = [lesion.malignant for lesion in woman.lesions if lesion.biopsied]
        assert biopsied == {"normal": [], "benign": [False], "cancer": [True]}[woman.outcome]
        rest = tuple(lesion for lesion in woman.lesions if not lesion.biopsied)
        assert replace(woman, outcome="normal", lesions=rest) == twin
        assert woman.context(woman.exams[0]) == twin.context(twin.exams[0])
    assert 350 < np.mean([int(woman.patient[3:]) for woman in CANCERS]) < 450


def test_about_43_percent_have_one_to_four_priors_a_year_or_two_apart():
    assert {len(woman.exams) - 1 for woman in WOMEN} == {0, 1, 2, 3, 4}
    assert np.mean([len(woman.exams) > 1 for woman in WOMEN]) == pytest.approx(0.43, abs=0.05)
    gaps = [(a.date - b.date).days for woman in WOMEN for a, b in pairwise(woman.exams)]
    assert 365 <= min(gaps) < max(gaps) < 780


@given(st.sampled_from(CANCERS), st.sampled_from(VIEWS))
def test_a_lesion_is_drawn_where_its_box_says_and_inside_the_breast(woman, view):
    lesion = woman.lesions[-1]
    without = draw(replace(woman, lesions=woman.lesions[:-1]), lesion.side, view)
    added = draw(woman, lesion.side, view) - without
    box = box_of(woman, lesion, view, SMALL)
    inside = np.s_[box.y : box.y + box.height, box.x : box.x + box.width]
    assert without[inside].shape == (box.height, box.width)
    assert without[inside].min() > 0
    assert added[inside].sum() > 0.5 * added.sum() > 0


def test_a_prior_has_the_same_anatomy_and_a_smaller_cancer():
    women = [woman for woman in CANCERS if len(woman.exams) > 1][:8]
    own = [likeness(draw(woman), draw(woman, exam=1)) for woman in women]
    strangers = [likeness(draw(one), draw(other)) for one, other in pairwise(women)]
    assert 1 > np.mean(own) > np.mean(strangers) + 0.25
    for woman in women:
        side, clear = woman.lesions[-1].side, replace(woman, lesions=woman.lesions[:-1])
        now, then = ((draw(woman, side, exam=n) - draw(clear, side, exam=n)).sum() for n in (0, 1))
        assert then < 0.5 * now


def test_denser_breasts_are_brighter():
    images = [draw(replace(WOMEN[0], density=density)) for density in range(4)]
    means = [image[image > 0].mean() for image in images]
    assert means == sorted(means)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("size", [Size(160, 208), SMALL, FULL])
def test_a_view_hangs_with_the_muscle_and_the_marker_at_the_top(side, size):
    image = draw(WOMEN[0], side, "MLO", size=size)[:, :: 1 if side == "L" else -1]
    rows, columns = image.shape
    assert (columns, rows) == size
    assert image.max() <= 4095
    wall = image[:, : columns // 20]
    assert wall[: rows // 5].mean() > 1.4 * wall[int(0.65 * rows) : int(0.75 * rows)].mean() > 0
    assert image[: rows // 8, -columns // 4 :].max() > 2000
    assert not image[rows // 8 :, -columns // 5 :].any()


def test_the_files_agree_with_the_table_and_survive_the_importer(tmp_path):
    woman = next(woman for woman in CANCERS if len(woman.exams) == 2)
    paths = write_woman(woman, tmp_path, SMALL)
    write_table([woman], tmp_path / "cases.csv")
    table = read_table(tmp_path / "cases.csv")
    assert [tmp_path / name for name in table.text("file")] == paths
    assert table.text("outcome") == ["cancer"] * 4 + [""] * 4
    headers = [read_header(path) for path in paths]
    assert [(h.side, h.view, h.date, h.age) for h in headers] == list(
        zip(
            *map(table.text, ("side", "view")), table.date("date"), table.number("age"), strict=True
        )
    )
    assert (len({h.study_uid for h in headers}), len({h.sop_uid for h in headers})) == (2, 8)
    for path, header in zip(paths[:4], headers, strict=False):
        image = image_input(path, header.side, header.view)
        assert image.hanging == Hanging(basis="header")
        assert image.spacing.row == pytest.approx(0.448)
        stored = load_stored(image.load())
        assert np.array_equal(stored.pixels, draw(woman, header.side, header.view))
        assert stored.greyscale.padding == (0, 0)
    again = write_woman(woman, tmp_path / "again", SMALL)
    assert [path.read_bytes() for path in again] == [path.read_bytes() for path in paths]


def test_a_lesions_box_is_where_it_was_drawn():
    women = plan_cohort(5, {"cancer": 6})
    assert {one.side for woman in women for one in woman.lesions if one.biopsied} == {"L", "R"}
    for woman in women:
        (lesion,) = (one for one in woman.lesions if one.biopsied)
        with_it, without = (
            draw_view(replace(woman, lesions=lesions), woman.exams[0], lesion.side, "MLO", SMALL)
            for lesions in ((lesion,), ())
        )
        added, box = with_it.astype(int) - without, box_of(woman, lesion, "MLO", SMALL)
        inside = added[box.y : box.y + box.height, box.x : box.x + box.width]
        assert inside.sum() > 0.5 * added.sum() > 0
