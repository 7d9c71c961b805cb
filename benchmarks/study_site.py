"""One site of the study benchmark, and what is timed on it."""

from functools import partial

from django.db import connection
from django.test import Client
from django.urls import reverse

from analysis.actions import start_analysis
from benchmarks import shelves, simulation
from benchmarks.admission import admit
from benchmarks.apart import timed
from benchmarks.processes import BenchmarkError
from cases.actions import approve_contexts, create_collection
from readerstudy.accounts.actors import SYSTEM
from readerstudy.accounts.invitations import accept_invitation, invite
from readerstudy.accounts.models import Role, User
from readerstudy.audit import trail
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.runner import run_job
from studies.actions.ai import release_ai
from studies.actions.design import create_study, edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.readers import add_reader
from studies.sampling import CANCER, NON_CANCER, Design

PASSWORD = "quiet lantern orchard"
# In the library: enough for a sample with a quarter of cancers.
EXAMS_PER_CASE = 20


def _person(username: str, *roles: Role) -> User:
    _, token = invite(username=username, name=username, identity_check="-", roles=roles, by=SYSTEM)
    return accept_invitation(token=token, password=PASSWORD)


def _client(user: User) -> Client:
    client = Client(SERVER_NAME="127.0.0.1")
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def _download(client: Client, url: str) -> None:
    if client.get(url).status_code != 200:
        raise BenchmarkError(f"{url} cannot be fetched.")


class StudySite:
    def __init__(self, readers: int, cases: int, design: str) -> None:
        self.user = by = _person("cora", Role.COORDINATOR)
        collection = create_collection(name="Simulated", synthetic=True, by=by)
        shelves.fill(collection, EXAMS_PER_CASE * cases)
        self.study = study = create_study(name="Simulated", collection=collection, by=by)
        edit_draft(study=study, design=design, scorer="Example detector", threshold=0.5, by=by)
        enriched = Design((NON_CANCER, CANCER), cases)
        sample = draw_sample(study=study, design=enriched, seed="1", by=by)
        texts = dict(sample.unapproved_contexts().values_list("pk", "context"))
        approve_contexts(collection=collection, texts=texts, by=by)
        for number in range(readers):
            add_reader(study=study, reader=_person(f"reader{number}"), by=by)
        self._request(_client(by), self._url("protocol"), "Open the study")

    def _url(self, page: str) -> str:
        return reverse(f"studies:{page}", args=[self.study.scope.slug])

    def _request(self, client: Client, url: str, shows: str, post: object = None) -> None:
        with run_by_caller():
            response = client.post(url, post, follow=True) if post else client.get(url)
        if response.status_code != 200 or shows not in response.text:
            raise BenchmarkError(f"{url} does not show {shows!r}.")

    def open(self) -> tuple[float, int]:
        seen = {"seen": trail.head(self.study.scope)[0]}
        return timed(partial(self._request, _client(self.user), self._url("open"), "Lock", seen))

    def read(self) -> None:
        """All but the last reader's last cases, so that the pages meet a study in progress."""
        study = self.study
        study.refresh_from_db()
        simulation.score(study)
        if study.is_aided:
            release_ai(study=study, by=self.user)
        enrolments = [admit(enrolment) for enrolment in study.enrolments.order_by("pk")]
        self._last = enrolments[-1]
        # An aided case costs more queries than an unaided one, so at every size one is due.
        backwards = self._last.assignments.order_by("-position").values_list(
            "arm__aided", flat=True
        )
        left = list(backwards).index(study.is_aided) + 1
        for number in study.rounds.order_by("number").values_list("number", flat=True):
            if number > 1:
                simulation.wait(days=study.washout_days + 1)
            is_last = not study.rounds.filter(number__gt=number).exists()
            for enrolment in enrolments:
                simulation.read(enrolment, leave=left * (is_last and enrolment == self._last))
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("VACUUM ANALYZE")  # as it soon would by itself
        team, reader = _client(self.user), _client(self._last.reader)
        events, token = reverse("audit:trail", args=[study.scope_id]), [self._last.token]
        self._visits = {
            "Studies": (team, reverse("studies:home"), "Simulated"),
            "Checklist": (team, self._url("study"), "Lock"),
            "Dashboard": (team, self._url("dashboard"), "reader1"),
            "Readers": (team, self._url("readers"), "reader1"),
            "Cases": (team, self._url("cases"), "C0001"),
            "Flags and queries": (team, self._url("follow_up"), "Queries"),
            "Trail": (team, events, "reads signed"),
            "Trail, search for a case": (team, f"{events}?text=C0123", "C0123"),
            "Trail, search by action": (team, f"{events}?action=reads+signed", "reads signed"),
            "A reader's queue": (reader, reverse("viewer:queue", args=token), "heading"),
            "A reader's reads": (reader, reverse("viewer:reads", args=token), "Amend"),
        }

    def pages(self) -> list[str]:
        return list(self._visits)

    def load(self, page: str) -> tuple[float, int]:
        return timed(partial(self._request, *self._visits[page]))

    def lock(self) -> tuple[float, int]:
        simulation.read(self._last)
        signed = {"username": self.user.username, "password": PASSWORD}
        return timed(
            partial(self._request, _client(self.user), self._url("lock"), "Unlock", signed)
        )

    def results(self) -> dict[str, tuple[float, int]]:
        """Each file is fetched for the first time, and so drawn."""
        client, slug = _client(self.user), self.study.scope.slug
        with run_by_caller():
            job = start_analysis(study=self.study, by=self.user)
        steps = {"Analysis job": timed(partial(run_job, job.pk))}
        page = reverse("analysis:results", args=[slug])
        steps["Results page"] = timed(partial(self._request, client, page, "Primary result"))
        for step, name in {"ROC figure": "roc.svg", "PDF report": "report.pdf"}.items():
            url = f"{page}{self.study.analyses.get().pk}/{name}"
            steps[step] = timed(partial(_download, client, url))
        return steps
