"""The answer as a sentence, and the notes that qualify it."""

from collections.abc import Iterator, Mapping

from analysis.findings.question import Question
from analysis.reads import StudyReads, study_reads
from analysis.rounding import said_once, uncapital
from analysis.sealed import STEERING, SealedStudy
from analysis.study_ai import study_ai
from readerstudy import stats
from readerstudy.stats.selection import counted
from studies.plan import ENDPOINTS
from studies.scheduling import AIDED

# The notes on the design say this already.
_UNSCORED = "Left out of comparisons with the AI"


def departures(study: SealedStudy) -> list[str]:
    """Why the primary result is exploratory; empty if it is the one that was planned."""
    late, ai, planned = study.after_unblinding(), study_ai(study), study.protocol["scorer"]
    found = []
    if any(late[action] for action in STEERING):
        found.append(
            "The AI, the readers, their answers, the cases or the plan changed after unblinding."
        )
    # To stop when the result pleases is as much a choice as to leave out a case.
    if not study.interim and study.had_interim_look() and study_reads(study).counts["unread"]:
        found.append("Reading was stopped early, after an interim look at the results.")
    # An aided design's AI is frozen before anybody reads, so no result can have chosen it.
    if ai and ai.run["scorer"] != planned and study.latest("studies.release") is None:
        found.append(
            f"The protocol names {f'the AI {planned}' if planned else 'no AI'}, and these "
            f"results are of {ai.run['scorer']}."
        )
    return found


def sentence(endpoints: dict[str, stats.Result], question: Question) -> str:
    primary = question.plan.primary
    if not endpoints:
        return "There are no reads to analyse."
    if primary not in endpoints:
        label, metric, _ = ENDPOINTS[primary]
        needs = (
            "marks, and cancers with boxes" if stats.METRICS[metric].localized else "unaided reads"
        )
        return f"The primary endpoint, {label}, cannot be computed: it takes {needs}."
    result = endpoints[primary]
    if stats.METRICS[result.metric].binary or (result.n_pos and result.n_neg):
        return answer(result, question)
    # Cases of one class still give one of sensitivity and specificity.
    which, possible = ("every", "sensitivity") if result.n_pos else ("no", "specificity")
    text = f"There is no AUC, because {which} case that was analysed is a cancer."
    if possible in endpoints:
        text += f" As a secondary endpoint, {uncapital(answer(endpoints[possible], question))}"
    return text


def answer(result: stats.Result, question: Question) -> str:
    """No other comparison ever stands in for the one that was asked."""
    difference = question.difference(result)
    if difference is None and AIDED in question.sides:
        return f"No reader has the {result.label} of both arms, so they cannot be compared."
    if difference is None and result.differences:
        return f"That model cannot be compared with the unaided readers by {result.label}."
    text = result.sentence(difference)
    return text if result.scale == "score" else f"On forced BI-RADS, {uncapital(text)}"


def late_notes(late: Mapping[str, int]) -> Iterator[str]:
    if late:
        done = "; ".join(f"{action} ({count:,})" for action, count in late.items())
        yield f"Done after the study's accuracy could be seen: {done}."


def ai_notes(table: StudyReads) -> Iterator[str]:
    """Why the table has no AI."""
    if (ai := table.ai) is None:
        yield "No AI has scored this study, so these results describe the readers alone."
    elif not ai.finished:
        yield (
            f"The AI is left out: its run is unfinished, at {len(ai.scores):,} of "
            f"{counted(len(ai.run['inputs']), 'case')}."
        )
    elif not any(row.modality == stats.STANDALONE for row in table.rows):
        yield "The AI is left out: it failed on every case that was read."


def design_notes(table: StudyReads, aided: bool) -> Iterator[str]:
    counts = table.counts
    yield from ai_notes(table)
    if counts["ai_failures"] and aided:
        yield (
            f"The AI failed on {counted(counts['ai_failures'], 'case')}: kept in aided against "
            "unaided, and left out where the AI alone is compared."
        )
    elif counts["ai_failures"]:
        yield (
            f"Left out for readers and AI alike: {counted(counts['ai_failures'], 'case')} that "
            f"the AI failed on, with {counted(counts['ai_failure_reads'], 'read')}."
        )
    if counts["withdrawn_readers"]:
        yield (
            f"Left out: {counted(counts['withdrawn_readers'], 'withdrawn reader')}, "
            f"with {counted(counts['withdrawn_reads'], 'read')}."
        )
    if counts["excluded_cases"]:
        yield (
            f"Left out: {counted(counts['excluded_cases'], 'excluded case')}, with "
            f"{counted(counts['excluded_reads'], 'read')}. Included in their place: "
            f"{counted(counts['replacements'], 'reserve case')}."
        )
    if counts["corrected_cases"]:
        yield f"Included with a corrected truth: {counted(counts['corrected_cases'], 'case')}."
    if counts["unmarked_recalls"]:
        yield (
            f"Counted as a miss in localization: {counted(counts['unmarked_recalls'], 'recall')} "
            "of a cancer with no mark."
        )
    if counts["unread"]:
        yield f"Missing: {counted(counts['unread'], 'read')} assigned but not done."
    if counts["unsigned_reads"]:
        yield f"Included: {counted(counts['unsigned_reads'], 'read')} not yet signed."
    if counts["amended_reads"]:
        yield f"Included as last amended: {counted(counts['amended_reads'], 'read')}."


def statistical_notes(endpoints: dict[str, stats.Result], primary: str) -> list[str]:
    """Each note once. One that the primary endpoint lacks says which endpoints it is about."""
    own: list[str] = []
    others: list[tuple[str, str]] = []
    for name in sorted(endpoints, key=lambda name: name != primary):
        label, metric, _ = ENDPOINTS[name]
        measure = stats.METRICS[metric]
        for note in endpoints[name].notes:
            # Notes that differ only in naming their endpoint are one note.
            general = note.replace(f"the {measure.label}", "the endpoint")
            general = general.replace(f"mean {measure.label}", "mean reader")
            beside_the_point = _UNSCORED in note or (measure.binary and "AUC" in note)
            if note in own or general in own or beside_the_point:
                continue
            if name == primary:
                own.append(general)
            else:
                others.append((label, general))
    return [*own, *said_once(others)]
