"""A protocol in words, and the history of its versions."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from readerstudy.audit.models import Event
from readerstudy.stats.selection import counted
from studies import scheduling
from studies.models import Profile, Protocol, Signature, Study
from studies.plan import Plan

Settings = Mapping[str, Any]


def clauses(settings: Settings) -> dict[str, str]:
    """By heading. Every setting is in one of them, so that no amendment goes unsaid."""
    priors, fast = settings["priors"], settings["fast_seconds"]
    return {
        "Design": design(settings),
        "Standard questions": "Screening BI-RADS, forced BI-RADS, and suspicion from 0 to 100.",
        "Extra questions": "\n".join(map(_question, settings["questions"])) or "None.",
        "Marks": "A recall needs a mark." if settings["localization"] else "Optional.",
        "Instructions": settings["instructions"] or "None.",
        "Priors": f"Up to {priors}." if priors else "None.",
        "Clinical context": "Shown." if settings["show_context"] else "Not shown.",
        "Screen": f"At least {settings['min_megapixels']:g} megapixels. A smaller one is "
        + ("refused." if settings["enforce_display"] else "recorded, and may be used."),
        "Readers": requirements(settings),
        "Too-fast reads": f"Under {counted(fast, 'second')}." if fast else "Not pointed out.",
        "Planned AI": ai(settings["scorer"], settings["threshold"]) or "None.",
        "Analysis plan": plan(settings),
    }


def design(settings: Settings) -> str:
    text = scheduling.DESIGNS[settings["design"]]
    if settings["design"] == scheduling.CROSSOVER:
        text += f", with a washout of {counted(settings['washout_days'], 'day')}"
    if settings["blocks"] > 1:
        text += f". Split-plot in {settings['blocks']} blocks of readers and cases"
    return f"{text}."


def requirements(settings: Settings) -> str:
    needs = [Profile.QUALIFICATIONS[name] for name in settings["required"]]
    if years := settings["min_years"]:
        needs.append(f"{counted(years, 'year')} of experience")
    return f"Required: {', '.join(needs)}." if needs else "No qualification is required."


def ai(scorer: str, threshold: float | None) -> str:
    recalls = "with no threshold" if threshold is None else f"recalling at {threshold} or more"
    return f"{scorer}, {recalls}." if scorer else ""


def ai_in_use(study: Study) -> str:
    """It may be chosen or changed after opening, which is an event and no amendment."""
    attached = study.ai
    return ai(attached.run.scorer, attached.threshold) if attached and attached.run else "None."


def plan(settings: Settings, *, hits: bool = True) -> str:
    chosen = Plan(**settings["plan"])
    weights = "weighted to undo the enrichment" if chosen.weighted else "not weighted"
    margin = f", for non-inferiority at a margin of {chosen.margin:g}" if chosen.margin else ""
    text = f"Primary endpoint: {chosen.endpoint.label}{margin}. Cases are {weights}."
    if chosen.prevalence:
        text += f" PPV, NPV and recall rate are for a prevalence of {chosen.prevalence:g}."
    if not hits:
        return text
    return (
        f"{text} A mark hits a lesion if their intersection over union is above {chosen.iou:g}; "
        f"the AI's best {counted(chosen.ai_marks, 'mark')} in a case count."
    )


def _question(question: Settings) -> str:
    answer = {"choice": f"One of {' / '.join(question['choices'])}", "number": "A number"}.get(
        question["kind"], "Free text"
    )
    for word, limit in (("from", question["minimum"]), ("up to", question["maximum"])):
        if limit is not None:
            answer += f" {word} {limit:.15g}"
    often = "for each breast" if question["per_breast"] else "for each case"
    needed = "required" if question["required"] else "optional"
    return f"“{question['label']}” ({question['name']}): {answer}; {often}, {needed}."


class Change(NamedTuple):
    heading: str
    old: str
    new: str


@dataclass(frozen=True)
class Version:
    protocol: Protocol
    # The one that made it.
    event: Event
    clauses: dict[str, str]
    changes: list[Change]
    agreements: list[Signature]


def versions(study: Study) -> list[Version]:
    """Newest first."""
    events = study.scope.events.filter(action__in=("study opened", "protocol amended"))
    made = events.defer("records").order_by("number")
    agreements = defaultdict(list)
    for signature in study.signatures.filter(kind=Signature.Kind.AGREEMENT).order_by("pk"):
        agreements[signature.protocol_id].append(signature)
    found: list[Version] = []
    # Not strict: an amendment may come between the two queries.
    for protocol, event in zip(study.protocols.order_by("version"), made, strict=False):
        now = clauses(protocol.content)
        before = found[-1].clauses if found else now
        changes = [
            Change(name, before[name], now[name]) for name in now if before[name] != now[name]
        ]
        found.append(Version(protocol, event, now, changes, agreements[protocol.pk]))
    return found[::-1]
