"""Those who use the site during a trial, over HTTP alone."""

import json
import ssl
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from itertools import count
from typing import Any

from benchmarks.faults.exams import Exams
from benchmarks.processes import BenchmarkError
from benchmarks.readers import Account, Ledger, Place, Reader
from benchmarks.stack import Deployment

# For anything that should happen. It is generous, because it ends the run.
PATIENCE_SECONDS = 600


class Readers:
    """They read as fast as they can, but only when asked, so that the cores go to the jobs."""

    def __init__(self, site: Deployment, accounts: Sequence[Account]) -> None:
        self.ledger = Ledger()
        self.enough = threading.Event()
        self._all = [
            Reader(site.url, site.certificate, account, self.ledger, PATIENCE_SECONDS)
            for account in accounts
        ]
        self._threads = ThreadPoolExecutor(len(accounts))
        self._busy: list[Future[None]] = [self._threads.submit(one.enter) for one in self._all]

    def read(self, most: int) -> None:
        """Each begins on so many cases, and stops early once it is `enough`."""
        self.wait()
        self.enough.clear()
        self._busy = [self._threads.submit(self._read, one, most) for one in self._all]

    @property
    def are_done(self) -> bool:
        return all(one.done() for one in self._busy)

    def wait(self) -> None:
        for one in self._busy:
            one.result()

    def in_flight(self) -> set[Place]:
        """Sent, and not yet acknowledged."""
        return set(self.ledger.sent.copy()).difference(self.ledger.acknowledged)

    def close(self) -> None:
        self.enough.set()
        for one in self._all:
            one.close()
        self._threads.shutdown()

    def _read(self, reader: Reader, most: int) -> None:
        for _ in range(most):
            if not self.enough.is_set():
                reader.read()


class Coordinator:
    """Uploads and imports the same exams into one new collection after another, and scores them."""

    def __init__(self, site: Deployment, token: str, exams: Exams) -> None:
        self._url, self._token, self._exams = site.url, token, exams
        tls = ssl.create_default_context(cafile=site.certificate)
        self._client = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        )
        self._numbers = count(1)
        # Each job whose start the site acknowledged.
        self.started: list[int] = []

    def open_import(self) -> str:
        slug = self._call("collections/", name=f"Import {next(self._numbers)}")["slug"]
        imports = f"collections/{slug}/imports/"
        return f"{imports}{self._call(imports)['id']}/"

    def upload(self, run: str) -> tuple[int, str]:
        """One try."""
        return self._post(f"{run}files/", self._exams.archive.read_bytes(), "exams.zip")

    def start_import(self, run: str = "") -> int:
        run = run or self.open_import()
        self._insist(f"{run}files/", self._exams.archive.read_bytes(), "exams.zip")
        self._insist(f"{run}tables/", self._exams.table.read_bytes(), "exams.csv")
        return self._note(self._call(f"{run}start/"))

    def start_scoring(self, scorer: str) -> int:
        """On the first import's collection."""
        return self._note(self._call("collections/import-1/runs/", scorer=scorer))

    def page(self, path: str, cookie: str) -> tuple[int, str]:
        """As a browser asks for it."""
        return self._send(path, None, {"Accept": "text/html", "Cookie": cookie})

    def _note(self, answer: Any) -> int:
        self.started.append(answer["job"]["id"])
        return self.started[-1]

    def _call(self, path: str, **fields: str) -> Any:
        return self._insist(path, json.dumps(fields).encode())

    def _insist(self, path: str, data: bytes, file: str = "") -> Any:
        """Waits for a site that is starting."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (answer := self._post(path, data, file))[0] in (0, 502, 503):
            if time.monotonic() > deadline:
                break
            time.sleep(0.3)
        if not 200 <= answer[0] < 300:
            raise BenchmarkError(f"{path}: {answer}")
        return json.loads(answer[1])

    def _post(self, path: str, data: bytes, file: str) -> tuple[int, str]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        if file:
            headers |= {"Content-Type": "application/octet-stream", "X-File-Name": file}
        return self._send(f"/api/v1/{path}", data, headers)

    def _send(self, path: str, data: bytes | None, headers: dict[str, str]) -> tuple[int, str]:
        """The status is 0 without an answer."""
        request = urllib.request.Request(self._url + path, data, headers)
        with suppress(OSError, HTTPException):
            try:
                answer = self._client.open(request, timeout=PATIENCE_SECONDS)
            except urllib.error.HTTPError as refusal:
                answer = refusal
            with answer:
                return answer.status, answer.read().decode()
        return 0, ""
