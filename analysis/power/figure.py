"""The power curve."""

from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

from analysis.figures.canvas import Drawing, Theme
from analysis.power.answer import Answer
from readerstudy.stats.power import percent
from readerstudy.stats.selection import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def power_curve(answer: Answer) -> Drawing:
    return Drawing(partial(_draw, answer), (6.6, 3.9))


def _draw(answer: Answer, figure: "Figure", theme: Theme) -> None:
    size, axes = answer.sample_size, figure.add_axes((0.095, 0.125, 0.87, 0.785))
    others = zip(cycle(["--", "-.", (0, (5, 1, 1, 1, 1, 1))]), theme.readers[1:], strict=False)
    for curve in answer.curves:
        own = curve.readers == size.readers
        line, colour = ("-", theme.readers[0]) if own else next(others)
        label, width = counted(curve.readers, "reader"), 2.2 if own else 1.1
        axes.plot(curve.cases, curve.power, ls=line, color=colour, lw=width, label=label)
    aim = f"Target, {100 * size.target:g}%"
    axes.axhline(size.target, color=theme.muted, lw=0.8, ls=":", label=aim)

    last, point = answer.columns[-1], answer.planned or size
    if point.cases:
        axes.plot([point.cases] * 2, [0, point.power], color=theme.muted, lw=0.8, ls=":")
        axes.plot(point.cases, point.power, "o", color=theme.readers[0], mec=theme.paper, ms=8)
        left = point.cases > 0.7 * last
        axes.annotate(
            f"{point.cases:,} cases, {percent(point.power)}",
            (point.cases, 0),
            (-5 if left else 5, 6),
            textcoords="offset points",
            ha="right" if left else "left",
        )
    axes.set(xlim=(0, last), ylim=(0, 1.005), xlabel="Cases", ylabel="Power")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.grid(lw=0.6)
    axes.legend(loc="lower left", bbox_to_anchor=(-0.01, 1.01), ncols=5, frameon=False)
