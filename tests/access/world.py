"""A site with a person in each role, and something real and a valid form for each address."""

import time
from copy import deepcopy
from functools import cache

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import reverse

from analysis.actions import start_exploration, start_export
from analysis.findings.exploring import Options
from analysis.table_analysis import Options as TableOptions
from analysis.upload.actions import upload_table
from cases.actions import create_collection
from cases.importing.actions import add_table, open_import
from cases.models import Outcome
from cases.truth.actions import make_cohort
from cases.truth.cohorts import CohortDesign
from readerstudy.accounts import vouching
from readerstudy.accounts.grants import grant_role
from readerstudy.accounts.invitations import invite
from readerstudy.audit import trail
from readerstudy.audit.models import Event
from readerstudy.jobs.actions import cancel_job
from scoring.imported import actions as imported
from studies import protocol
from studies.actions.ai import score_study
from studies.actions.design import create_study
from studies.actions.drawing import draw_sample
from studies.actions.follow_up import flag_case, raise_query
from studies.actions.readers import add_reader, withdraw_reader
from studies.actions.signing import unblind_study
from studies.sampling import Design
from tests import cast, clinic
from tests.analysis.uploads import simulated_csv
from tests.routes import routes
from tests.scoring.ensemble import trainings
from tests.viewer.conftest import read
from viewer import preview

ON_A_DRAFT = ("sample", "design", "reading_setup", "requirements", "plan", "open", "training")
IN_LIBRARY = {
    f"api:{name}"
    for name in (
        *("exam", "correct_outcome", "check_exam", "thumbnail"),
        *("correct_image", "exclude_image", "mask_image"),
    )
}
# What the forms of most addresses take.
FORM = {
    "reason": "Because",
    "text": "Words",
    "name": "Fresh",
    "identity_check": "In person",
    "password": cast.PASSWORD,
    "current": cast.PASSWORD,
    "role": "monitor",
    "returned": "return",
    "replace": "no",
    "site": "Main site",
    "years": 30,
    "days": 3,
    "count": 1,
    "query": 1,
    "scorer": "Example detector",
    "threshold": 0.2,
    "basis": "A manual",
    "method": "jackknife",
    "primary": "pauc",
    "design": "sequential",
    "blocks": 2,
    "arms": "standalone",
    "washout_days": 28,
    "priors": 1,
    "min_megapixels": 3,
    "min_years": 1,
    "fast_seconds": 9,
    "question-TOTAL_FORMS": 0,
    "question-INITIAL_FORMS": 0,
    "scheme": "all",
    "seed": "2",
    "reserve": 0,
    "known": "RSNA",
}


class World:
    def __init__(self, collection, cora):
        names = {"S": "sam", "L": "lena", "C": "carl", "Z": "zoe", "I": "ines", "M": "moe"}
        names |= {"R": "rita", "O": "ravi", "W": "walt"}
        self.people = people = {role: cast.person(name) for role, name in names.items()}
        people |= {"A": cast.person("ada", "administrator"), "N": cast.person("nia", "coordinator")}
        people["B"], rita = cora, people["R"]
        self.spare = cast.person("spare")
        cast.fill(collection, normal=3, cancer=2, files=True)
        readers = [people[role] for role in "ROW"]
        self.study = study = cast.opened_study(collection, cora, readers)
        # Its readers may not meet the same women in an aided study.
        others = create_collection(name="Other women", by=cora)
        cast.fill(others, normal=3, cancer=2, files=True)
        self.crossover = cast.opened_study(others, cora, readers, "Twice", design="crossover")
        self.draft = create_study(name="Draft", collection=collection, by=cora)
        draw_sample(study=self.draft, design=Design.everyone(), seed="1", by=cora)
        add_reader(study=self.draft, reader=rita, by=cora)
        other = create_study(name="Other", collection=collection, by=cora)
        grant_role(user=people["Z"], role="coordinator", scope=other.scope, by=cora)
        grant_role(user=people["L"], role="coordinator", scope=collection.scope, by=cora)
        for one in (study, self.crossover, self.draft):
            for letter, role in {"C": "coordinator", "I": "investigator", "M": "monitor"}.items():
                grant_role(user=people[letter], role=role, scope=one.scope, by=cora)
        for one in (study, self.crossover):
            cast.read_all(one, people["W"])
            withdraw_reader(study=one, reader=people["W"], reason="Left", by=cora)
        cast.read_all(self.crossover, rita)
        self._follow_up(study, rita, cora)
        self._fill_library(collection, cora)
        reads = SimpleUploadedFile("reads.csv", simulated_csv())
        self.upload = upload_table(file=reads, options=TableOptions(), by=cora)
        cast.finish(self.upload.job)
        ravi = people["O"]
        vouching.name_colleagues(usernames=["moe"], confirmation=cast.confirmed(ravi), by=ravi)
        _, self.invitation = invite(username="new", name="N", identity_check="-", by=people["A"])
        self.token, _ = cast.token_of(people["M"])
        self.address, self.form = cache(self._address), cache(self._form)
        self.clients = {"X": Client()} | {r: cast.client_of(user) for r, user in people.items()}
        for role in people:
            # Or each visit would note its time in the session, only to have that undone.
            session = self.clients[role].session
            session["active_at"] = time.time() + 86400
            session.save()
        self.settle()

    def settle(self):
        """Events up to now are the world's own, and no visit's."""
        self.last_event = Event.objects.latest("pk").pk

    def _follow_up(self, study, rita, cora):
        """Rita's case 1 is flagged, 2 is signed and queried, 3 is unsigned, and 4 is due."""
        sitting = cast.sit(study, rita)
        self.flag = flag_case(sitting=sitting, position=1, reason="Blurred", by=rita)
        self.query = raise_query(read=cast.submit(sitting, 2).read, text="Sure?", by=cora)
        cast.sign(study, rita)
        cast.submit(sitting, 3)
        unblind_study(study=study, reason="A look", confirmation=cast.confirmed(cora), by=cora)
        self.export = cast.finish(start_export(study=study, by=self.people["A"])).export
        self.exploration = start_exploration(study=study, options=Options({}), by=cora)
        cast.finish(self.exploration.job)
        self.job = score_study(study=study, scorer="Example detector", by=cora)
        cancel_job(job=self.job, by=cora)
        score_study(study=study, scorer="Example detector", by=cora)
        cast.score(study)

    def _fill_library(self, collection, cora):
        self.run = open_import(collection=collection, by=cora)
        add_table(run=self.run, name="t.csv", data=b"patient,outcome\n1,cancer", by=cora)
        self.results = imported.open_results(collection=collection, by=cora)
        imported.add_upload(batch=self.results, name="v.csv", size=1, pieces=[b"x"], by=cora)
        self.training = trainings.on_record(collection, cora)
        self.point, self.comparison = clinic.smallest_comparison(collection, cora)
        self.cohort = make_cohort(
            collection=collection, name="All", design=CohortDesign(), seed="1", by=cora
        )
        # So that there is a correction to adopt, and the draft can still open.
        self.exam = self.flag.assignment.case.exam
        self.exam.attributes.create(name="density", value="C")
        assert Outcome.objects.filter(exam__patient__collection=collection).count() == 5

    def _address(self, name, withdrawn, study):
        namespace, short = name.split(":")
        if study is None:
            on_draft = namespace == "studies" and short in ON_A_DRAFT
            study = self.draft if on_draft else self.crossover if short == "reopen" else self.study
        in_library, image = (
            namespace == "cases" or name in IN_LIBRARY,
            self.exam.images.earliest("pk"),
        )
        enrolment = study.enrolments.filter(reader=self.people["W" if withdrawn else "R"]).first()
        first = self.study.cases.earliest("code")
        values = {
            "slug": "screening" if in_library else study.scope.slug,
            "code": self.exam.code if in_library else first.code,
            "sha256": image.sha256,
            "link": self.run.links.get().pk,
            "kind": "small" if in_library else "svg",
            "figure": "roc",
            "token": self.invitation if short == "accept" else enrolment and enrolment.token,
            "position": 4 if short in ("read", "flag") else 2,
            "key": preview._key(first),
            "index": 0,
            "plot": "roc",
            "number": 1,
            "pk": 987654321,
        }
        parameters = dict(routes())[name]
        address = reverse(name, kwargs={parameter: values[parameter] for parameter in parameters})
        address = address.replace(f"/collections/{study.scope.slug}/", "/collections/screening/")
        # An id is of the kind that the word before it names.
        before, marker, after = address.partition("/987654321/")
        return f"{before}/{self._pk(before.split('/')[-1])}/{after}" if marker else address

    def _pk(self, kind):
        study = self.study
        return {
            "people": self.people["O"],
            "readers": self.people["O"],
            "teams": study.scope,
            "trail": study.scope,
            "roles": study.scope.grants.get(role="monitor"),
            "jobs": self.job,
            "tokens": self.token,
            "images": self.exam.images.earliest("pk"),
            "imports": self.run,
            "cohorts": self.cohort,
            "points": self.point,
            "clinic": self.comparison,
            "comparisons": self.comparison,
            "imported": self.results,
            "trainings": self.training,
            "ai": study.ai.run,
            "runs": study.ai.run,
            "flags": self.flag,
            "reads": self.query.read,
            "queries": self.query,
            "results": study.analyses.earliest("pk"),
            "analyses": study.analyses.earliest("pk"),
            "explorations": self.exploration,
            "exports": self.export,
            "tables": self.upload.table,
            "table-analyses": self.upload,
        }[kind].pk

    def _form(self, name, role):
        short = name.split(":")[1]
        by_reader = {
            "sittings": cast.DISPLAY,
            "read": read(),
            "flag": {"sitting": 1, "reason": "Cut off"},
            "amendments": read(replaces=1, reason="Slip"),
        }
        if name.startswith("viewer:") and short in by_reader:
            return {"data": by_reader[short], "content_type": "application/json"}
        if name == "api:explorations":
            return {"data": {}, "content_type": "application/json"}
        study = self.study if short == "amend" else self.draft
        seen = trail.head(study.scope)[0] if short == "open" else protocol.fingerprint(study)
        username = self.people[role].username if role != "X" and "invite" not in short else "fresh"
        people = dict.fromkeys(("user", "reader", "successor"), self.spare.pk)
        more = {"username": username, "seen": seen, "collection": study.collection_id}
        return {"data": FORM | people | more}

    def visit(self, role, method, name, study=None):
        """The answer, and the events that it left. Nothing of it is kept."""
        client, last = self.clients[role], self.last_event
        address, cookies = self.address(name, role == "W", study), deepcopy(client.cookies)
        with transaction.atomic():
            if method == "GET":
                response = client.get(address)
            else:
                response = client.post(address, **self.form(name, role))
            events = list(Event.objects.filter(pk__gt=last).values_list("scope", "action"))
            transaction.set_rollback(True)
        client.cookies = cookies
        return response, events
