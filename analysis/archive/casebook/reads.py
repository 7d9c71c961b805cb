"""The casebook's section of reads: every revision, with the signature over it."""

from collections import defaultdict
from collections.abc import Iterator

from analysis import roster
from analysis.archive.casebook.design import printed_names
from analysis.archive.casebook.layout import Column, Pages
from analysis.archive.casebook.wording import beside, lines, moment, reason, signed
from analysis.reads import History, histories
from analysis.schedule import marked_image, marks_of
from analysis.sealed import SealedStudy, Values
from studies.questions import SIDES

COLUMNS = (
    *(Column("Case", 38), Column("Arm", 42), Column("Place", 32, True)),
    *(Column("Revision", 44, True), Column("Submitted", 86), Column("Sitting", 36, True)),
    *(Column("Seconds", 44, True), Column("Screening", 50, True), Column("Forced", 38, True)),
    *(Column("Suspicion", 48, True), Column("Signed"), Column("Status", 64)),
    Column("Event", 38, True),
)
KEY = (
    "Every revision of every read, by reader, arm and case. Place is that in the reader's queue, "
    "and Event the number in the audit trail. Screening and Forced are the BI-RADS answers, and "
    "Suspicion runs from 0 to 100. Below a row are its reason, its answers to the study's own "
    "questions, and its marks. A mark's box is in the stored pixels of its image, whose hash "
    "begins as shown."
)


def reads(study: SealedStudy, pages: Pages) -> None:
    pages.heading("Reads", new_page=True)
    pages.paragraph(KEY)
    by_reader = defaultdict(list)
    for read in histories(study):
        by_reader[read.assignment["enrolment_id"]].append(read)
    meanings: dict[int, dict[str, None]] = defaultdict(dict)
    for one in study.all("studies.signature").values():
        if one["kind"] == "reads":
            meanings[one["signer_id"]][one["meaning"]] = None
    names, withdrawn, rows = printed_names(study), study.withdrawn(), _Rows(study)
    for pk, enrolment in study.all("studies.enrolment").items():
        user = enrolment["reader_id"]
        title = f"{enrolment['code']}: {names.get(user) or study.username(enrolment)}"
        title += " (withdrawn)" if pk in withdrawn else ""
        pages.heading(title, 1)
        # 21 CFR 11.50(b): each page of reads shows the signature's meaning.
        meant = list(meanings[user])
        caption = f"Reads of {title}."
        if len(meant) == 1:
            caption += f" Each signature below means: “{meant[0]}”"
        table = (row for read in by_reader[pk] for row in rows.of(read, len(meant) > 1))
        pages.table(COLUMNS, table, caption, notes=True)


class _Rows:
    def __init__(self, study: SealedStudy) -> None:
        self.study, self.signatures = study, study.signature_of()
        self.sittings = study.all("studies.sitting")
        self.excluded, self.marks = roster.exclusions(study), marks_of(study)

    def of(self, read: History, with_meaning: bool) -> Iterator[tuple[object, ...]]:
        count = len(read.revisions)
        excluded = read.assignment["case_id"] in self.excluded
        for one in read.revisions:
            signature = self.signatures.get(one["record"])
            marks = self.marks.get(one["record"], ())
            details = lines(
                reason(one["reason"]),
                beside(*_answers(one["extras"])),
                *(_mark(mark, read.case) for mark in marks),
            )
            yield (
                *(read.case["code"], read.modality, read.assignment["position"]),
                f"{one['number']} of {count}" if count > 1 else 1,
                *(moment(one["submitted_at"]), self.sittings[one["sitting_id"]]["number"]),
                *(f"{one['seconds']:.1f}", one["screening"], one["forced"], one["suspicion"]),
                lines(signed(signature), with_meaning and signature["meaning"])
                if signature
                else "NOT SIGNED",
                "Superseded" if one["number"] < count else "Case excluded" if excluded else None,
                self.study.event_of[one["record"]]["number"],
                details,
            )


def _answers(extras: Values) -> Iterator[str]:
    for name, value in extras.items():
        given = {name: value}
        if isinstance(value, dict):
            given = {
                f"{name}, {word}": value[side] for side, word in SIDES.items() if side in value
            }
        for asked, one in given.items():
            yield f"{asked}: “{one}”" if isinstance(one, str) else f"{asked}: {one}"


def _mark(mark: Values, case: Values) -> str:
    image = marked_image(mark, case)
    return (
        f"Mark: {mark['finding']}, suspicion {mark['suspicion']}, {image['side']} {image['view']} "
        f"({mark['image'][:8]}), x {mark['x']}, y {mark['y']}, {mark['width']}×{mark['height']}"
    )
