import random
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from readerstudy.audit.verify import verify_site
from readerstudy.errors import RefusedError
from studies import queue, roster, washout
from studies.actions.amending import amend_protocol, exclude_case
from studies.actions.follow_up import decide_flag, flag_case
from studies.actions.reading import (
    FinalReadError,
    OutOfOrderError,
    Submission,
    amend_read,
    reopen_read,
)
from studies.form import Answers
from studies.models import Flag, Revision
from studies.progress import owed, unsigned
from studies.sampling import CANCER, NON_CANCER, Design
from tests import cast
from tests.cast import later
from viewer import access


@pytest.fixture
def crossover(collection, cora, rita, ravi):
    cast.fill(collection, normal=12, cancer=6)
    sample = Design((NON_CANCER, CANCER), size=4)
    return cast.opened_study(collection, cora, [rita, ravi], design="crossover", sample=sample)


@pytest.fixture
def hers(crossover, rita):
    return crossover.enrolments.get(reader=rita)


def due(enrolment):
    return list(queue.waiting(enrolment).values_list("label", flat=True))


def amend(sitting, position, suspicion=77):
    replaces = Revision.objects.filter(
        read__assignment__enrolment=sitting.enrolment, read__assignment__position=position
    ).count()
    return amend_read(
        sitting=sitting,
        position=position,
        replaces=replaces,
        submission=Submission(Answers(0, "4A", suspicion), 3),
        reason="Slip",
        by=sitting.enrolment.reader,
    )


def test_the_second_round_opens_28_days_after_the_readers_own_signature(crossover, hers, ravi):
    signature = cast.read_all(crossover, hers.reader)
    assert queue.resumes_at(hers) == signature.signed_at + timedelta(days=28)
    with later(days=10):
        cast.read_all(crossover, ravi)
    with later(days=28, minutes=-1):
        assert due(hers) == []
        with pytest.raises(OutOfOrderError, match="not in your queue"):
            cast.submit(cast.sit(crossover, hers.reader), 5)
    with later(days=28):
        assert due(hers) == [f"Round 2, case {number}" for number in (1, 2, 3, 4)]
        assert due(crossover.enrolments.get(reader=ravi)) == []


def test_a_washout_does_not_run_while_the_first_round_is_unsigned(crossover, hers, rita):
    sitting = cast.sit(crossover, rita)
    for position in range(1, 5):
        cast.submit(sitting, position)
    with later(days=100):
        assert (due(hers), queue.resumes_at(hers)) == ([], None)
        amend(sitting, 2)


def test_a_signed_first_read_is_final_unless_it_is_reopened_in_time(crossover, hers, rita):
    cast.read_all(crossover, rita)
    sitting = cast.sit(crossover, rita)
    with pytest.raises(FinalReadError):
        amend(sitting, 1)
    with later(days=20):
        reopen_read(enrolment=hers, position=1, by=rita)
    with later(days=20, minutes=61), pytest.raises(FinalReadError):
        amend(sitting, 1)
    with later(days=28):
        assert len(due(hers)) == 3
        with pytest.raises(FinalReadError):
            reopen_read(enrolment=hers, position=2, by=rita)
        cast.read_all(crossover, rita)
    with later(days=48):
        assert due(hers) == []
    with later(days=48, minutes=61):
        assert queue.waiting(hers).get().follows.position == 1


def test_a_case_that_ends_its_washout_does_not_void_the_one_on_screen(crossover, hers, rita):
    cast.read_all(crossover, rita)
    with later(days=1):
        reopen_read(
            enrolment=hers, position=hers.assignments.get(position=5).follows.position, by=rita
        )
    with later(days=30):
        sitting = cast.sit(crossover, rita)
        assert due(hers)[0] == "Round 2, case 1"
        with pytest.raises(OutOfOrderError, match="in order"):
            cast.submit(sitting, 7)
        cast.submit(sitting, 6)


def test_a_replacement_has_a_washout_of_its_own_and_delays_no_other_case(crossover, hers, cora):
    cast.read_all(crossover, hers.reader)
    case = roster.current_cases(crossover).first()
    with later(days=27):
        spare = exclude_case(case=case, reason="Wrong woman", replace=True, by=cora).replacement
        assert due(hers) == ["Round 1, case 5"]
        cast.read_all(crossover, hers.reader)
    with later(days=28):
        assert len(due(hers)) == 3
        cast.read_all(crossover, hers.reader)
    with later(days=55):
        assert due(hers) == ["Round 2, case 5"]
    arms = [
        list(hers.assignments.filter(case=c).order_by("round").values("arm")) for c in (case, spare)
    ]
    assert arms[0] == arms[1]
    assert spare.truth.stratum == case.truth.stratum


def test_the_washout_can_be_amended_until_a_second_round_opens(crossover, hers, cora):
    cast.read_all(crossover, hers.reader)
    amend_protocol(study=crossover, washout_days=35, reason="Asked by the board", by=cora)
    with later(days=34):
        assert due(hers) == []
    with later(days=35), pytest.raises(RefusedError, match="has opened"):
        amend_protocol(study=crossover, washout_days=60, reason="Longer", by=cora)


@pytest.mark.parametrize("seed", range(6))
def test_whatever_happens_no_case_returns_within_28_days_of_being_in_reach(
    crossover, hers, rita, cora, seed
):
    """A random history, watched from outside: through what the viewer would hand out."""
    chance, days = random.Random(seed), 0
    last_seen = defaultdict(dict)

    def watch():
        now = timezone.now()
        reachable = [offer.pk for offer in access.reachable(hers, 1, 1000)]
        for one in hers.assignments.filter(pk__in=reachable):
            last_seen[one.case_id][bool(one.follows_id)] = now
            if one.follows_id and (first := last_seen[one.case_id].get(False)):
                assert now - first >= timedelta(days=28), one.label
            assert one.follows_id or True not in last_seen[one.case_id], one.label

    def act(what):
        first, flag = queue.waiting(hers).first(), Flag.objects.filter(decision=None).first()
        position = chance.randint(1, 10)
        if what == "read" and first:
            cast.submit(cast.sit(crossover, rita), first.position)
        elif what == "flag" and first:
            flag_case(
                sitting=cast.sit(crossover, rita), position=first.position, reason="?", by=rita
            )
        elif what == "decide" and flag:
            decide_flag(flag=flag, returned=chance.random() < 0.7, reason="Seen", by=cora)
        elif what == "sign" and unsigned(hers).exists():
            cast.sign(crossover, rita)
        elif what == "reopen":
            reopen_read(enrolment=hers, position=position, by=rita)
        elif what == "amend" and position <= 8:
            amend(cast.sit(crossover, rita), position, chance.randint(0, 100))
        elif what == "replace":
            case = chance.choice(roster.current_cases(crossover).order_by("pk"))
            exclude_case(case=case, reason="Faulty", replace=True, by=cora)

    ordinary = ["read", "read", "decide", "sign"]
    for step in range(200):
        with later(days=days), suppress(RefusedError):
            watch()
            odd = ["flag", "reopen", "reopen", "amend", "replace"] if step < 40 else []
            act(chance.choice([*ordinary, *ordinary, *odd]))
            watch()
        days += chance.choice([0, 0, 1, 3, 13])
        if step >= 40 and not owed(crossover, hers.assignments.all()).exists():
            break
    assert not owed(crossover, hers.assignments.all()).exists(), "the queue is stuck"
    assert washout.concealed(hers).exists()
    assert [problem for problem in verify_site() if "image" not in problem] == []
