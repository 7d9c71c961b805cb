"""An import and a scoring run that are kept going through the API, as a coordinator would."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from benchmarks.exams import Cohort
from benchmarks.processes import BenchmarkError
from benchmarks.readers import Browser, Json

IMPORT, SCORING = "import", "scoring run"
LOOK_SECONDS = 0.5
MAX_JOB_SECONDS = 600


class Jobs:
    def __init__(self, url: str, certificate: Path | None, token: str, exams: Cohort) -> None:
        self._browser, self._token, self._exams = Browser(url, certificate), token, exams
        self._numbers = count(1)
        self._enough = threading.Event()
        # By kind: how often a job was looked at, and how often it was then running.
        self._looks: Counter[str] = Counter()
        self._running: Counter[str] = Counter()
        self.finished: Counter[str] = Counter()
        # The first collection is the one that is scored.
        self._finish(IMPORT, self._import())
        for counter in (self._looks, self._running, self.finished):
            counter.clear()

    def share(self, kind: str) -> float:
        """How much of the time a job of this kind was running."""
        return self._running[kind] / max(1, self._looks[kind])

    @contextmanager
    def going(self) -> Iterator[None]:
        """Start each anew whenever it ends. On the way out, both are left to finish."""
        self._enough.clear()
        with closing(self._browser), ThreadPoolExecutor(2) as threads:
            starts = {IMPORT: self._import, SCORING: self._score}
            loops = [threads.submit(self._repeat, *each) for each in starts.items()]
            try:
                yield
            finally:
                self._enough.set()
            for loop in loops:
                loop.result()

    def _repeat(self, kind: str, start: Callable[[], Json]) -> None:
        while not self._enough.is_set():
            self._finish(kind, start())

    def _import(self) -> Json:
        """Into a new collection, where no file is known already."""
        slug = self._call("collections/", {"name": f"Import {next(self._numbers)}"})["slug"]
        imports = f"collections/{slug}/imports/"
        run = f"{imports}{self._call(imports, {})['id']}/"
        self._call(f"{run}sources/", {"folder": str(self._exams.folder)})
        return self._call(f"{run}start/", {})

    def _score(self) -> Json:
        return self._call("collections/import-1/runs/", {"scorer": "Example detector"})

    def _finish(self, kind: str, started: Json) -> None:
        job, deadline = started["job"], time.monotonic() + MAX_JOB_SECONDS
        while not job["finished_at"] and time.monotonic() < deadline:
            time.sleep(LOOK_SECONDS)
            job = self._call(f"jobs/{job['id']}/")
            if not self._enough.is_set():
                self._looks[kind] += 1
                self._running[kind] += job["state"] == "running"
        if job["state"] != "done":
            raise BenchmarkError(f"The {kind} is {job['state']}. {job['error']}")
        self.finished[kind] += 1

    def _call(self, path: str, fields: Json | None = None) -> Json:
        answer = self._browser.send(
            f"/api/v1/{path}",
            None if fields is None else json.dumps(fields),
            Authorization=f"Bearer {self._token}",
            Content_Type="application/json",
        )
        if answer.status >= 300:
            raise BenchmarkError(f"{path}: {answer.status} {answer.body[:300]!r}")
        parsed: Json = json.loads(answer.body or "{}")
        return parsed
