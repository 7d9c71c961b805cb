"""Tables and figures of any `Result.as_dict()` or `Question.line`, from a study or not."""

import math
from collections.abc import Iterator, Sequence

from analysis.figures.forest import forest_figure
from analysis.figures.roc import roc_figure
from analysis.report.parts import Cell, Figure, Figures, Row, Table, cell, count
from analysis.rounding import (
    Plain,
    capital,
    digits_of,
    measure_of,
    naturally,
    p_value,
    rounded,
    side_name,
)
from readerstudy.stats import METRICS, STANDALONE, Result
from readerstudy.stats.roc import PARTIAL_FPR

# A longer forest plot would not fit a page.
MAX_LINES = 40
TEST_HEADS = ("Difference (95% CI)", "p", "p (Holm)", "Non-inferiority")
# Superiority has a p-value of its own, in another column.
VERDICTS = {"superior": "shown", "non-inferior": "shown", "inconclusive": "not shown"}


def has_several_arms(result: Plain) -> bool:
    return len({one["modality"] for one in result["readers"]} - {STANDALONE}) > 1


def tested(difference: Plain | None, digits: int, *, holm: bool) -> list[Cell]:
    """One for each of `TEST_HEADS`. A verdict follows the interval, so Holm's p has none."""
    if not difference:
        return [Cell()] * len(TEST_HEADS)
    test, verdict = difference["noninferiority"], Cell()
    if test and holm and test["p_holm"] is not None:
        verdict = Cell(Result.p_clause(test["p_holm"]), "Holm")
    elif test:
        p = "" if test["p"] is None else Result.p_clause(test["p"])
        verdict = Cell(VERDICTS.get(test["verdict"], test["verdict"]), p)
    adjusted = Cell(p_value(difference["p_holm"] if holm else None))
    return [cell(difference, digits), Cell(p_value(difference["p"])), adjusted, verdict]


def tests_note(margin: float | None) -> str:
    if margin is None:
        return "Tests are two-sided."
    return (
        f"Tests are two-sided, but that of non-inferiority at a margin of {margin:g} is one-sided, "
        "and needs p < 0.025."
    )


def _own_estimates(result: Plain, modality: str) -> list[Plain]:
    """Those of a model in the table of each reader. `result` may also be a `Rate`'s."""
    kind, _, name = modality.partition(":")
    if kind != STANDALONE:
        return []
    if "metric" not in result:
        models = result["readers"].get(STANDALONE, {})
    elif result["metric"] in ("auc", "sensitivity", "specificity"):
        summaries = (one for one in result["readers"] if one["modality"] == STANDALONE)
        models = {one["reader"]: one[result["metric"]] for one in summaries}
    else:
        return []
    return [own for model, own in models.items() if name in ("", model)]


def side(result: Plain, modality: str, compared: float | None = None) -> Cell:
    """A side's figure: as `compared`, or else its mean.

    A model keeps the interval that it has in the table of each reader, so that a page gives it
    only one. A comparison may use only some of a side's cases; then it has none.
    """
    mean = result["means"].get(modality)
    if compared is None and (compared := mean and mean["estimate"]) is None:
        return Cell()
    estimates = [*_own_estimates(result, modality), mean]
    same = (
        one
        for one in estimates
        if one and one["estimate"] is not None and math.isclose(one["estimate"], compared)
    )
    digits = digits_of(result["metric"]) if "metric" in result else 4
    return cell(next(same, {"estimate": compared, "ci": None}), digits)


def comparison_table(result: Plain) -> Table:
    """Each difference of a result or, where it has none, each mean."""
    several, digits = has_several_arms(result), digits_of(result["metric"])
    title, differences = capital(measure_of(result)), result["differences"]

    def name(modality: str) -> str:
        return side_name(modality, several_arms=several)

    if not differences:
        means = sorted(result["means"].items())
        rows = [Row(capital(name(modality)), [cell(mean, digits)]) for modality, mean in means]
        return Table(title, ["", "Estimate (95% CI)"], rows)
    rows = [
        Row(
            capital(f"{name(one['a'])} minus {name(one['b'])}"),
            [
                side(result, one["a"], one["a_estimate"]),
                side(result, one["b"], one["b_estimate"]),
                *tested(one, digits, holm=len(differences) > 1),
            ],
        )
        for one in differences
    ]
    heads = ["Comparison", "First (95% CI)", "Second (95% CI)", *TEST_HEADS]
    return Table(title, heads, rows, tests_note(result["margin"])).without_empty_columns()


def in_order(result: Plain) -> Iterator[tuple[str, Plain]]:
    """The name and summary of each reader, arm by arm, and last of each model."""
    several = has_several_arms(result)

    def place(one: Plain) -> tuple[bool, tuple[int, str], bool, str]:
        arm = one["modality"]
        return arm == STANDALONE, naturally(one["reader"]), arm != "unaided", arm

    for one in sorted(result["readers"], key=place):
        named = several and one["modality"] != STANDALONE
        yield f"{one['reader']}, {one['modality']}" if named else one["reader"], one


def readers_table(result: Plain, forced: Plain | None = None) -> Table:
    """`forced` is the AUC's result on forced BI-RADS, to stand beside that on the score."""
    others = {name: one["auc"] for name, one in in_order(forced)} if forced else {}
    rows = [
        Row(
            name,
            [
                *(count(one["n_pos"]), count(one["n_neg"]), cell(one["auc"])),
                Cell() if is_model else cell(others.get(name)),
                *(cell(one["sensitivity"]), cell(one["specificity"])),
            ],
            strong=is_model,
        )
        for name, one in in_order(result)
        for is_model in [one["modality"] == STANDALONE]
    ]
    heads = ["Reader", "Cancers", "Others", "AUC", "AUC, forced BI-RADS"]
    note = (
        "In brackets, 95% intervals: DeLong’s for an AUC and Wilson’s for a proportion or, with "
        "weights or several cases of one woman, by the jackknife and by linearisation."
    )
    table = Table("Accuracy of each reader", [*heads, "Sensitivity", "Specificity"], rows, note)
    return table.without_empty_columns()


def lines_table(
    title: str,
    lines: Sequence[Plain],
    *,
    head: str,
    sides: tuple[str, str],
    margin: float | None = None,
    digits: int = 3,
    holm: bool = False,
) -> Table:
    """The numbers behind `forest_figure`, which takes the same lines."""

    def row(line: Plain) -> Row:
        if "heading" in line:
            return Row(line["heading"])
        one, own = line["difference"], line.get("digits", digits)
        figures = [Cell(), cell(line["mean"], own)]
        if one:
            figures = [Cell(rounded(one[f"{which}_estimate"], own)) for which in "ab"]
        sizes = count(line["n_pos"]), count(line["n_neg"])
        tests = tested(one, own, holm=holm and not line.get("strong"))
        return Row(line["label"], [*sizes, *figures, *tests], bool(line.get("strong")))

    heads = [head, "Cancers", "Others", *map(capital, sides), *TEST_HEADS]
    note = tests_note(margin) if any(line.get("difference") for line in lines) else ""
    return Table(title, heads, [*map(row, lines)], note, folded=True).without_empty_columns()


def forests(
    name: str,
    title: str,
    caption: str,
    lines: Sequence[Plain],
    caveats: Sequence[str],
    *,
    measure: str,
    sides: tuple[str, str],
    margin: float | None = None,
    digits: int = 3,
    holm: bool = False,
) -> Iterator[Figures]:
    """One forest plot, or as many as the lines take."""
    for number, some in enumerate(_pagefuls(lines), 1):
        sketch = forest_figure(
            some, caveats, measure=measure, sides=sides, margin=margin, digits=digits, holm=holm
        )
        if number == 1:
            yield Figures([Figure(name, title, caption, sketch)])
        else:
            yield Figures([Figure(f"{name}-{number}", f"{title}, continued", caption, sketch)])


def _pagefuls(lines: Sequence[Plain]) -> Iterator[list[Plain]]:
    """A group that runs on has its heading again, and no heading ends a plot."""
    size = math.ceil(len(lines) / math.ceil(len(lines) / MAX_LINES)) if lines else 0
    page: list[Plain] = []
    heading: list[Plain] = []
    for index, line in enumerate(lines):
        starts = "heading" in line
        if len(page) + starts >= size + bool(heading) and index < len(lines) - 1:
            yield page
            page = [] if starts else [*heading]
        heading = [line] if starts else heading
        page.append(line)
    if page:
        yield page


def curves_figure(
    result: Plain, curves: Sequence[Plain], caveats: Sequence[str], name: str = "roc"
) -> Figure:
    """The ROC figure with its caption or, for a localized metric, the localization ROC."""
    localized = METRICS[result["metric"]].localized
    scale = {"score": "score", "birads_forced": "forced BI-RADS"}.get(result["scale"])
    caption = [
        f"Empirical curves{', weighted' * result['weighted']}; the readers’ are from their "
        f"{scale or result['scale']}."
    ]
    if sum(one["modality"] != STANDALONE for one in curves) > 1:
        caption.append(
            "A thin one is a reader’s; the mean reader’s averages them at each specificity."
        )
    if localized:
        caption.append(
            "A cancer counts only if a mark hit it, so a curve ends below 1. The partial area "
            f"runs to the dashed line at {PARTIAL_FPR:g}."
        )
    elif any(one["sensitivity"]["estimate"] is not None for one in result["readers"]):
        caption.append("A marker is the point at which a reader or a model recalls.")
    title = "Localization ROC curves" if localized else "ROC curves"
    title += " on forced BI-RADS" * (result["scale"] == "birads_forced")
    sketch = roc_figure(result, curves, caveats, localized=localized)
    return Figure(name, title, " ".join(caption), sketch)
