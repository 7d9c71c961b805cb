"""Figures of plain values: where things are drawn, and that they stay legible."""

import io
import random

import numpy as np
import pytest
from PIL import Image

from analysis.figures.agreement import agreement_figure
from analysis.figures.flow import Box, Stage, flow_figure
from analysis.figures.forest import forest_figure
from analysis.figures.roc import roc_figure
from analysis.report import plain
from readerstudy import stats
from tests.analysis.layout import check_layout, extent, words_of

ODD = ["R1", "乳腺科 <b>&amp;", "W" * 300, "د. ليلى", "$x^2$\nand more " * 9, " "]
HOW = {"measure": "AUC", "sides": ("AI", "mean reader")}


def drawn(arms, readers, models=()):
    chance, truth = np.random.default_rng(1), np.arange(40) % 2
    series = [*((a, r) for a in arms for r in readers), *(("standalone", m) for m in models)]
    score = np.concatenate([truth + chance.normal(size=40) for _ in series])
    reads = stats.Reads.from_columns(
        modality=[arm for arm, _ in series for _ in truth],
        reader=[reader for _, reader in series for _ in truth],
        case=[*range(40)] * len(series),
        truth=[*truth] * len(series),
        score=score,
        recall=(score > 0.8).astype(int),
    )
    curves = [
        {"modality": modality, "reader": reader, **vars(curve)}
        for modality, readers in stats.roc_curves(reads).items()
        for reader, curve in readers.items()
    ]
    return stats.analyze(reads).as_dict(), curves


def line(label, estimate, ci):
    difference = {"estimate": estimate, "ci": ci, "p": 0.2, "p_holm": 0.4}
    return {"label": label, "n_pos": 62_500, "n_neg": 187_500, "difference": difference}


def middle(sketch, text, last=-1):
    left, top, right, foot = extent([one for one in sketch.words if one.text == text][last])
    return (left + right) / 2, (top + foot) / 2


def test_a_readers_marker_is_at_their_point_by_the_axes_own_labels():
    result, curves = drawn(["unaided"], ["R1"])
    sketch, own = roc_figure(result, curves), result["readers"][0]
    left, right = (middle(sketch, text, 0)[0] for text in ("0.0", "1.0"))
    foot, top = (middle(sketch, text, 1)[1] for text in ("0.0", "1.0"))
    marker = next(shape for shape in sketch.shapes if shape.fill == 0)
    x, y = np.mean(marker.points, axis=0)
    assert (x - left) / (right - left) == pytest.approx(
        1 - own["specificity"]["estimate"], abs=0.005
    )
    assert (y - foot) / (top - foot) == pytest.approx(own["sensitivity"]["estimate"], abs=0.005)
    assert f"R1 ({own['auc']['estimate']:.3f})" in words_of(sketch)

    # The image file has it in the same place.
    image = Image.open(io.BytesIO(sketch.drawing.render("png", dpi=144))).convert("RGB")
    assert image.getpixel((round(2 * x), round(2 * y))) == (0, 0x72, 0xB2)


def test_the_mean_readers_curve_has_the_mean_of_their_areas():
    result, curves = drawn(["unaided"], ["R1", "R2", "R3"])
    mean = next(x for x in roc_figure(result, curves).shapes if len(x.points) > 400)
    x, y = np.array(mean.points).T
    area = np.trapezoid(y[0] - y, x) / (x[-1] - x[0]) ** 2
    assert area == pytest.approx(result["means"]["unaided"]["estimate"], abs=0.002)


def test_named_readers_differ_without_colour_and_many_share_one_line_of_the_legend():
    sketch = roc_figure(*drawn(["unaided"], [f"R{n}" for n in range(8)]))
    assert len({x.stroke.dashes for x in sketch.shapes if isinstance(x.stroke.colour, int)}) == 8
    words = words_of(roc_figure(*drawn(["unaided"], [f"R{n}" for n in range(20)])))
    assert "Each of 20 readers" in words
    assert "R1" not in words


@pytest.mark.parametrize(
    ("arms", "readers", "models"),
    [
        (["2D", "tomosynthesis", "W" * 99], ODD[:5], ODD[:5]),
        (["one"], ODD[:5], ["AI"]),
        ([], [], [f"Model {n}" for n in range(12)]),
    ],
)
def test_any_names_and_numbers_of_arms_and_models_fit_an_roc_figure(arms, readers, models):
    sketch = roc_figure(*drawn(arms, readers, models), ["Mind this. " * 40])
    check_layout(sketch)
    assert words_of(sketch).count("Mind") == 40
    assert sketch.drawing.render("svg")


def test_a_bar_and_the_margin_are_where_the_axis_says():
    sketch = forest_figure([line("R1", 0.1, [0.05, 0.2])], margin=0.05, **HOW)

    def at(*texts):
        return pytest.approx([middle(sketch, text)[0] for text in texts])

    *_, bar, marker = sketch.shapes
    assert [x for x, _ in bar.points] == at("0.05", "0.20")
    assert [np.mean(marker.points, axis=0)[0]] == at("0.10")
    assert [x.points[0][0] for x in sketch.shapes if x.stroke.dashes] == at("−0.05")
    assert "0.100 (0.050 to 0.200) 0.2000" in words_of(sketch)
    assert "0.4000" in words_of(forest_figure([line("R1", 0.1, None)], holm=True, **HOW))


@pytest.mark.parametrize("seed", range(25))
def test_forest_plots_hold_every_line_once_whatever_its_size_or_name(seed):
    chance, lines = random.Random(seed), []
    size = 10 ** chance.uniform(-6, 0) * bool(seed)
    for number in range(chance.choice([1, 2, 40, 41, 100])):
        if chance.random() < 0.2:
            lines.append({"heading": chance.choice(ODD)})
        low, estimate, high = sorted(chance.uniform(-size, size) for _ in range(3))
        one = line(f"#{number} {chance.choice(ODD)}", estimate, chance.choice([[low, high], None]))
        lines.append(one if chance.random() < 0.9 else {**one, "difference": None})
    rows = plain.forests(
        "a", "A", "", lines, [], margin=chance.choice([None, 0.05]), digits=4, **HOW
    )
    sketches = [row.figures[0].sketch for row in rows]
    for sketch in sketches:
        check_layout(sketch)
    shown = [x for sketch in sketches for x in words_of(sketch).split() if x.startswith("#")]
    assert shown == [one["label"].split()[0] for one in lines if "label" in one]


@pytest.mark.parametrize("count", [2, 6, 12, 13, 20, 70])
def test_the_agreement_matrix_fits_any_number_of_readers(count):
    readers = [f"R{n}" for n in range(1, count + 1)]
    pairs = [{"a": "R1", "b": other, "estimate": -0.25} for other in readers[1:]]
    sketch = agreement_figure({"readers": readers, "pairs": pairs}, title="Kappa")
    check_layout(sketch)
    if count <= 20:
        cells = [middle(sketch, "−0.25", n) for n in range(count - 1)]
        assert [x for x, _ in cells] == pytest.approx([middle(sketch, "R1")[0]] * (count - 1))
        assert cells[-1][1] == pytest.approx(middle(sketch, readers[-1])[1])


def test_a_flow_box_sums_up_the_reasons_that_it_has_no_room_for():
    reasons = [(text, 10) for text in ODD * 3]
    stages = [Stage(Box("Drawn")), Stage(Box("Analysed"), [Box("Excluded", reasons)])]
    sketch = flow_figure(stages, [Box("No cancer, biopsy unknown: 250,000")] * 4)
    check_layout(sketch)
    assert "110 11 others" in words_of(sketch)
    assert "[U+4E73 U+817A U+79D1] <b>&amp;" in words_of(sketch)
