"""Simulated readers, who send what the reading room sends, and a ledger of what they were told.

They share their cores with the site, so they decode nothing and use the standard library alone.
"""

import json
import multiprocessing
import os
import random
import re
import secrets
import ssl
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import django
import numpy as np
from django.utils.module_loading import import_string

from benchmarks.exams import Cohort, write_cohort
from benchmarks.processes import BenchmarkError

# As in static/viewer/server.js, static/renderer/image-store.js and static/site/presence.js.
PATIENCE_SECONDS = 15
PAUSES_SECONDS = (0.3, 1, 2, 4)
BACKGROUND_LOADS = 2
PRESENCE_SECONDS = 60

DISPLAY = {"width": 4096, "height": 2560, "pixel_ratio": 1, "browser": "none: simulated"}
# The other cases share these women's images, under addresses of their own.
IMPORTED_WOMEN = 8

Json = dict[str, Any]
# A reader's token, and a position in their queue.
Place = tuple[str, int]


class Account(NamedTuple):
    username: str
    password: str
    token: str


def on_site(env: Mapping[str, str], function: str, *arguments: object) -> Any:
    """Call a function, named by its dotted path, in a new process on the site's database."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_call, dict(env), function, arguments).result()


def _call(env: dict[str, str], function: str, arguments: tuple[object, ...]) -> Any:
    os.environ.clear()
    os.environ.update(env, DJANGO_SETTINGS_MODULE="readerstudy.settings")
    django.setup()
    with redirect_stdout(sys.stderr):
        return import_string(function)(*arguments)


def write_exams(folder: Path, women: int, rows: int = 160, seed: int = 1) -> Cohort:
    """Simulated four-view exams to import: noise in half an ellipse. `women` is at most `rows`."""
    down, across = np.ogrid[-1 : 1 : rows * 1j, 0 : 1 : rows * 4 // 5 * 1j]  # type: ignore[misc]
    inside, chance = down**2 + (across / 0.7) ** 2 < 0.8, np.random.default_rng(seed)
    views = {}
    for side, step in (("R", -1), ("L", 1)):
        for view in ("CC", "MLO"):
            tissue = chance.integers(1500, 2500, inside.shape) * inside
            views[side, view] = tissue.astype(np.uint16)[:, ::step]
    return write_cohort(folder, views, women=women, priors=0)


def fill(env: Mapping[str, str], readers: int, cases: int, name: str = "Load") -> list[Account]:
    """Give a migrated site a collection and an open study of this name, with admitted readers."""
    password = secrets.token_urlsafe()
    with tempfile.TemporaryDirectory() as scratch:
        exams = write_exams(Path(scratch, "exams"), min(cases, IMPORTED_WOMEN))
        arguments = name, exams.folder, exams.table, readers, cases, password
        tokens = on_site(env, "benchmarks.readers_site.fill", *arguments)
    return [Account(username, password, token) for username, token in tokens.items()]


@dataclass
class Ledger:
    """Shared by any number of readers. `sent` has the answers, whether acknowledged or not."""

    sent: dict[Place, tuple[int, str, int, float]] = field(default_factory=dict)
    acknowledged: list[Place] = field(default_factory=list)
    # Each request that failed, even if a retry made up for it.
    errors: list[str] = field(default_factory=list)

    def faults(self, env: Mapping[str, str]) -> list[str]:
        """Where the site's database differs. Ask while none of the ledger's readers reads."""
        tokens = sorted({token for token, _ in self.sent})
        return self.differences(on_site(env, "benchmarks.readers_site.stored", tokens))

    def differences(self, revisions: Iterable[Json]) -> list[str]:
        stored: dict[Place, list[Json]] = defaultdict(list)
        for revision in revisions:
            stored[revision["token"], revision["position"]].append(revision)
        found, seen = [], set()
        for place in self.acknowledged:
            if place not in stored:
                found.append(("lost", place))
            elif place in seen:
                found.append(("asked for again after it was acknowledged", place))
            seen.add(place)
        for place, (first, *more) in stored.items():
            if more or first["events"] > 1:
                found.append(("doubled", place))
            elif not first["events"]:
                found.append(("not in the audit trail", place))
            elif first["answers"] != self.sent.get(place):
                found.append(("not what was sent", place))
        return [f"Read {position} of {token}: {fault}" for fault, (token, position) in found]


class RefusalError(BenchmarkError):
    """The site said no, so the room would stop."""


class Answer(NamedTuple):
    status: int
    content_type: str
    body: bytes


class Browser:
    """Cookies, and a kept connection for each thread."""

    def __init__(self, url: str, certificate: Path | None) -> None:
        self._url, self._address = url, urlsplit(url)
        self._tls = ssl.create_default_context(cafile=certificate) if certificate else None
        self._connections: dict[int, HTTPConnection] = {}
        self.cookies: dict[str, str] = {}

    def send(self, path: str, body: str | None = None, **headers: str) -> Answer:
        """A GET, or with a body a POST. Underscores in a header's name stand for hyphens."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers["Cookie"] = "; ".join(map("=".join, list(self.cookies.items())))
        if body is not None:
            headers |= {"Origin": self._url, "X-CSRFToken": self.cookies.get("csrftoken", "")}
        connection = self._connection()
        if connection.sock:
            # A browser silently replaces a connection that was closed while it lay idle.
            with suppress(ConnectionError, ssl.SSLEOFError):
                return self._exchange(connection, path, body, headers)
        return self._exchange(connection, path, body, headers)

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def _connection(self) -> HTTPConnection:
        thread, host = threading.get_ident(), self._address.netloc
        if thread not in self._connections:
            self._connections[thread] = (
                HTTPSConnection(host, timeout=PATIENCE_SECONDS, context=self._tls)
                if self._address.scheme == "https"
                else HTTPConnection(host, timeout=PATIENCE_SECONDS)
            )
        return self._connections[thread]

    def _exchange(
        self, connection: HTTPConnection, path: str, body: str | None, headers: dict[str, str]
    ) -> Answer:
        try:
            method = "GET" if body is None else "POST"
            connection.request(method, path, None if body is None else body.encode(), headers)
            response = connection.getresponse()
            content = response.read()
        except BaseException:
            connection.close()
            raise
        for cookie in response.headers.get_all("Set-Cookie", []):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
        return Answer(response.status, response.headers.get_content_type(), content)


class Reader:
    """One person in the room: `enter()`, `read()` for as long as `cases` has any, `close()`.

    Like the room, it repeats a request until the site answers, but for `persistence` seconds only.
    """

    def __init__(
        self,
        url: str,
        certificate: Path | None,
        account: Account,
        ledger: Ledger,
        persistence: float = 120,
    ) -> None:
        self.account, self._ledger, self._persistence = account, ledger, persistence
        self._browser = Browser(url, certificate)
        self._loaders = ThreadPoolExecutor(BACKGROUND_LOADS)
        self._loads: dict[str, Future[None]] = {}
        self._chance = random.Random(account.token)
        self._urls: dict[str, str] = {}
        self._sitting = 0
        self._presence_due = 0.0
        # The due one first.
        self.cases: list[Json] = []
        self.image_seconds: list[float] = []

    def enter(self) -> None:
        """Sign in if need be, load the room's page and begin a sitting. Again, it is a reload."""
        if "sessionid" not in self._browser.cookies:
            self._sign_in()
        page = self._insist(f"/read/{self.account.token}/", "text/html")
        found = re.search(rb'<script id="setup"[^>]*>(.*?)</script>', page.body, re.DOTALL)
        if found is None:
            raise RefusalError(f"{self.account.username} is not let into the room.")
        setup = json.loads(found[1])
        self._urls = setup["urls"]
        self._show(setup["cases"])
        display = {**DISPLAY, "pattern_attested": True}
        self._sitting = self._ask(self._urls["sittings"], display)["number"]
        # People do not all begin in the same second.
        self._presence_due = time.monotonic() + self._chance.uniform(0, PRESENCE_SECONDS)

    def read(self) -> float:
        """Answer the due case once its images are here. Returns the seconds of the submit."""
        case = self.cases[0]
        for image in case["current"]["images"]:
            self._loads[image["url"]].result()
        suspicion, seconds = self._chance.randint(0, 100), self._chance.randint(1, 10**5) / 1000
        screening, forced = (0, "4B") if suspicion > 50 else (1, "1")
        place = self.account.token, case["position"]
        answers = self._ledger.sent.setdefault(place, (screening, forced, suspicion, seconds))
        body: Json = dict(
            zip(("screening", "forced", "suspicion", "seconds"), answers, strict=True)
        )
        displayed = [image["id"] for image in case["current"]["images"]]
        body |= {"sitting": self._sitting, "displayed": displayed, "marks": [], "extras": {}}
        began = time.perf_counter()
        stored = self._ask(f"{case['url']}read/", body)
        took = time.perf_counter() - began
        self._ledger.acknowledged.append(place)
        self._show(stored["queue"]["cases"])
        return took

    def stay_present(self) -> None:
        """Call it now and then: it asks as often as the room does."""
        if time.monotonic() >= self._presence_due:
            self._presence_due = time.monotonic() + PRESENCE_SECONDS
            self._insist(self._urls["presence"], "application/json")

    def wait_for_images(self) -> None:
        for load in self._loads.values():
            load.result()

    def close(self) -> None:
        self._persistence = 0
        self._loaders.shutdown(cancel_futures=True)
        self._browser.close()

    def _sign_in(self) -> None:
        self._insist("/sign-in/", "text/html")
        form = urlencode({"username": self.account.username, "password": self.account.password})
        kind = "application/x-www-form-urlencoded"
        self._insist("/sign-in/", "text/html", lambda _: {"body": form, "Content_Type": kind})

    def _show(self, cases: list[Json]) -> None:
        """Fetch what is new: the current exams of all, and the due case's priors."""
        self.cases = cases
        exams = [case["current"] for case in cases] + (cases[0]["priors"] if cases else [])
        self._loads = {
            url: self._loads.get(url) or self._loaders.submit(self._load, url)
            for url in (image["url"] for exam in exams for image in exam["images"])
        }

    def _load(self, url: str) -> None:
        began = time.perf_counter()
        self._insist(url, "application/octet-stream", lambda _: {"X_Background": "1"})
        self.image_seconds.append(time.perf_counter() - began)

    def _ask(self, url: str, body: Json) -> Json:
        sent = {"body": json.dumps(body), "Content_Type": "application/json"}

        def request(attempt: int) -> dict[str, str]:
            return sent | {"X_Background": "1"} if attempt else sent

        answer: Json = json.loads(self._insist(url, "application/json", request).body)
        return answer

    def _insist(
        self, url: str, expected: str, request: Callable[[int], dict[str, str]] = lambda _: {}
    ) -> Answer:
        """A proxy's own page says nothing of the read, so only the site itself can refuse."""
        deadline = time.monotonic() + self._persistence
        for attempt in count():
            try:
                answer = self._browser.send(url, **request(attempt))
            except (OSError, HTTPException) as error:
                self._ledger.errors.append(trouble := f"{url}: {error!r}")
            else:
                if answer.status < 400 and answer.content_type == expected:
                    return answer
                self._ledger.errors.append(
                    trouble := f"{url}: {answer.status} {answer.body[:200]!r}"
                )
                final = 400 <= answer.status < 500 and answer.status not in (408, 429)
                if final and answer.content_type == "application/json":
                    raise RefusalError(trouble)
            if time.monotonic() > deadline or not self._persistence:
                break
            time.sleep(PAUSES_SECONDS[min(attempt, len(PAUSES_SECONDS) - 1)])
        raise BenchmarkError(f"No answer in time. The last try: {trouble}")
