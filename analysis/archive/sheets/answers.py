"""The tables of what readers and the AI answered."""

import json

from analysis import reads
from analysis.archive.sheets.base import (
    BOX,
    CASE,
    FORCED,
    MODALITY,
    PATIENT,
    POSITION,
    READER,
    RECORD,
    REVISION,
    SCORE,
    SCREENING,
    STRATUM,
    TRUTH,
    WEIGHT,
    Rows,
    sheet,
)
from analysis.schedule import marked_image
from analysis.sealed import SealedStudy
from analysis.study_ai import all_models
from studies.form import RECALL
from studies.scheduling import TRAINING


@sheet(
    "reads.csv",
    "What was analysed: the latest revision of each read, and the AI's scores",
    reader="The reader's code, as in readers.csv, or AI.",
    modality="The arm in which the case was read: unaided or aided. The AI's is standalone.",
    case=CASE,
    truth=TRUTH,
    score="Suspicion of malignancy: 0 to 100 for a reader, and the AI's own scale for the AI.",
    stratum=STRATUM,
    birads_screen=f"{SCREENING} Blank for the AI.",
    birads_forced=f"{FORCED} Blank for the AI.",
    recall="1 if screening BI-RADS is 0, or the AI's score is at its threshold or above; "
    "otherwise 0. Blank for an AI with no threshold.",
    localized="On a cancer with a box: 1 if a mark hit it by the plan's rule, otherwise 0. "
    "Blank on other cases, and for a reader or an AI that never marks.",
    patient=PATIENT,
    position=f"{POSITION} Blank for the AI.",
    seconds="Active reading time up to the first submit, in seconds. Blank for the AI.",
    weight=WEIGHT,
)
def _reads(study: SealedStudy) -> Rows:
    return reads.study_reads(study).rows


@sheet(
    "revisions.csv",
    "Every answer ever submitted, also those that are not analysed",
    reader=READER,
    modality=MODALITY,
    case=CASE,
    position=POSITION,
    revision="1 for the first submit, and one more for each amendment.",
    latest="1 for a read's last revision, otherwise 0.",
    analysed="1 if it is in reads.csv, otherwise 0.",
    birads_screen=SCREENING,
    birads_forced=FORCED,
    score=SCORE,
    seconds="Active time spent on this revision, in seconds.",
    submitted_at="When the server stored it, in UTC.",
    reason="Why the reader amended the revision before.",
    sitting="The number of the reader's sitting, as in sittings.csv.",
    protocol="The version of the protocol that it was made under.",
    signature="The record of the signature over it, as in signatures.csv. Blank if unsigned.",
    signed_by="The signer's printed name.",
    signed_at="When it was signed, in UTC.",
    signature_meaning="What the signer declared.",
    record=RECORD,
)
def _revisions(study: SealedStudy) -> Rows:
    sittings, signatures = study.all("studies.sitting"), study.signature_of()
    protocols = study.all("studies.protocol")
    analysed = {(row.reader, row.modality, row.case) for row in reads.study_reads(study).rows}
    for read in reads.histories(study):
        names = read.reader, read.modality, read.case["code"]
        for one in read.revisions:
            signature = signatures.get(one["record"], {})
            latest = one is read.revisions[-1]
            yield (
                *(*names, read.assignment["position"], one["number"]),
                *(int(latest), int(latest and names in analysed)),
                *map(one.get, ("screening", "forced", "suspicion")),
                *map(one.get, ("seconds", "submitted_at", "reason")),
                sittings[one["sitting_id"]]["number"],
                protocols[one["protocol_id"]]["version"],
                *map(signature.get, ("record", "printed_name", "signed_at", "meaning")),
                one["record"],
            )


@sheet(
    "extra_answers.csv",
    "The answers to the study's own questions, for every revision",
    reader=READER,
    modality=MODALITY,
    case=CASE,
    revision=REVISION,
    latest="1 for a read's last revision, otherwise 0.",
    question="The question's name, as in questions.csv.",
    side="The breast, L or R. Blank for a question about the whole case.",
    answer="The choice, number or text. A question that was left open has no row.",
)
def _extra_answers(study: SealedStudy) -> Rows:
    for read in reads.histories(study):
        for one in read.revisions:
            latest = int(one is read.revisions[-1])
            about = read.reader, read.modality, read.case["code"], one["number"], latest
            for question, given in one["extras"].items():
                by_side = given if isinstance(given, dict) else {None: given}
                yield from ((*about, question, *answer) for answer in by_side.items())


@sheet(
    "questions.csv",
    "The study's own questions, in each version of the protocol",
    protocol="The version of the protocol.",
    question="The question's name.",
    label="What readers were asked.",
    kind="choice, number or text.",
    per_breast="1 if it is asked for each breast, 0 if for the case.",
    required="1 if it needs an answer, otherwise 0.",
    choices="The answers to choose from, as JSON. Blank unless it is a choice.",
    minimum="The lowest number allowed, if there is one.",
    maximum="The highest number allowed, if there is one.",
)
def _questions(study: SealedStudy) -> Rows:
    for protocol in study.all("studies.protocol").values():
        for one in protocol["content"]["questions"]:
            yield (
                *(protocol["version"], one["name"], one["label"], one["kind"]),
                *(int(one["per_breast"]), int(one["required"])),
                json.dumps(one["choices"], ensure_ascii=False) if one["choices"] else None,
                *(one["minimum"], one["maximum"]),
            )


@sheet(
    "marks.csv",
    "The boxes that readers drew, for every revision",
    reader=READER,
    modality=MODALITY,
    case=CASE,
    revision=REVISION,
    side="The breast: L or R.",
    view="The image's view, such as CC or MLO.",
    **BOX,
    finding="mass, calcifications, distortion or asymmetry.",
    score="Suspicion of this finding, 0 to 100.",
    record=RECORD,
)
def _marks(study: SealedStudy) -> Rows:
    marks, revisions = study.all("studies.mark"), study.all("studies.revision")
    read_of = (
        {read.revisions[0]["read_id"]: read for read in reads.histories(study)} if marks else {}
    )
    for mark in marks.values():
        revision = revisions[mark["revision_id"]]
        read = read_of[revision["read_id"]]
        image = marked_image(mark, read.case)
        yield (
            *(read.reader, read.modality, read.case["code"], revision["number"]),
            *(image["side"], image["view"]),
            *map(mark.get, (*BOX, "finding", "suspicion", "record")),
        )


@sheet(
    "training.csv",
    "Each reader's answers to the training cases, which are never analysed",
    reader=READER,
    case=CASE,
    position=POSITION,
    truth=TRUTH,
    birads_screen=SCREENING,
    birads_forced=FORCED,
    score=SCORE,
    correct="1 if the reader recalled a cancer, or did not recall another case; otherwise 0.",
    submitted_at="When the server stored it, in UTC.",
    record=RECORD,
)
def _training(study: SealedStudy) -> Rows:
    facts = reads.case_facts(study)
    for read in reads.histories(study):
        if read.modality == TRAINING:
            one, truth = read.revisions[-1], facts[read.case["code"]]["truth"]
            yield (
                *(read.reader, read.case["code"], read.assignment["position"], truth),
                *map(one.get, ("screening", "forced", "suspicion")),
                *(int((one["screening"] == RECALL) == truth), one["submitted_at"], one["record"]),
            )


@sheet(
    "ai_scores.csv",
    "The result of the study's AI, then of each further model, for each case, failures included",
    case=CASE,
    scorer="The scorer's name on the site. results.json has its version and hash.",
    score="The case's score; higher is more suspicious. Blank if the AI failed.",
    threshold="The AI recalls at this score or above. Blank if none was set.",
    recall="1 if the score is at the threshold or above, otherwise 0. Blank without both.",
    left="The left breast's score, if the AI gives one.",
    right="The right breast's score, if the AI gives one.",
    marks="The regions that the AI marked, as JSON.",
    failure="Why the AI gave no score.",
    record=RECORD,
)
def _ai_scores(study: SealedStudy) -> Rows:
    for ai in all_models(study):
        for code, one in sorted(ai.scores.items()):
            yield (
                *(code, ai.name, one["score"], ai.threshold, ai.recall(one["score"])),
                *map(one["breasts"].get, "LR"),
                *(json.dumps(one["marks"]), one["failure"], one["record"]),
            )
