"""Seeded random histories of a whole study, each of which ends in an export and `verify`."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from cases.imaging.facts import Box
from cases.masking import mask_image
from cases.models import Outcome
from readerstudy.accounts.actions import set_active
from readerstudy.accounts.identity import Confirmation
from readerstudy.errors import NotAllowedError, RefusedError
from studies import admission, queue, roster, washout
from studies.actions import follow_up, reading, signing
from studies.actions.amending import amend_protocol, exclude_case
from studies.actions.correcting import adopt_corrections
from studies.actions.design import create_study, edit_draft
from studies.actions.drawing import draw_sample, draw_training
from studies.actions.opening import open_study
from studies.actions.readers import add_reader, invite_reader, withdraw_reader
from studies.form import Answers, Finding
from studies.models import Flag, Read, Revision
from studies.progress import open_queries, reader_grants, unsigned
from studies.sampling import CANCER, NORMAL, Design
from tests import cast
from tests.analysis.forging import verify
from tests.analysis.studies import exported, rows_of, zipped
from viewer import access, blind

QUESTION = {"name": "note", "label": "Note", "kind": "text", "required": False}
# How often each thing is tried.
WEIGHTS = (
    {"read": 40, "flag": 5, "amend": 5, "sign": 8, "reopen": 3, "wait": 6, "decide": 4}
    | {"ask": 2, "exclude": 4, "join": 2, "withdraw": 1, "take_back": 2, "deactivate": 1}
    | {"amend_protocol": 3, "correct": 2, "mask": 1, "lock_early": 1, "unblind": 1}
)


class History:
    """The people of one study. A reader keeps a tab open, with a case on its screen."""

    def __init__(self, collection, cora, design, blocks, seed):
        self.chance, self.cora, self.hours = random.Random(f"{design}{blocks}{seed}"), cora, 0
        self.tabs, self.answers = {}, {}
        cast.fill(collection, normal=7, cancer=7, files=True)
        study = self.study = create_study(name="Pilot", collection=collection, by=cora)
        self.by = {"study": study, "by": cora}
        edit_draft(design=design, blocks=blocks, scorer="Example detector", **self.by)
        strata = (replace(NORMAL, share=50), replace(CANCER, share=50))
        draw_sample(design=Design(strata, 6, reserve=100), seed=str(seed), **self.by)
        if self.chance.random() < 0.7:
            lessons = Design.for_training({"normal": 1, "cancer": 1})
            draw_training(design=lessons, seed="2", **self.by)
        for name in ("rita", "ravi"):
            add_reader(reader=cast.person(name), **self.by)
        open_study(**self.by)
        if study.is_aided:
            cast.release(study, cora)
        else:
            cast.score(study)

    def run(self, steps):
        for name in self.chance.choices(list(WEIGHTS), WEIGHTS.values(), k=steps):
            with cast.later(hours=self.hours):
                if name == "read":
                    self.read(self.pick(self.readers()))
                else:
                    with suppress(RefusedError, NotAllowedError):
                        getattr(self, name)(self.pick(self.readers()))

    def finish(self):
        """Whatever has happened, all can be read and the study locked, with no excuse."""
        for _ in range(3):
            self.hours += 40 * 24
            with cast.later(hours=self.hours):
                self.tidy()
                for one in self.readers():
                    while one.pk in self.tabs or queue.waiting(one).exists() or self.is_new(one):
                        self.read(one)
                self.tidy()
        with cast.later(hours=self.hours):
            for grant in reader_grants(self.study).filter(user__is_active=False):
                if self.chance.random() < 0.5:
                    withdraw_reader(reader=grant.user, reason="Gone", **self.by)
            gone = reader_grants(self.study).filter(user__is_active=False).exists()
            signing.lock_study(
                reason="Gone" * gone, confirmation=Confirmation(self.cora), **self.by
            )

    def pick(self, some):
        return self.chance.choice(list(some) or [None])

    def readers(self):
        active = reader_grants(self.study).filter(user__is_active=True).values("user")
        return self.study.enrolments.filter(reader__in=active).order_by("pk")

    def is_new(self, enrolment):
        return not admission.was_admitted(enrolment)

    def submission(self, assignment):
        image = assignment.case.exams[0]["images"][0]["sha256"]
        marks = [Finding(image, 1, 2, 30, 40, "mass", 70)] * self.chance.randint(0, 1)
        answers = self.chance.choice([(0, "4A"), (1, "1")])
        return reading.Submission(Answers(*answers, self.chance.randint(0, 100)), 9, marks)

    def show_next(self, enrolment, sitting):
        for offer in access.upcoming(enrolment)[:1]:
            due = enrolment.assignments.get(pk=offer.pk)
            self.tabs[enrolment.pk] = sitting, due

    def read(self, enrolment):
        """Sit down, or answer the case on the screen. Only its exclusion may void that."""
        if enrolment.pk not in self.tabs:
            self.show_next(enrolment, cast.sit(self.study, enrolment.reader))
            return
        sitting, due = self.tabs.pop(enrolment.pk)
        if self.study.cases.filter(pk=due.case_id, exclusion=None).exists():
            assert blind.case(enrolment, due.position)["label"] == due.label
            sent = {"position": due.position, "submission": self.submission(due)}
            revision = reading.submit_read(sitting=sitting, **sent, by=enrolment.reader)
            self.answers[due] = sent["submission"].answers.suspicion
            assert revision.protocol == sitting.protocol
            if sitting.protocol == self.study.protocol:
                self.show_next(enrolment, sitting)

    def flag(self, enrolment):
        if tab := self.tabs.pop(enrolment.pk, None):
            sitting, due = tab
            sent = {"position": due.position, "reason": "Blurred"}
            follow_up.flag_case(sitting=sitting, **sent, by=enrolment.reader)

    def amend(self, enrolment):
        if one := self.pick(queue.amendable(enrolment).order_by("pk")):
            revision = reading.amend_read(
                sitting=cast.sit(self.study, enrolment.reader),
                position=one.position,
                replaces=one.read.revisions.count(),
                submission=self.submission(one),
                reason="A slip",
                by=enrolment.reader,
            )
            self.answers[one] = revision.suspicion

    def sign(self, enrolment):
        if count := unsigned(enrolment).count():
            signed = {"confirmation": Confirmation(enrolment.reader), "by": enrolment.reader}
            signing.sign_reads(enrolment=enrolment, count=count, **signed)

    def reopen(self, enrolment):
        if one := self.pick(washout.reopenable(enrolment).order_by("pk")):
            reading.reopen_read(enrolment=enrolment, position=one.position, by=enrolment.reader)

    def wait(self, _):
        self.hours += self.chance.choice([2, 9 * 24, 29 * 24])

    def decide(self, _):
        for flag in Flag.objects.filter(decision=None).order_by("pk"):
            returned = self.chance.random() < 0.7
            follow_up.decide_flag(flag=flag, returned=returned, reason="Seen", by=self.cora)

    def ask(self, enrolment):
        if read := self.pick(Read.objects.filter(assignment__enrolment=enrolment).order_by("pk")):
            query = follow_up.raise_query(read=read, text="Sure?", by=self.cora)
            follow_up.answer_query(query=query, text="Yes", by=enrolment.reader)

    def exclude(self, _):
        cases = self.chance.choice([self.study.cases, roster.current_cases(self.study)])
        if case := self.pick(cases.order_by("code")):
            replaced = case.kind != "training" and self.chance.random() < 0.7
            exclude_case(case=case, reason="Faulty", replace=replaced, by=self.cora)

    def join(self, _):
        everyone = self.study.enrolments.order_by("pk")
        leaving = self.pick([None, self.pick(everyone).reader])
        name = f"reader{everyone.count()}"
        known = {"username": name, "name": name, "identity_check": "Known"}
        invite_reader(**known, replaces=leaving, reason="Ill", **self.by)

    def withdraw(self, enrolment):
        if self.readers().count() > 1:
            withdraw_reader(reader=enrolment.reader, reason="Busy", **self.by)

    def take_back(self, _):
        add_reader(reader=self.pick(self.study.enrolments.order_by("pk")).reader, **self.by)

    def deactivate(self, enrolment):
        if self.readers().count() > 1:
            set_active(user=enrolment.reader, active=False, reason="Left", by=cast.CONSOLE)

    def amend_protocol(self, _):
        changes = [
            {"instructions": f"Look {self.chance.randint(2, 99)} times"},
            {"questions": [] if self.study.questions else [QUESTION]},
            {"plan": self.study.plan | {"weighted": not self.study.plan["weighted"]}},
            {"washout_days": self.chance.choice([7, 35])},
        ]
        amend_protocol(reason="The board asked", **self.pick(changes), **self.by)

    def correct(self, _):
        exam = self.pick(self.study.cases.exclude(kind="training").order_by("code")).exam
        Outcome.objects.filter(exam=exam).update(value=self.pick(["benign", "cancer"]))
        adopt_corrections(reason="Registry", **self.by)

    def mask(self, _):
        image = self.pick(self.study.cases.order_by("code")).exam.images.earliest("pk")
        mask_image(image=image, regions=[Box(20, 20, 40, 40)], reason="A name", by=self.cora)

    def tidy(self):
        self.decide(None)
        for query in open_queries(self.study.pk):
            follow_up.close_query(query=query, text="Thanks", by=self.cora)
        for enrolment in self.readers():
            self.sign(enrolment)

    def lock_early(self, _):
        self.tidy()
        signed = {"reason": "A first look", "confirmation": Confirmation(self.cora), **self.by}
        signing.lock_study(**signed)
        signing.unlock_study(**signed)

    def unblind(self, _):
        signing.unblind_study(reason="Safety", confirmation=Confirmation(self.cora), **self.by)

    def check(self, path):
        """The archive passes, and analyses the reads and the truth that it should."""
        with cast.later(hours=self.hours):
            files = exported(self.study)
        passed, said = verify(zipped(files, path))
        assert passed, said
        cases = set(roster.current_cases(self.study).values_list("pk", flat=True))
        readers = set(reader_grants(self.study).values_list("user", flat=True))
        truths = dict(self.study.cases.values_list("pk", "exam__outcome__value"))
        expected = [
            (one.enrolment.code, one.arm.code, one.case.code, str(score), str(int(cancer)))
            for one, score in self.answers.items()
            if one.case_id in cases and one.enrolment.reader_id in readers
            for cancer in [truths[one.case_id] == "cancer"]
        ]
        rows = [row for row in rows_of(files["reads.csv"]) if row["reader"] != "AI"]
        columns = ("reader", "modality", "case", "score", "truth")
        assert sorted(tuple(map(row.get, columns)) for row in rows) == sorted(expected)
        assert len(rows_of(files["revisions.csv"])) == Revision.objects.count()


@pytest.mark.parametrize(
    ("design", "blocks", "seed"),
    [("standalone", 1, 0), ("sequential", 1, 0), ("crossover", 2, 0)],
)
def test_any_honest_history_keeps_its_reads_and_verifies(
    collection, cora, tmp_path, design, blocks, seed
):
    history = History(collection, cora, design, blocks, seed)
    history.run(120)
    history.finish()
    history.check(tmp_path / "archive.zip")
