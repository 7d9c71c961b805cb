"""A methods paragraph for a paper. It says only what the stored analysis shows to be so."""

from collections.abc import Iterator, Sequence

from analysis.report.subject import Subject
from analysis.rounding import Plain
from readerstudy.stats import METRICS, STANDALONE
from readerstudy.stats.roc import PARTIAL_FPR
from readerstudy.stats.selection import counted
from studies.plan import ENDPOINTS
from studies.scheduling import CROSSOVER, SEQUENTIAL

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


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _sample(subject: Subject) -> Iterator[str]:
    results = subject.results
    flow = results["flow"]
    kind = "simulated mammograms" if results["synthetic"] else "mammograms"
    yield f"This was a retrospective reader study of {kind}."
    strata = [one for one in flow["strata"] if one["available"]]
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
            f"{counted(flow['analysed'], 'case')}: {_listed(outcomes)}."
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
    yield "The software showed them no outcome, no other reader’s answer, nor the mix of cases."
    aids = [f"up to {counted(results['priors'], 'earlier exam')}"] * bool(results["priors"])
    aids += ["the clinical context"] * bool(results["show_context"])
    if aids:
        yield f"Where available, they could see {_listed(aids)}."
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
    given = [name for name in ENDPOINTS if results["endpoints"].get(name, {}).get("means")]
    if others := [_phrase(line["name"]) for line in subject.secondary]:
        yield f"Secondary endpoints were the {_listed(others)}."
    metrics = [METRICS[ENDPOINTS[name].metric] for name in given]
    if any(one.partial for one in metrics):
        yield (
            "Areas under the ROC curve (AUC) were empirical, and partial areas ran to a "
            f"false-positive rate of {PARTIAL_FPR:g}."
        )
    if any(one.localized for one in metrics):
        marks = f"; only the AI’s best {counted(plan['ai_marks'], 'mark')} in a case counted"
        yield (
            "For localization, a cancer counted as found if a mark in any view overlapped its "
            f"lesion by an intersection over union above {plan['iou']:g}{marks * _has_ai(subject)}."
        )
        localized = next(x for x in given if METRICS[ENDPOINTS[x].metric].localized)
        if results["endpoints"][localized]["n_pos"] < results["flow"]["outcomes"].get("cancer", 0):
            yield "Cancers with no known place were left out of that measure."
    if results["weighted"]:
        yield "Cases were weighted to undo the enrichment of the sample."
    else:
        yield "Cases were not weighted."
    if plan["prevalence"] and results["rates"]:
        yield f"Predictive values and recall rates assume a prevalence of {plan['prevalence']:g}."


def _statistics(subject: Subject) -> Iterator[str]:
    results = subject.results
    if not results["counts"]["reads"]:
        return
    random = "readers and cases as random"
    if results["counts"]["readers"] == 1:
        random = "cases as random and the one reader as fixed"
    yield (
        "The analysis used the Obuchowski-Rockette method with Hillis’s degrees of freedom and "
        f"jackknife covariances, and took {random}. Intervals are at 95%."
    )
    if not subject.aided and _has_ai(subject):
        yield "The AI was compared with each reader on the cases that this reader read."
    if subject.primary and subject.difference(subject.primary):
        if margin := results["plan"]["margin"]:
            yield (
                f"Non-inferiority was tested at a margin of {margin:g} and a one-sided level of "
                "2.5%, and superiority at a two-sided level of 5%."
            )
        else:
            yield "Tests were two-sided, at a level of 5%."
    if sum(bool(line["difference"]) for line in results["secondary"]) > 1:
        yield "The p-values of secondary endpoints were adjusted by Holm’s method."
    if results["agreement"]:
        yield "Agreement was measured by Cohen’s and Fleiss’ kappas and by intraclass correlation."
    extras = ["subgroups"] * bool(results["subgroups"]) + ["further models"] * bool(
        results["models"]
    )
    if extras:
        yield f"Analyses of {_listed(extras)} were exploratory."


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
        yield f"The analysis left out {_listed(left_out)}."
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
