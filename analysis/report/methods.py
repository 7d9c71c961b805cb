"""A methods paragraph for a paper. It says only what the stored analysis shows to be so."""

from collections.abc import Iterator

from analysis.report.subject import Subject
from analysis.rounding import Plain, listed
from readerstudy.stats import METRICS, STANDALONE
from readerstudy.stats.roc import PARTIAL_FPR
from readerstudy.stats.selection import counted
from studies.plan import ENDPOINTS
from studies.scheduling import CROSSOVER, SEQUENTIAL, UNAIDED

OUTCOMES = {
    "cancer": "with cancer",
    "benign": "with a benign biopsy",
    "normal": "normal",
    "negative": "without cancer and of unknown biopsy status",
}


def paragraph(subject: Subject, software: str) -> str:
    steps = _sample, _reading, _ai, _endpoints, _statistics, _handling
    sentences = [sentence for step in steps for sentence in step(subject)]
    sentences += dict.fromkeys(subject.results["overrides"])
    return " ".join([*sentences, f"The study was run and analysed with readerstudy {software}."])


def _sample(subject: Subject) -> Iterator[str]:
    results = subject.results
    flow = results["flow"]
    kind = "simulated mammograms" if results["synthetic"] else "mammograms"
    yield f"This was a retrospective reader study of {kind}."
    strata = [one for one in flow["strata"] if one["drawn"]]
    drawn = f"{counted(flow['drawn'], 'case')}, one for each woman,"
    if all(one["drawn"] == one["available"] for one in strata):
        yield f"The sample of {drawn} took every eligible woman of its strata."
    else:
        within = f" within {len(strata)} strata" * (len(strata) > 1)
        yield f"The sample of {drawn} was drawn at random{within}."
    known = flow["outcomes"]
    if outcomes := [
        f"{known[name]:,} {words}" for name, words in OUTCOMES.items() if name in known
    ]:
        yield (
            f"The analysis took {counted(results['counts']['reads'], 'read')} by "
            f"{counted(results['counts']['readers'], 'reader')} of "
            f"{counted(flow['analysed'], 'case')}: {listed(outcomes)}."
        )
    else:
        yield "No read could be analysed."


def _reading(subject: Subject) -> Iterator[str]:
    results = subject.results
    each = "every case"
    if results["blocks"] > 1:
        each = "every case of their block"
        yield (
            f"In a split-plot design, readers and cases were divided into {results['blocks']} "
            "blocks."
        )
    how = {
        CROSSOVER: "twice, once unaided and once with the AI’s result, in a crossover of two "
        f"rounds with a washout of {counted(results['washout_days'], 'day')}",
        SEQUENTIAL: "unaided and then, with that answer locked, at once again with the AI’s result",
    }.get(results["design"], "once, without AI")
    yield f"Each reader was assigned to read {each} {how}, in a random order of their own."
    if results["counts"]["training_reads"]:
        yield "Training cases came first, and were not analysed."
    yield (
        "The software showed them no outcome of the sample, no other reader’s answer, nor the "
        "mix of cases."
    )
    aids = [f"up to {counted(results['priors'], 'earlier exam')}"] * bool(results["priors"])
    aids += ["the clinical context"] * bool(results["show_context"])
    if aids:
        yield f"Where available, they could see {listed(aids)}."
    else:
        yield "They saw no earlier exam and no clinical context."
    marks = (
        "had to mark a finding with each recall"
        if results["localization"]
        else "could mark findings"
    )
    yield (
        "They gave a screening BI-RADS category (0, which is a recall, 1 or 2), a forced BI-RADS "
        f"category and a suspicion of malignancy from 0 to 100, and {marks}."
    )
    if results["protocol"] > 1:
        amendments = counted(results["protocol"] - 1, "amendment")
        yield f"This describes the protocol after {amendments}."


def model(one: Plain) -> str:
    version = one["identity"].get("version")
    return f"{one['scorer']}, version {version}" if version else str(one["scorer"])


def _has_ai(subject: Subject) -> bool:
    auc = subject.results["endpoints"].get("auc", {"readers": []})
    return any(one["modality"] == STANDALONE for one in auc["readers"])


def _ai(subject: Subject) -> Iterator[str]:
    if not (ai := subject.results["ai"]):
        return
    if not (subject.aided or _has_ai(subject)):
        yield f"The AI ({model(ai)}) gave no scores that could be analysed."
    elif ai["threshold"] is None:
        yield f"The AI ({model(ai)}) gave each case a score, and had no threshold for recall."
    else:
        recalled = f"recalled at {ai['threshold']} or more"
        yield f"The AI ({model(ai)}) gave each case a score, and {recalled}."
        if ai["basis"]:
            yield f"The threshold’s source: {ai['basis'].rstrip('.')}."
        else:
            yield "That threshold was typed in, with no record of the cases that it was chosen on."


def _phrase(name: str) -> str:
    _, metric, scale = ENDPOINTS[name]
    rated = (
        " on forced BI-RADS" if scale != "score" else " on the 0 to 100 score" * (metric == "auc")
    )
    return f"{METRICS[metric].label}{rated}"


def _endpoints(subject: Subject) -> Iterator[str]:
    results = subject.results
    plan = results["plan"]
    if subject.aided:
        between = "the mean reader aided against unaided"
    else:
        between = "the AI against the mean reader" if _has_ai(subject) else "the mean reader"
    scale = " on the 0 to 100 score" * (results["primary"] in ("pauc", "lroc", "lroc_pauc"))
    endpoint = f"the {_phrase(results['primary'])}{scale}, for {between}"
    if results["exploratory"]:
        yield f"The main endpoint was {endpoint}."
        why = " ".join(results["departures"])
        yield f"{why} All results are therefore exploratory."
    else:
        yield f"The primary endpoint, fixed before unblinding, was {endpoint}."
    if not (subject.primary and subject.primary["means"]):
        yield "These reads could not give it."
    elif (subject.aided or _has_ai(subject)) and not subject.difference(subject.primary):
        yield "These reads could not give that comparison."
    given = [results["primary"]] * bool(subject.primary and subject.primary["means"])
    given += [line["name"] for line in subject.secondary]
    if others := [_phrase(line["name"]) for line in subject.secondary]:
        yield f"Secondary endpoints were the {listed(others)}."
    metrics = {name: METRICS[ENDPOINTS[name].metric] for name in given}
    if any(one.partial for one in metrics.values()):
        yield (
            "Areas under the ROC curve (AUC) were empirical, and partial areas ran to a "
            f"false-positive rate of {PARTIAL_FPR:g}."
        )
    if any(one.localized for one in metrics.values()):
        localized = results["endpoints"][next(x for x, one in metrics.items() if one.localized)]
        marks = f"; only the AI’s best {counted(plan['ai_marks'], 'mark')} in a case counted"
        marks *= STANDALONE in localized["means"]
        yield (
            "For localization, a cancer counted as found if a mark in any view overlapped its "
            f"lesion by an intersection over union above {plan['iou']:g}{marks}."
        )
        if len(localized["per_reader"].get(UNAIDED, ())) < results["counts"]["readers"]:
            yield "Readers who marked nothing, or read too few cases, were left out of it."
        if localized["n_pos"] < results["flow"]["outcomes"].get("cancer", 0):
            yield "Cancers with no known place were left out of that measure."
    unequal = any(line["name"] == "weighting" for line in results["alternatives"]["lines"])
    if results["weighted"] and unequal:
        yield "Cases were weighted to undo the enrichment of the sample."
    elif results["weighted"]:
        yield "The plan asked for weights, but all cases had the same one."
    else:
        yield "Cases were not weighted."
    if plan["prevalence"] and results["rates"]:
        yield f"Predictive values and recall rates assume a prevalence of {plan['prevalence']:g}."


def _statistics(subject: Subject) -> Iterator[str]:
    results = subject.results
    if not results["counts"]["reads"]:
        return
    yield (
        "The analysis used the Obuchowski-Rockette method with Hillis’s degrees of freedom and "
        "jackknife covariances, and took readers and cases as random. Intervals are at 95%."
    )
    if not subject.aided and _has_ai(subject):
        yield "The AI was compared with each reader on the cases that this reader read."
    if difference := subject.primary and subject.difference(subject.primary):
        if difference["p"] is None:
            yield "These reads were too few, or too alike, to test the main comparison."
        elif margin := results["plan"]["margin"]:
            yield (
                f"Non-inferiority was tested at a margin of {margin:g} and a one-sided level of "
                "2.5%, and superiority at a two-sided level of 5%."
            )
        else:
            yield "Tests were two-sided, at a level of 5%."
    tests = [line["difference"]["p"] for line in results["secondary"] if line["difference"]]
    if len(tests) > 1 and any(p is not None for p in tests):
        yield "The p-values of secondary endpoints were adjusted by Holm’s method."
    if results["agreement"]:
        yield "Agreement was measured by Cohen’s and Fleiss’ kappas and by intraclass correlation."
    extras = ["subgroups"] * bool(results["subgroups"]) + ["further models"] * bool(
        results["models"]
    )
    if extras:
        yield f"Analyses of {listed(extras)} were exploratory."


def _handling(subject: Subject) -> Iterator[str]:
    results = subject.results
    counts = results["counts"]
    # The flow, unlike the counts, leaves out reserve cases that were never called on.
    lost = {
        "withdrawn reader": counts["withdrawn_readers"],
        "excluded case": sum(one["cases"] for one in results["flow"]["excluded"]),
    }
    left_out = [counted(number, noun) for noun, number in lost.items() if number]
    if left_out:
        yield f"The analysis left out {listed(left_out)}."
    if counts["replacements"]:
        replacements = counted(counts["replacements"], "replacement")
        yield f"It took {replacements} from a reserve that was drawn with the sample."
    if counts["ai_failures"]:
        fate = "wherever the AI alone was compared" if subject.aided else "for readers and AI alike"
        yield f"The AI failed on {counted(counts['ai_failures'], 'case')}, left out {fate}."
    if counts["unread"]:
        yield f"{counted(counts['unread'], 'assigned read')} went undone; none was imputed."
    if counts["amended_reads"]:
        yield "Amended reads counted as last amended."
    if counts["unsigned_reads"]:
        yield f"The analysis includes {counted(counts['unsigned_reads'], 'unsigned read')}."
    if counts["corrected_cases"]:
        yield f"The outcome was corrected for {counted(counts['corrected_cases'], 'case')}."
    if results["alternatives"]["lines"] and subject.primary:
        yield "Sensitivity analyses changed one choice of the primary analysis at a time."
    if results["interim"]:
        yield "This is an interim analysis, made while the study was not locked."
    elif results["interim_look"]:
        yield "Results could be seen before the final lock; no test is adjusted for that look."
