"""The casebook's sections on the protocol, the readers and the cases."""

from collections import defaultdict
from collections.abc import Iterator

from analysis import roster
from analysis.archive.casebook.layout import Column, Pages
from analysis.archive.casebook.wording import label, lines, moment, signed, words
from analysis.sealed import SealedStudy, Values, reader_role
from analysis.study_ai import study_ai
from studies.scheduling import DESIGNS

# In the order of printing. A setting that is not named here follows under its stored name.
SETTINGS = {
    "title": "Title",
    "synthetic": "Simulated cases",
    "design": "Design",
    "arms": "Arms",
    "rounds": "Rounds",
    "blocks": "Blocks",
    "washout_days": "Washout of a crossover, in days",
    "sample": "Sample",
    "training": "Training set",
    "instructions": "Instructions",
    "form": "Standard questions",
    "questions": "The study's own questions",
    "localization": "A recall needs a mark",
    "show_context": "Clinical context is shown",
    "priors": "Most prior exams shown",
    "min_megapixels": "Least display size, in megapixels",
    "enforce_display": "A smaller display is refused",
    "required": "Qualifications needed",
    "min_years": "Years of experience needed",
    "fast_seconds": "A read is too fast below, in seconds",
    "scorer": "Planned AI",
    "threshold": "Its threshold at opening",
    "plan": "Analysis plan",
    "signature_policy": "Signature policy",
}


def name(protocol: Values) -> str:
    blocks = f"; split-plot in {protocol['blocks']} blocks" if protocol["blocks"] > 1 else ""
    return DESIGNS[protocol["design"]] + blocks


def protocol(study: SealedStudy, pages: Pages) -> None:
    pages.heading("Protocol", new_page=True)
    before: Values = {}
    for version in study.all("studies.protocol").values():
        content, event = version["content"], study.event_of[version["record"]]
        pages.heading(f"Version {version['version']}", 1)
        when = f"by {event['actor']} on {moment(event['time'])}."
        pages.paragraph(
            f"Amended {when} Only what changed is listed. Reason: {version['reason']}"
            if before
            else f"Frozen {when}"
        )
        rows = (
            (SETTINGS.get(key, label(key)), _setting(content, key))
            for key in SETTINGS | content
            if key in content and (key not in before or before[key] != content[key])
        )
        pages.table((Column("Setting", 150), Column("Value")), rows)
        before = content
    ai = study_ai(study)
    pages.heading("The AI in use", 1)
    if ai is None:
        pages.paragraph("None.")
    else:
        threshold = "no threshold" if ai.threshold is None else f"the threshold {ai.threshold}"
        pages.paragraph(f"{ai.run['scorer']}, with {threshold}. The trail has each choice.")
    for override in study.all("scoring.override").values():
        pages.paragraph(override["notice"])


def _setting(content: Values, key: str) -> str:
    if key == "design":
        return name(content)
    if key == "form":
        return lines(*map(_standard, content[key]["questions"]))
    if key == "questions":
        return lines(*map(_own, content[key])) or "none"
    if key == "sample":
        settings = {**content[key]["design"], "seed": content[key]["seed"]}
        strata = (f"stratum {words(one, nested=True)}" for one in settings.pop("strata"))
        return lines(words(settings), *strata)
    return words(content[key])


def _standard(question: Values) -> str:
    if "range" in question:
        return "{}: {} to {}".format(question["label"], *question["range"])
    return f"{question['label']}: " + "; ".join(f"{c} = {t}" for c, t in question["choices"])


def _own(question: Values) -> str:
    limits = (
        f"{end} {question[end]}" for end in ("minimum", "maximum") if question[end] is not None
    )
    traits = (
        " / ".join(question["choices"]) or question["kind"],
        *limits,
        "per breast" if question["per_breast"] else "per case",
        "required" if question["required"] else "optional",
    )
    return f"{question['name']}: {question['label']} ({'; '.join(traits)})"


def printed_names(study: SealedStudy) -> dict[int, str]:
    """By user id. The records name a person in full only once they have signed something."""
    return {
        one["signer_id"]: one["printed_name"] for one in study.all("studies.signature").values()
    }


def readers(study: SealedStudy, pages: Pages) -> None:
    pages.heading("Readers", new_page=True)
    pages.paragraph("Qualifications are the latest on record. The audit trail has earlier ones.")
    columns = (
        *(Column("Reader", 38), Column("Name", 140), Column("User name", 80), Column("Site", 110)),
        *(Column("Board certified", 46), Column("MQSA", 36), Column("Fellowship", 54)),
        *(Column("Years", 32, True), Column("Block", 32, True), Column("Status")),
    )
    pages.table(columns, _readers(study))
    enrolments, versions = study.all("studies.enrolment"), study.all("studies.protocol")
    codes = {one["reader_id"]: one["code"] for one in enrolments.values()}
    pages.heading("Agreements", 1)
    pages.table(
        (
            Column("Reader", 38),
            Column("Protocol", 44, True),
            Column("Signed", 220),
            Column("Meaning"),
        ),
        (
            (
                codes[one["signer_id"]],
                versions[one["protocol_id"]]["version"],
                signed(one),
                one["meaning"],
            )
            for one in study.all("studies.signature").values()
            if one["kind"] == "agreement"
        ),
    )
    pages.heading("Sittings", 1)
    pages.table(
        (
            *(Column("Reader", 38), Column("Sitting", 38, True), Column("Protocol", 44, True)),
            *(Column("Began", 86), Column("Large enough", 64), Column("Display and browser")),
        ),
        (
            (
                *(enrolments[one["enrolment_id"]]["code"], one["number"]),
                *(versions[one["protocol_id"]]["version"], moment(one["started_at"])),
                *(words(one["meets_minimum"]), words(one["display"])),
            )
            for one in sorted(
                study.all("studies.sitting").values(), key=lambda s: s["enrolment_id"]
            )
        ),
    )


def _readers(study: SealedStudy) -> Iterator[tuple[object, ...]]:
    enrolments, withdrawn = study.all("studies.enrolment"), study.withdrawn()
    profiles = roster.profiles(study)
    leaving = {e["subject"]: e for e in study.events if reader_role(e) is False}
    names, sites = printed_names(study), study.all("studies.site")
    for pk, one in enrolments.items():
        username, profile = study.username(one), profiles.get(one["reader_id"])
        stated = ["Not stated", "", "", "", ""]
        if profile:
            stated = [
                sites[profile["site_id"]]["name"],
                *(words(profile[key]) for key in roster.QUALIFICATIONS),
            ]
        left = leaving[username] if pk in withdrawn else None
        status = lines(
            f"Withdrawn {moment(left['time'])}: {left['reason']}" if left else "Enrolled",
            one["replaces_id"] and f"Replaces {enrolments[one['replaces_id']]['code']}",
        )
        yield one["code"], names.get(one["reader_id"]), username, *stated, one["block"], status


def cases(study: SealedStudy, pages: Pages) -> None:
    pages.heading("Cases", new_page=True)
    pages.paragraph("Each case as it was frozen when the study opened, and what was changed since.")
    columns = (
        *(Column("Case", 38), Column("Kind", 42), Column("Woman", 80), Column("Age", 26, True)),
        *(Column("Outcome", 46), Column("Stratum", 80), Column("Weight", 48, True)),
        *(Column("AI score", 48, True), Column("Notes")),
    )
    pages.table(columns, _cases(study))


def _cases(study: SealedStudy) -> Iterator[tuple[object, ...]]:
    truths, ai = roster.first_truths(study), study_ai(study)
    scores = ai.scores if ai else {}
    changes = defaultdict(list)
    for one in study.all("studies.correction").values():
        changes[one["case_id"]].append(f"Truth corrected, to {one['outcome']}: {one['reason']}")
    for one in study.all("studies.caseexclusion").values():
        changes[one["case_id"]].append(f"Excluded: {one['reason']}")
    for pk, case in study.all("studies.studycase").items():
        truth, score = truths[pk], scores.get(case["code"], {})
        notes = lines(
            case["context"] and f"Context: {case['context']}",
            score.get("failure") and f"The AI failed: {score['failure']}",
            *changes[pk],
        )
        figures = (truth["weight"], score.get("score"))
        yield (
            *(case["code"], case["kind"], case["patient"], case["age"], truth["outcome"]),
            truth["stratum"],
            *(None if figure is None else f"{figure:.6g}" for figure in figures),
            notes,
        )
