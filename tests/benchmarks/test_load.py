"""The load benchmark's readers, and that its checks can fail."""

import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from benchmarks import pacing, readers_site
from benchmarks.readers import Account, Ledger, Reader, RefusalError
from readerstudy.audit import trail
from studies.actions.readers import withdraw_reader
from tests import cast
from tests.viewer import conftest as viewer

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_ledger_tells_of_each_read_that_is_lost_doubled_or_changed(
    live_server, collection, cora, rita
):
    cast.fill(collection, normal=6, cancer=2, files=True)
    study = cast.opened_study(collection, cora, [rita])
    by_hand, ledger = viewer.Reader(study, rita), Ledger()
    enrolment = by_hand.enrolment
    token = enrolment.token

    def faults():
        found = ledger.differences(readers_site.stored([token]))
        return sorted(fault.replace(f" of {token}", "") for fault in found)

    account = Account(rita.username, cast.PASSWORD, token)
    with closing(Reader(live_server.url, None, account, ledger)) as reader:
        reader.enter()
        for _ in range(4):
            reader.read()
        reader.wait_for_images()
        assert (len(ledger.acknowledged), ledger.errors, faults()) == (4, [], [])
        assert len(reader.image_seconds) == 8 * 4

        assert by_hand.amend(1).status_code == 200
        subject = enrolment.assignments.get(position=2).subject
        trail.record(study.scope, "read submitted", by=rita, subject=subject)
        ledger.sent[token, 3] = (1, "2", 0, 0)
        ledger.acknowledged += [(token, 4), (token, 5)]
        assert faults() == [
            "Read 1: doubled",
            "Read 2: doubled",
            "Read 3: not what was sent",
            "Read 4: asked for again after it was acknowledged",
            "Read 5: lost",
        ]

        withdraw_reader(study=study, reader=rita, reason="Left", by=cora)
        with pytest.raises(RefusalError):
            reader.read()
        assert len(ledger.errors) == 1


def test_a_slow_answer_counts_against_every_submit_that_it_delays(monkeypatch):
    clock = SimpleNamespace(now=0.0, process_time=time.process_time)
    clock.perf_counter = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(pacing, "time", clock)
    takes = iter([1, 12, 1, 1, 1, 21, 1])
    reader = SimpleNamespace(
        cases=[{}],
        image_seconds=[],
        read=lambda: clock.sleep(next(takes)),
        stay_present=lambda: None,
        wait_for_images=lambda: None,
    )
    stretch = pacing.keep_pace([reader], 5, 7, dict)
    assert stretch.waits == pytest.approx([1, 12, 8, 4, 1, 21, float("inf")])
    assert stretch.percentile(95) == float("inf")
