"""For each route, an address on the simulated site and someone who may use it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.db.models import Model
from django.test import Client
from django.urls import reverse

from analysis.models import TableAnalysis
from benchmarks.processes import BenchmarkError
from cases.models import Collection, Exam, Link
from readerstudy.accounts.models import User
from readerstudy.jobs.delivery import run_by_caller
from studies.models import Enrolment, Flag, Query, Study
from studies.queue import waiting
from tests import cast
from tests.routes import routes
from viewer import preview

PARAMETERS = dict(routes())
ON_THE_DRAFT = {
    *(f"studies:{name}" for name in ("sample", "preview", "design", "reading_setup", "plan")),
    *(f"studies:{name}" for name in ("requirements", "open", "training", "remove_training")),
    *("studies:context", "studies:review_again", "api:study_contexts", "api:reopen_contexts"),
    *(f"api:{name}" for name in ("settings", "sample", "foresee", "open", "training_set")),
    "api:remove_training",
}
# These are of the first import or results, which are large. The others are of the last, a draft.
LARGE = {"import", "import_files", "import_sources", "imported", "imported_lists", "result_lines"}
_NUMBER = 987654321


class Addresses:
    """Of the simulation with this name, whose things are each looked up when they are needed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.user = User.objects.get(username=f"{name}-lead")
        self.draft_slug = f"{name}-draft"

    @property
    def collection(self) -> Collection:
        return Collection.objects.get(scope__slug=self.name)

    @property
    def study(self) -> Study:
        return Study.objects.get(scope__slug=self.name)

    @cached_property
    def enrolment(self) -> Enrolment:
        """Of the reader who is not quite done."""
        return self.study.enrolments.latest("pk")

    @property
    def exam(self) -> Exam:
        """One that came in through an import, and so has images of its own."""
        return Exam.objects.filter(patient__collection=self.collection).latest("pk")

    @property
    def query(self) -> Query:
        return Query.objects.filter(read__assignment__enrolment=self.enrolment).latest("pk")

    def newest_user(self) -> int:
        return User.objects.latest("pk").pk

    def client(self, route: str) -> Client:
        is_readers = route.startswith("viewer:") and "preview_study" not in route
        user = self.enrolment.reader if is_readers else self.user
        client: Client = cast.client_of(
            user, SERVER_NAME="127.0.0.1", raise_request_exception=False
        )
        return client

    def url(self, route: str, **given: object) -> str:
        """`given` stands in for the usual parameters: each a value, or a function for one."""
        url = reverse(route, kwargs=dict.fromkeys(PARAMETERS[route], _NUMBER))
        for name in PARAMETERS[route]:
            before, _, after = url.partition(str(_NUMBER))
            value = given[name] if name in given else self._value(route, name, before)
            url = f"{before}{value() if callable(value) else value}{after}"
        return url

    def _value(self, route: str, parameter: str, before: str) -> object:
        in_library = "/collections/" in before
        match parameter:
            case "slug":
                return self.draft_slug if route in ON_THE_DRAFT else self.name
            case "pk":
                return self._named(before.split("/")[-2], route).pk
            case "code":
                return self.exam.code if in_library else self.query.read.assignment.case.code
            case "sha256":
                return self.exam.images.earliest("pk").sha256
            case "link":
                return self.collection.imports.latest("pk").links.get(kind=Link.Kind.TABLE).pk
            case "token":
                return self.enrolment.token
            case "position" if route in ("viewer:amend", "viewer:amendments"):
                return self.query.read.assignment.position
            case "position":
                return waiting(self.enrolment)[0].position
            case "key":
                return preview._key(self.study.cases.earliest("code"))
            case "kind":
                return "small" if route.endswith(":thumbnail") else "svg"
        return {"figure": "roc", "plot": "roc", "index": 0, "number": 1}[parameter]

    def _named(self, word: str, route: str) -> Model:
        """An id is of the kind that the word before it names."""
        end = "pk" if route.partition(":")[2] in LARGE else "-pk"
        finders: dict[str, Callable[[], Model]] = {
            "people readers": lambda: self.enrolment.reader,
            "teams trail": lambda: self.study.scope,
            "roles": lambda: self.study.scope.grants.get(role="monitor"),
            "tokens": lambda: self.user.tokens.latest("pk"),
            "jobs": lambda: self.collection.trainings.latest("pk").job,
            "images": lambda: self.exam.images.earliest("pk"),
            "imports": lambda: self.collection.imports.order_by(end)[0],
            "imported": lambda: self.collection.result_imports.order_by(end)[0],
            "cohorts": lambda: self.collection.cohorts.earliest("pk"),
            "points": lambda: self.collection.operating_points.earliest("pk"),
            "clinic comparisons": lambda: self.collection.comparisons.earliest("pk"),
            "trainings": lambda: self.collection.trainings.latest("pk"),
            "runs": lambda: self.collection.scope.scoring_runs.earliest("pk"),
            "ai": lambda: self.study.scope.scoring_runs.latest("pk"),
            "flags": lambda: Flag.objects.filter(sitting__enrolment=self.enrolment).latest("pk"),
            "reads": lambda: self.query.read,
            "queries": lambda: self.query,
            "results analyses": lambda: self.study.analyses.latest("pk"),
            "explorations": lambda: self.study.explorations.latest("pk"),
            "exports": lambda: self.study.exports.latest("pk"),
            "tables": lambda: TableAnalysis.objects.latest("pk").table,
            "table-analyses": lambda: TableAnalysis.objects.latest("pk"),
        }
        return next(find for words, find in finders.items() if word in words.split())()


def send(client: Client, url: str, body: Any = None, method: str = "") -> Any:
    """A GET, or with a body a POST: of a file as its name and bytes, of JSON, or of a form."""
    options: dict[str, Any] = {}
    if isinstance(body, tuple):
        name, body = body
        options = {"content_type": "application/octet-stream", "headers": {"X-File-Name": name}}
    elif body is not None and url.startswith("/api/v1/") and "file" not in body:
        options = {"content_type": "application/json"}
    with run_by_caller():
        response = getattr(client, method or ("get" if body is None else "post"))(
            url, body, **options
        )
    if response.streaming:
        for _ in response:
            pass
    return response


def require(response: Any, url: str, *statuses: int) -> None:
    if response.status_code not in statuses:
        said = "" if response.streaming else " ".join(response.text.split("<main")[-1].split())
        raise BenchmarkError(f"{url} answered {response.status_code}: {said[:600]}")
