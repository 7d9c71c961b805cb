"""A comparison's results in sentences."""

from typing import Any

from analysis.rounding import listed
from cases.models import ClinicalRead, Outcome
from readerstudy.stats.operating import percent
from readerstudy.stats.screening import INTERVAL_REPLICATES, TEST_REPLICATES, TESTED
from readerstudy.stats.selection import counted
from scoring.points.aims import TRIAGE
from scoring.points.guards import women_in_words

Values = dict[str, Any]

GIVEN = (
    "The outcomes were given by a table or a person, not derived from dated biopsies and "
    "follow-up, so their window is the source's and no other is possible."
)
SYNTHETIC = "Synthetic collection: the cases are simulated, and say nothing about real screening."
STALE = (
    "Out of date: the collection has changed since this comparison ran. Compare again to see "
    "whether that alters the result."
)
_VERDICTS = {
    "superior": "superior",
    "non-inferior": "non-inferior",
    "inconclusive": "not shown to be non-inferior",
    "inferior": "inferior",
    "untestable": "too little data to test",
}


def exams(count: int) -> str:
    return counted(count, "exam")


def points(difference: float, places: int = 1) -> str:
    """In percentage points, with its sign, and with more places where it would round to 0."""
    while places < 4 and difference and round(100 * difference, places) == 0:
        places += 1
    sign = "+" if difference > 0 else "−" if difference else ""
    return f"{sign}{abs(100 * difference):.{places}f}"


def weights(groups: Values) -> str:
    return listed(
        f"{groups[value]['weight']:.4g} ({str(label).lower()})"
        for value, label in Outcome.Value.choices
        if value in groups
    )


def with_sentences(window: Values) -> Values:
    """Each part gets its sentence, and the window that of its first part."""
    for one in window["benchmarks"]:
        one["sentence"] = (
            f"Against the {one['label']}, the AI's {_rates(one['comparison'])}."
            if one["comparison"]
            else f"No exam is left to compare with the {one['label']}."
        )
    if double := window["double_reading"]:
        saved = double["second_reads_saved"]
        double["sentence"] = (
            f"With the AI as second reader, {percent(saved['estimate'])} of second reads would be "
            f"saved{_interval(saved)}. Against the real consensus, {_rates(double['comparison'])}."
        )
    for one in window["triage"]:
        one["sentence"] = _triage(one)
    parts = [one for one in window["benchmarks"] if one["comparison"]] + window["triage"]
    nothing = "No exam is left that has an outcome, a score and a read to compare it with."
    return window | {"sentence": parts[0]["sentence"] if parts else nothing}


def _rates(comparison: Values) -> str:
    return ", and its ".join(_rate(metric, comparison["rates"][metric]) for metric in TESTED)


def _rate(metric: str, rate: Values) -> str:
    difference = rate["difference"]
    if difference["estimate"] is None:
        kind = "with" if metric == "sensitivity" else "without"
        return f"{metric} is unknown for want of cases {kind} cancer"
    interval = difference["ci"] and f", 95% CI {' to '.join(map(points, difference['ci']))}"
    verdict = _VERDICTS[rate["verdict"]]
    # The interval is not adjusted, so it can clear the margin where the test does not.
    alone, adjusted = rate["p_noninferiority"], rate["p_noninferiority_holm"]
    if rate["verdict"] == "inconclusive" and adjusted and alone < 0.025 <= adjusted:
        verdict += " after Holm's correction"
    return (
        f"{metric} was {percent(rate['ai']['estimate'])} against "
        f"{percent(rate['clinic']['estimate'])} ({points(difference['estimate'])} points"
        f"{interval or ''}: {verdict})"
    )


def _interval(share: Values) -> str:
    return f" (95% CI {' to '.join(map(percent, share['ci']))})" if share["ci"] else ""


def _triage(triage: Values) -> str:
    npv, lost = triage["npv"]["estimate"], triage["cancers_lost"]
    return (
        f"The AI would rule out {percent(triage['ruled_out']['estimate'])} of exams"
        f"{'' if npv is None else f' with an NPV of {percent(npv, 2)}'}, and with them "
        f"{triage['cancers_missed']:,} of {counted(triage['n_pos'], 'cancer')}"
        + (
            f"; the {triage['label']} had caught {lost or 'none'} of those."
            if _any_missed(triage)
            else "."
        )
    )


def _any_missed(triage: Values) -> bool:
    return bool(triage["cancers_missed"] and triage["label"])


def methods(results: Values) -> list[str]:
    """The paragraphs of a methods section."""
    first, scorer = results["windows"][0], results["scorer"]
    version = f" (version {scorer['version']})" if scorer["version"] else ""
    cases = [
        f"{scorer['name']}{version} was compared with the historical clinical reads on "
        f"{results['cases']}: {exams(first['exams'])} of {women_in_words(first['women'])}, "
        f"{first['cancers']:,} with cancer.",
        _outcomes(results),
        "A technical recall by the consensus or by a US reader excluded the exam; one by a single "
        "UK reader, or a missing opinion, excluded it from that reader's comparison only.",
        f"Exams that the AI failed to score ({first['ai_failures']:,}) left both sides.",
        results["weights"] and f"Exams were weighted by {results['weights']}.",
    ]
    uses: dict[str, list[str]] = {}
    for point in results["points"]:
        use = point["use"]
        name = "triage" if use == TRIAGE else f"the {ClinicalRead.Role(use).label}"
        uses.setdefault(point["description"], []).append(name)
    thresholds = [
        how if all(name in how for name in names) else f"For {listed(names)}, t{how[1:]}"
        for how, names in uses.items()
    ]
    labels = [SYNTHETIC * results["synthetic"], *results["overrides"], *results["departures"]]
    paragraphs = (cases, thresholds, [*_tests(results), *_pathways(first)], labels)
    return [text for sentences in paragraphs if (text := " ".join(filter(None, sentences)))]


def _outcomes(results: Values) -> str:
    first, *others = (window["months"] for window in results["windows"])
    if first is None:
        return "Outcomes were as given by the source."
    return (
        f"Cancer was a malignant biopsy within {first} months of the exam; an exam with no biopsy "
        f"needed a screen {results['follow_up_months']} months or more later."
        + (f" The analysis was repeated for {listed(map(str, others))} months." if others else "")
    )


def _tests(results: Values) -> list[str]:
    first = results["windows"][0]
    compared = {f"the {one['label']}": one["comparison"] for one in first["benchmarks"]}
    if first["double_reading"]:
        compared["double reading"] = first["double_reading"]["comparison"]
    ways: dict[str, list[str]] = {}
    for name, one in compared.items():
        if one:
            rate, clusters = one["rates"]["specificity"], one["clustered_by"]
            way = (
                f"intervals and non-inferiority came from the {rate['interval_method']}, and "
                f"superiority from {'' if rate['test_method'][0].isupper() else 'the '}"
                f"{rate['test_method']}"
            ) + (f"; exams were clustered by {listed(clusters)}" if clusters else "")
            ways.setdefault(way, []).append(name)
    resampled = (
        f"Resampling used the seed {results['seed']}, with {TEST_REPLICATES:,} replicates for a "
        f"test and {INTERVAL_REPLICATES:,} for an interval alone."
    )
    auc = "The AUC is empirical, with a bootstrap interval by woman."
    if not ways:
        return [auc, resampled]
    return [
        "Sensitivity and specificity were each tested for superiority and for non-inferiority "
        f"with a margin of {100 * results['margin']:g} percentage points, one-sided at 0.025, with "
        "Holm's correction across all those tests of all benchmarks in a window.",
        *(f"For {listed(names)}, {way}." for way, names in ways.items()),
        "Intervals are 95% and unadjusted.",
        auc,
        resampled,
    ]


def _pathways(window: Values) -> list[str]:
    double = (
        "In simulated double reading, whose tests were a family of their own, the first reader's "
        "opinion was final where the AI agreed with it at the second reader's operating point; "
        "otherwise the real consensus stood."
    )
    triage = (
        "In simulated triage, exams below the threshold were taken as normal and the clinic's "
        "other decisions stood, with Wilson intervals on the effective number of exams."
    )
    return [double] * bool(window["double_reading"]) + [triage] * bool(window["triage"])
