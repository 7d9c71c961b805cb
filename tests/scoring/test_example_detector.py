import ast
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from cases.imaging.greyscale import render
from cases.imaging.stored import load_stored
from demo.phantoms.anatomy import SMALL, Size
from demo.phantoms.files import write_woman
from demo.phantoms.lesions import box_of
from demo.phantoms.plan import plan_cohort
from scoring import example_detector
from scoring.contract import CaseFailure, CaseInput
from scoring.external import example_scorer
from tests import dicoms
from tests.scoring.inputs import exam_input, image_input


def case_of(woman, folder, size=SMALL):
    paths = write_woman(replace(woman, exams=woman.exams[:1]), folder, size)
    return exam_input(woman.patient, paths)


def with_obvious(kind, side):
    woman = next(w for w in plan_cohort(5, {"cancer": 20}) if w.density == 1)
    lesion = replace(woman.lesions[-1], kind=kind, side=side, conspicuity=1.0, diameter_mm=15)
    return replace(woman, lesions=(lesion,))


def assert_found(result, woman, size):
    [lesion] = woman.lesions
    best = max(result.marks, key=lambda mark: mark.score)
    side, view = best.image_id.split()
    truth = box_of(woman, lesion, view, size)
    assert side == lesion.side == max(result.breasts, key=result.breasts.get)
    assert truth.x < best.box.x + best.box.width / 2 < truth.x + truth.width
    assert truth.y < best.box.y + best.box.height / 2 < truth.y + truth.height
    assert 0.7 < result.score == best.score < 1


@pytest.mark.parametrize("size", [SMALL, Size(1280, 1664)])
@pytest.mark.parametrize(
    ("kind", "side"), [("spiculated mass", "R"), ("pleomorphic calcifications", "L")]
)
def test_its_best_mark_is_on_an_obvious_cancer_at_any_size(tmp_path, size, kind, side):
    woman = with_obvious(kind, side)
    assert_found(*example_scorer().score([case_of(woman, tmp_path, size)]), woman, size)


def test_it_needs_neither_spacing_nor_a_second_view_and_ignores_the_rest_of_its_batch(tmp_path):
    woman = with_obvious("spiculated mass", "L")
    whole = case_of(woman, tmp_path)
    bare = CaseInput("bare", None, (replace(whole.images[1], spacing=None),))
    [alone] = example_scorer().score([bare])
    assert_found(alone, woman, SMALL)
    assert example_scorer().score([whole, bare])[1] == alone


def test_it_ranks_cancers_above_other_women(tmp_path):
    women = plan_cohort(77, {"normal": 14, "benign": 6, "cancer": 20})
    results = example_scorer().score([case_of(woman, tmp_path) for woman in women])
    scores = np.array([result.score for result in results])
    cancer = np.array([woman.outcome == "cancer" for woman in women])
    assert mannwhitneyu(scores[cancer], scores[~cancer]).statistic / 400 > 0.72


def test_a_blank_image_gets_a_cause_and_no_score(tmp_path):
    path = dicoms.write_dicom(tmp_path / "L_CC.dcm", pixels=np.zeros((96, 72), np.uint16))
    assert example_scorer().score([exam_input("a", [path])]) == [
        CaseFailure("a", "The command reported: no breast was found in an image")
    ]


def test_it_scores_real_films_and_digital_images_and_marks_only_tissue(shared_data):
    folder = shared_data / "mammograms"
    views = {280: ("L", "CC"), 281: ("L", "MLO"), 282: ("R", "CC"), 283: ("R", "MLO")}
    films = [image_input(folder / f"cbis-ddsm/P_00820/1-{n}.dcm", *views[n]) for n in views]
    cases = [CaseInput("films", None, tuple(films))]
    cases += [exam_input(path.stem, [path]) for path in sorted(folder.glob("omama/ge_*.dcm"))]
    assert len(cases) == 4
    for case, result in zip(cases, example_scorer().score(cases), strict=True):
        assert 0 < result.score < 1
        for image in case.images:
            stored = load_stored(image.load())
            picture = render(stored.pixels, stored.greyscale)
            boxes = [mark.box for mark in result.marks if mark.image_id == image.id]
            assert min(picture[b.y + b.height // 2, b.x + b.width // 2] for b in boxes) > 0.15


def test_the_script_can_be_copied_out_of_the_project():
    nodes = list(ast.walk(ast.parse(Path(example_detector.__file__).read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    packages = {module.split(".")[0] for module in modules}
    assert packages - sys.stdlib_module_names == {"numpy", "scipy", "PIL"}
