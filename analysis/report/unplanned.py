"""The exploratory sections: subgroups, further models, and the cases that divide the two sides."""

from collections.abc import Iterator

from analysis.figures.roc import roc_figure
from analysis.gallery import selection
from analysis.gallery.attributes import by_attribute
from analysis.report.parts import (
    Cell,
    Figure,
    Figures,
    Link,
    Part,
    Row,
    Table,
    Text,
    cell,
    count,
    notes,
)
from analysis.report.subject import Subject
from analysis.rounding import Plain, label_of, said_once
from readerstudy.stats import STANDALONE
from studies.scheduling import UNAIDED


def subgroups(subject: Subject) -> Iterator[Part]:
    traits = subject.results["subgroups"]
    lines = [
        line for one in traits for line in ({"heading": label_of(one["trait"])}, *one["lines"])
    ]
    if lines:
        yield from subject.forest(
            *("subgroups", "The primary comparison in subgroups"),
            "Bars are 95% intervals, which are not adjusted; Holm’s correction spans all "
            "subgroups. That one is significant and another not does not show that they differ.",
            lines,
            head="Subgroup",
            caveat="Exploratory: these subgroups were not in the analysis plan.",
            holm=True,
        )
        yield from notes(
            said_once((label_of(one["trait"]), note) for one in traits for note in one["notes"])
        )
    yield Link("Run an exploratory analysis of your own", "analysis:explorations")


def models(subject: Subject) -> Iterator[Part]:
    if not (found := subject.results["models"]):
        return
    caveat = "Exploratory: these models were not in the analysis plan."
    readers = "unaided" if subject.aided else "mean reader"
    holm = "Bars are 95% intervals; Holm’s correction spans all comparisons of further models."
    yield from _curves(subject, caveat)
    yield from subject.forest(
        *("models", f"Further models against the {'unaided ' * subject.aided}mean reader", holm),
        # The margin was chosen for the planned comparison.
        [
            _untested(one["against_readers"])
            for one in found
            if one["against_readers"]["difference"]
        ],
        head="Model",
        caveat=caveat,
        sides=("model", readers),
        margin=None,
        holm=True,
    )
    yield from subject.forest(
        *("models-ai", "The study’s AI against further models", holm),
        [one["ai_against"] for one in found if one["ai_against"]["difference"]],
        head="Model",
        caveat=caveat,
        sides=("AI", "model"),
        margin=None,
        holm=True,
    )
    rows = [
        Row(
            one["name"],
            [
                *(
                    cell((one["summary"] or {}).get(x))
                    for x in ("auc", "sensitivity", "specificity")
                ),
                Cell("" if one["threshold"] is None else f"{one['threshold']:g}"),
                count(one["failures"]) if one["finished"] else Cell("unfinished"),
            ],
        )
        for one in found
    ]
    heads = ["Model", "AUC", "Sensitivity", "Specificity", "Threshold", "Failures"]
    note = "On the cases that each model scored. In brackets, 95% intervals."
    yield Table("Accuracy of further models", heads, rows, note).without_empty_columns()


def _untested(line: Plain) -> Plain:
    return {**line, "difference": {**line["difference"], "noninferiority": None}}


def _curves(subject: Subject, caveat: str) -> Iterator[Figures]:
    drawn = [one for one in subject.results["models"] if one["curve"] and one["summary"]]
    if not (drawn and (auc := subject.results["endpoints"].get("auc"))):
        return
    curves = [
        x
        for x in subject.curves
        if x["endpoint"] == "auc" and x["modality"] in (STANDALONE, UNAIDED)
    ]
    curves += [{**one["curve"], "modality": STANDALONE, "reader": one["name"]} for one in drawn]
    summaries = [*auc["readers"], *({**one["summary"], "reader": one["name"]} for one in drawn)]
    caveats = [*subject.caveats, caveat]
    sketch = roc_figure({**auc, "readers": summaries}, curves, caveats, each_reader=False)
    caption = (
        f"Empirical curves, each on the cases that the model scored, beside the "
        f"{'unaided ' * subject.aided}mean reader’s. A marker is the point of recall."
    )
    yield Figures([Figure("roc-models", "ROC curves of all models", caption, sketch)])


def discordance(subject: Subject) -> Iterator[Part]:
    """Counts alone: which case has which truth is for the gallery, with its own access."""
    stored = subject.results["discordance"]
    try:
        choice = selection.choose(stored)
    except selection.NothingToShowError:
        return
    alarms = selection.choose(stored, kind="ai_alarm")
    yield Text(f"{selection.sentence(stored, choice)} {selection.sentence(stored, alarms)}")
    rows = [
        row
        for breakdown in by_attribute(stored, choice)
        for row in (
            Row(breakdown.label),
            *(
                Row(x.value, [count(x.cancers or 0), count(x.model_alone), count(x.readers_alone)])
                for x in breakdown.levels
            ),
        )
    ]
    if rows:
        heads = ["", "Cancers", "Caught by the model alone", "Caught by readers alone"]
        note = "Readers caught or missed a cancer if more than half of those who read it did."
        yield Table("Cancers that one side alone caught", heads, rows, note, folded=True)
    yield Link("See these cases in the gallery", "analysis:gallery", "kind=ai_caught")
