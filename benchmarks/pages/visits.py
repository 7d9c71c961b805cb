"""Times every route of the URL configuration on a built site, which it leaves as it was."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from django.db import transaction
from django.urls import resolve
from django.utils.module_loading import autodiscover_modules

from benchmarks.pages import shelves
from benchmarks.pages.addresses import PARAMETERS, Addresses, require, send
from benchmarks.pages.figures import Figure, Figures
from benchmarks.pages.goals import UNTIMED
from benchmarks.pages.meter import measure
from benchmarks.pages.writes import Write, writes
from benchmarks.processes import BenchmarkError
from cases.tasks import count_all
from readerstudy.audit import trail
from readerstudy.jobs import kinds
from scoring.training.exams import women_by_outcome

# No more rounds once those that count have taken so many seconds.
ENOUGH = 1
# These answer a form with a page, where the others redirect.
ANSWERING = {"cases:search", "accounts:renew", "studies:renew_link"}


class Look(NamedTuple):
    route: str
    what: str = ""
    query: str = ""
    # Words that the right answer has.
    shows: str = ""
    before: Callable[[], object] = lambda: None


def _special_looks(at: Addresses) -> list[Look]:
    """Those with a query. One with no `what` takes the place of its route's plain GET."""
    few, enrolment, code = f"of {shelves.RARE}<", at.enrolment, at.query.read.assignment.case.code
    last = at.collection.patients.count()
    importing = partial(trail.record, at.collection.scope, "files imported", by=at.user)
    power = f"source=study&study={at.name}&readers=6&cases=500&effect=0.05"
    sample = "size=8&seed=1&split=&scheme=three&normal=50&benign_biopsy=25&cancer=25"
    return [
        Look("cases:exams", "far down", f"after={last}"),
        Look("cases:exams", "three filters", "outcome=normal&split=test&attribute=density:+B"),
        Look("cases:exams", "a filter that few fit", "views=missing", few),
        Look("cases:exams", "during an import", before=importing),
        Look("cases:collection", "during an import", before=importing),
        Look("cases:contact_sheet", "a filter that few fit", "review=guessed", few),
        Look("studies:preview", "", sample),
        Look("audit:trail", "search for a case", f"text={code}", code),
        Look("audit:trail", "search by action", "action=reads+signed", "reads signed"),
        Look("api:find_reads", "", f"reader={enrolment.code}&case={code}"),
        *(Look(f"{app}:{page}", "", power) for app in ("analysis", "api") for page in POWER),
    ]


POWER = "power", "power_curve"


class Visitor:
    def __init__(self, at: Addresses, figures: Figures, only: str, rounds: int) -> None:
        self.at, self.figures, self.only, self.rounds = at, figures, re.compile(only), rounds
        self.writes = writes(at)
        self.failures: list[str] = []

    def visit_all(self) -> None:
        # What a request counts is undone with it, and a command may have changed the collection.
        count_all(self.at.collection)
        women_by_outcome.recount(self.at.collection)
        special = _special_looks(self.at)
        plain = PARAMETERS.keys() - {look.route for look in special if not look.what}
        for look in (*(Look(route) for route in PARAMETERS if route in plain), *special):
            step = f"GET {look.route}{look.what and f', {look.what}'}"
            self._take(step, look.route, partial(self._look, look))
        for write in self.writes:
            step = f"{write.method.upper()} {write.route}"
            self._take(step, write.route, partial(self._write, write))
        if not self.only.pattern:
            self.failures += [f"{step} is not timed, for no reason." for step in self._forgotten()]
        if self.failures:
            raise BenchmarkError("\n".join(self.failures))

    def _take(self, step: str, route: str, once: Callable[[], Figure | None]) -> None:
        if step in UNTIMED or route in UNTIMED or not self.only.search(step):
            return
        taken: list[Figure] = []
        try:
            while len(taken) <= self.rounds and sum(one.cpu for one in taken[1:]) < ENOUGH:
                with _undone():
                    if (figure := once()) is None:
                        return
                taken.append(figure)
        except BenchmarkError as error:
            self.failures.append(f"{step}: {error}")
        else:
            # The first round compiles templates and fills caches.
            warm = sorted(taken[1:] or taken, key=lambda one: one.cpu)
            self.figures.add(step, warm[(len(warm) - 1) // 2])

    def _look(self, look: Look) -> Figure | None:
        """None if the route takes no GET."""
        client, url = self.at.client(look.route), f"{self.at.url(look.route)}?{look.query}"
        look.before()
        figure, response = _timed(partial(send, client, url))
        if response.status_code == 405:
            return None
        require(response, url, 200)
        if look.shows and look.shows not in response.text:
            raise BenchmarkError(f"{url} does not show {look.shows!r}.")
        return figure

    def _write(self, write: Write) -> Figure:
        for route in write.after:
            self._write(next(one for one in self.writes if one.route == route))
        client, url = self.at.client(write.route), self.at.url(write.route, **write.given)
        figure, response = _timed(partial(send, client, url, write.body or {}, write.method))
        # A form that is sent back as a page was refused.
        is_page = response.get("Content-Type", "").startswith("text/html")
        done = (302, 204) if is_page and write.route not in ANSWERING else (200, 201, 202, 204, 302)
        require(response, url, *done)
        return figure

    def _forgotten(self) -> Iterator[str]:
        """Each route, each method of an endpoint, and each kind of job."""
        known = {step.partition(",")[0] for step in self.figures} | UNTIMED.keys()
        for route in PARAMETERS.keys() - known:
            steps = {f"{method} {route}" for method in ("GET", "POST", "DELETE")}
            if view := getattr(resolve(self.at.url(route)).func, "cls", None):
                yield from {s for s in steps if hasattr(view, s.split()[0].lower())} - known
            elif not steps & known:
                yield route
        autodiscover_modules("tasks")
        yield from {f"job {kind}" for kind in kinds._kinds} - known


def _timed(request: Callable[[], Any]) -> tuple[Figure, Any]:
    answers = []
    return measure(lambda: answers.append(request())), answers[0]


@contextmanager
def _undone() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
