"""Qualifications, the agreement and the AI's release gate a reader's queue."""

import pytest

from readerstudy.audit.verify import verify_site
from readerstudy.errors import NotAllowedError, RefusedError
from scoring.contract import CaseFailure
from studies import queue
from studies.actions.ai import attach_run, release_ai, score_study
from studies.actions.amending import amend_protocol, exclude_case
from studies.actions.design import edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.opening import open_study
from studies.actions.profiles import record_profile
from studies.actions.readers import add_reader
from studies.actions.reading import NotAdmittedError, OutOfOrderError, start_sitting
from studies.actions.signing import sign_agreement
from studies.progress import study_progress, total_owed
from studies.sampling import Design
from tests import cast
from tests.tampering import unprotected

STATED = {"board_certified": True, "mqsa": True, "fellowship": False, "years": 9}
DENSITY = {"name": "density", "label": "Density", "kind": "choice", "choices": list("ABCD")}


@pytest.fixture
def opened(draft, cora, rita):
    def opened(**settings):
        cast.fill(draft.collection, normal=2, cancer=1)
        edit_draft(study=draft, **settings, by=cora)
        draw_sample(study=draft, design=Design.everyone(), seed="1", by=cora)
        add_reader(study=draft, reader=rita, by=cora)
        open_study(study=draft, by=cora)
        return draft.enrolments.get()

    return opened


def assert_gated(enrolment, words):
    with pytest.raises(NotAdmittedError, match=words):
        start_sitting(enrolment=enrolment, display=cast.DISPLAY, by=enrolment.reader)


def test_no_case_is_given_before_qualifications_and_signature_policy_are_signed(opened, rita):
    hers = opened()
    assert not queue.waiting(hers).exists()
    assert_gated(hers, "sign your agreement")
    with pytest.raises(RefusedError, match="qualifications first"):
        sign_agreement(enrolment=hers, version=1, confirmation=cast.confirmed(rita), by=rita)
    signature = cast.agree(hers.study, rita)
    covered = (hers.study.protocol, hers.study.profiles.get())
    assert signature.covers == {row.key: row.digest() for row in covered}
    assert "as binding as my handwritten" in covered[0].content["signature_policy"]
    assert queue.waiting(hers).count() == 3


def test_a_reader_who_lacks_a_qualification_cannot_mend_that_themselves(opened, rita, cora):
    hers = opened(required=["fellowship"], min_years=10)
    study, site = hers.study, hers.study.sites.get()
    with pytest.raises(RefusedError, match="fellowship; At least 10 years"):
        cast.agree(study, rita)
    assert_gated(hers, "your record lacks")
    better = {**STATED, "fellowship": True, "years": 10, "study": study, "site": site}
    with pytest.raises(RefusedError, match="coordinator can correct"):
        record_profile(reader=rita, **better, by=rita)
    with pytest.raises(RefusedError, match="reason"):
        record_profile(reader=rita, **better, by=cora)
    record_profile(reader=rita, **better, reason="Diploma seen", by=cora)
    assert cast.submit(cast.sit(study, rita), 1)


def test_nobody_states_or_agrees_for_another_reader(study, rita, ravi, ada, cora):
    hers = study.enrolments.get(reader=rita)
    for other in (ravi, ada):
        with pytest.raises(NotAllowedError):
            record_profile(study=study, reader=rita, site=study.sites.get(), **STATED, by=other)
    for other in (ravi, ada, cora):
        with pytest.raises(NotAllowedError):
            sign_agreement(enrolment=hers, version=1, confirmation=cast.confirmed(other), by=other)


def test_an_amendment_needs_a_new_agreement_and_loses_no_read_in_progress(study, rita, cora):
    sitting = cast.sit(study, rita)
    amend_protocol(study=study, questions=[DENSITY], reason="The board asked", by=cora)
    assert cast.submit(sitting, 1).protocol.version == 1
    assert_gated(sitting.enrolment, "current instructions")
    with pytest.raises(OutOfOrderError):
        cast.submit(sitting, 2)
    with pytest.raises(RefusedError, match="changed after this page"):
        sign_agreement(
            enrolment=sitting.enrolment, version=1, confirmation=cast.confirmed(rita), by=rita
        )
    again = cast.sit(study, rita)
    with pytest.raises(OutOfOrderError):
        cast.submit(sitting, 2)
    with pytest.raises(RefusedError, match="“Density” needs an answer"):
        cast.submit(again, 2)
    revision = cast.submit(again, 2, (1, "1", 5, {"density": "C"}))
    assert (revision.protocol.version, revision.extras) == (2, {"density": "C"})
    assert [p.reason for p in study.protocols.order_by("version")] == ["", "The board asked"]


@pytest.mark.parametrize("agreed", [False, True])
def test_after_an_amendment_a_tab_that_was_signed_elsewhere_takes_just_one_more_read(
    study, rita, cora, agreed
):
    old_tab = cast.sit(study, rita)
    cast.submit(old_tab, 1)
    amend_protocol(study=study, questions=[DENSITY], reason="The board asked", by=cora)
    cast.sign(study, rita)
    if agreed:
        cast.sit(study, rita)
    revision = cast.submit(old_tab, 2)
    assert (revision.protocol.version, revision.sitting.protocol.version) == (1, 1)
    with pytest.raises(OutOfOrderError, match="was amended"):
        cast.submit(old_tab, 3)


def test_an_amendment_changes_neither_the_design_nor_what_a_question_meant(study, cora):
    with pytest.raises(RefusedError, match="cannot change design, priors"):
        amend_protocol(study=study, design="sequential", priors=0, reason="Why not", by=cora)
    amend_protocol(study=study, questions=[DENSITY], reason="New", by=cora)
    amend_protocol(study=study, questions=[], reason="Dropped", by=cora)
    with pytest.raises(RefusedError, match="another name"):
        amend_protocol(study=study, questions=[DENSITY | {"choices": "AB"}], reason="x", by=cora)
    assert study.protocol.version == 3


def test_a_setting_that_was_changed_behind_the_protocol_is_found(study):
    with unprotected():
        type(study).objects.update(design="sequential")
    assert any("setting design" in problem for problem in verify_site())


def test_an_aided_study_waits_for_its_ai_which_then_cannot_change(opened, rita, cora):
    hers = opened(design="sequential", scorer="Example detector", threshold=0.5)
    study = hers.study
    cast.agree(study, rita)
    assert not queue.waiting(hers).exists()
    assert_gated(hers, "being prepared")
    with pytest.raises(RefusedError, match="not finished"):
        release_ai(study=study, by=cora)
    with pytest.raises(RefusedError, match="failed on every case"):
        cast.release(study, cora, lambda case: CaseFailure(case.id, "No licence"))
    score_study(study=study, scorer="Example detector", threshold=0.4, by=cora)
    assert cast.release(study, cora).threshold == 0.4
    assert queue.waiting(hers).count() == 3
    with pytest.raises(RefusedError, match="can no longer change"):
        attach_run(study=study, run=None, by=cora)
    with pytest.raises(RefusedError, match="can no longer change"):
        score_study(study=study, scorer="Example detector", by=cora)


def test_an_excluded_case_leaves_the_queues_and_keeps_its_reads(study, rita, cora):
    sitting = cast.sit(study, rita)
    read = cast.submit(sitting, 1).read
    on_screen = sitting.enrolment.assignments.get(position=2).case
    for case in (read.assignment.case, on_screen):
        exclude_case(case=case, reason="Consent withdrawn", replace=False, by=cora)
    with pytest.raises(OutOfOrderError, match="not in your queue"):
        cast.submit(sitting, 2)
    assert (total_owed(study_progress(study)), read.revisions.count()) == (8, 1)
    assert not queue.reviewable(sitting.enrolment).exists()
    with pytest.raises(RefusedError, match="no reserve case left"):
        exclude_case(
            case=queue.waiting(sitting.enrolment)[0].case, reason="x", replace=True, by=cora
        )
