"""Reminders, against a real SMTP server on loopback."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from readerstudy import mail
from readerstudy.accounts.actions import set_active
from readerstudy.accounts.invitations import accept_invitation, invite
from readerstudy.accounts.models import User
from readerstudy.audit.verify import verify_site
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.actions import resume_job
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job
from studies.actions.amending import amend_protocol
from studies.actions.follow_up import answer_query, flag_case, raise_query
from studies.actions.readers import add_reader, invite_reader, withdraw_reader
from studies.actions.reminding import queue_due_reminders, remind_reader, set_remind_days
from studies.models import Read, Reminder
from studies.reminders import TOPICS
from tests import cast
from tests.sites import ROOT, Site, wait_for

DASHBOARD = "/studies/pilot/dashboard/"


@pytest.fixture(autouse=True)
def _no_broker(monkeypatch):
    monkeypatch.setattr("readerstudy.jobs.delivery.send", lambda job: None)


def reader(username):
    _, token = invite(
        username=username,
        name=username.capitalize(),
        email=f"{username}@example.org",
        identity_check="known",
        by=cast.CONSOLE,
    )
    return accept_invitation(token=token, password=cast.PASSWORD)


@pytest.fixture
def rita(db):
    return reader("rita")


@pytest.fixture
def ravi(db):
    return reader("ravi")


@pytest.fixture
def mailed(smtp):
    def mailed(**span):
        """What a check at that time sends: each reader's topics."""
        smtp.messages.clear()
        with cast.later(**span):
            for job in queue_due_reminders():
                run_job(job.pk)
        return {
            message["To"].split("@")[0]: [
                topic for topic, line in TOPICS.items() if line in message.get_content()
            ]
            for message in smtp.messages
        }

    return mailed


def test_an_idle_reader_is_reminded_once_in_each_period(study, rita, mailed):
    with cast.later(days=3):
        cast.submit(cast.sit(study, rita), 1)
    assert mailed(days=6) == {}
    assert mailed(days=7) == {"ravi": ["cases"]}
    assert mailed(days=10) == {"rita": ["unsigned", "cases"]}
    assert mailed(days=13) == {}
    assert mailed(days=15) == {"ravi": ["cases"]}
    assert Reminder.objects.count() == 3
    assert list(verify_site()) == []


def test_a_mail_holds_the_title_what_is_waiting_and_the_address(study, rita, cora, smtp, mailed):
    cast.read_all(study, rita)
    query = raise_query(read=Read.objects.first(), text="Is this a mass?", by=cora)
    assert mailed() == {"rita": ["query"]}
    (message,) = smtp.messages
    assert message["Subject"] == "Reminder: Pilot"
    assert message.get_content().splitlines() == [
        "In the study “Pilot”:",
        "",
        "- The study team has a question for you.",
        "",
        "Sign in at http://127.0.0.1:8000/",
    ]
    answer_query(query=query, text="No", by=rita)
    assert "rita" not in mailed(days=30)


def test_an_agreement_is_asked_only_of_those_with_cases_left(study, rita, cora, mailed):
    cast.read_all(study, rita)
    amend_protocol(study=study, instructions="New", reason="Clearer", by=cora)
    assert mailed() == {"ravi": ["agreement"]}


def test_a_reader_is_left_alone_in_washout_and_told_of_its_end(collection, cora, rita, mailed):
    cast.fill(collection, normal=2, cancer=2)
    study = cast.opened_study(collection, cora, [rita], design="crossover", washout_days=10)
    set_remind_days(study=study, days=30, by=cora)
    cast.read_all(study, rita)
    with pytest.raises(RefusedError, match="nothing that Rita can do"):
        remind_reader(enrolment=study.enrolments.get(), by=cora)
    assert mailed(days=9) == {}
    assert mailed(days=10) == {"rita": ["washout"]}


def test_nobody_is_reminded_who_can_do_nothing(study, cora, ada, rita, ravi, sam, mailed):
    parked, junior, gone = reader("parked"), reader("junior"), reader("gone")
    for each in (parked, junior, gone, sam):
        add_reader(study=study, reader=each, by=cora)
    cast.agree(study, junior, years=1)
    amend_protocol(study=study, min_years=5, reason="Sponsor", by=cora)
    sitting = cast.sit(study, parked)
    for position in range(1, 7):
        flag_case(sitting=sitting, position=position, reason="Blurred", by=parked)
    invited = {"username": "new", "name": "New", "email": "new@example.org"}
    invite_reader(study=study, **invited, identity_check="known", by=cora)
    withdraw_reader(study=study, reader=rita, reason="Left", by=cora)
    set_active(user=gone, active=False, reason="Left", by=ada)
    assert mailed(days=30) == {"ravi": ["agreement"]}


def test_a_lock_stops_even_a_queued_reminder(study, cora, smtp, mailed):
    job = remind_reader(enrolment=study.enrolments.first(), by=cora)
    cast.lock(study, cora, "Early")
    events = study.scope.events.count()
    cast.finish(job)
    assert not smtp.messages
    assert mailed(days=30) == {}
    assert study.scope.events.count() == events


def test_a_bad_address_stops_nobody_else_and_is_shown(study, cora, smtp, mailed):
    smtp.refused.add("rita@example.org")
    assert mailed(days=7) == {"ravi": ["cases"]}
    assert "refused the recipient" in cast.client_of(cora).get(DASHBOARD).text
    smtp.refused.clear()
    failed = Job.objects.get(state="failed")
    assert mailed(days=7, hours=1) == {}
    assert mailed(days=8, hours=1) == {"rita": ["cases"]}
    resume_job(job=failed, by=cora)
    cast.finish(failed)
    assert len(smtp.messages) == 1


def test_a_worker_that_dies_after_sending_does_not_send_again(study, cora, smtp, monkeypatch):
    job, send = remind_reader(enrolment=study.enrolments.first(), by=cora), mail.send

    def send_and_die(**message):
        send(**message)
        raise SystemExit

    monkeypatch.setattr(mail, "send", send_and_die)
    with pytest.raises(SystemExit):
        run_job(job.pk)
    Job.objects.filter(pk=job.pk).update(state="queued")
    cast.finish(job)
    assert len(smtp.messages) == 1


@pytest.mark.django_db(transaction=True)
def test_several_workers_at_once_send_one_mail_each(study, smtp):
    together = threading.Barrier(4)

    def work(_):
        together.wait()
        try:
            for job in queue_due_reminders():
                run_job(job.pk)
        finally:
            connection.close()

    with cast.later(days=7), ThreadPoolExecutor(4) as workers:
        list(workers.map(work, range(4)))
    assert sorted(smtp.recipients) == ["ravi@example.org", "rita@example.org"]
    assert Job.objects.filter(kind="reminder").count() == 2


def test_remind_now_sends_one_mail_a_day(study, cora, rita, smtp):
    client, address = cast.client_of(cora), f"/studies/pilot/readers/{rita.pk}/remind/"
    assert address in client.get(DASHBOARD).text
    client.post(address)
    assert "last 24 hours" in client.post(address).text
    cast.finish(Job.objects.get(kind="reminder"))
    assert "last 24 hours" in client.post(address).text
    assert address not in client.get(DASHBOARD).text
    with cast.later(hours=25):
        cast.finish(remind_reader(enrolment=study.enrolments.get(reader=rita), by=cora))
    assert smtp.recipients == ["rita@example.org"] * 2


def test_the_period_is_an_audited_setting_and_zero_is_never(study, cora, rita, mailed):
    cast.client_of(cora).post("/studies/pilot/reminders/", {"days": 0})
    assert study.scope.events.get(action="reminders set").changes() == [("remind_days", "7", "0")]
    assert mailed(days=99) == {}
    with pytest.raises(RefusedError, match="0 to 90"):
        set_remind_days(study=study, days=91, by=cora)
    with pytest.raises(NotAllowedError):
        set_remind_days(study=study, days=1, by=rita)


def test_without_a_mail_server_the_page_says_so(study, cora):
    assert "no mail server" in cast.client_of(cora).get(DASHBOARD).text
    with cast.later(days=30):
        assert queue_due_reminders() == []
    with pytest.raises(RefusedError, match="sends no mail"):
        remind_reader(enrolment=study.enrolments.first(), by=cora)


def test_without_an_address_the_page_says_so(study, cora, rita, smtp):
    User.objects.filter(pk=rita.pk).update(email="")
    assert cast.client_of(cora).get(DASHBOARD).text.count("No e-mail address") == 1
    with pytest.raises(RefusedError, match="no e-mail address"):
        remind_reader(enrolment=study.enrolments.get(reader=rita), by=cora)


IDLE_READER = """
import django
django.setup()
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.models import Job
from tests import cast
from tests.studies.test_reminders import reader

with run_by_caller(), cast.later(days=-8):
    cora = cast.person("cora", "coordinator")
    collection = cast.create_collection(name="Screening", by=cora)
    cast.fill(collection, normal=1, cancer=1)
    cast.opened_study(collection, cora, [reader("rita")])
    Job.objects.update(state="done")
"""


def test_a_real_workers_sweep_sends_the_reminder(tmp_path, smtp):
    with Site(tmp_path / "site", **smtp.environment) as site:
        assert site.run("setup").returncode == 0
        environment = site.env | {"DJANGO_SETTINGS_MODULE": "readerstudy.settings"}
        subprocess.run([sys.executable, "-c", IDLE_READER], env=environment, cwd=ROOT, check=True)
        site.start()
        (message,) = wait_for(lambda: smtp.to("rita@example.org"), 120)
    assert TOPICS["cases"] in message.get_content()
    assert site.url in message.get_content()
