"""What must hold at the end. Each check yields its faults. Django must be set up."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from django.db.models import QuerySet

from benchmarks.faults.scorer import score_of
from cases import store
from cases.imaging.stored import load_stored
from cases.models import Image, Import, Link
from readerstudy.errors import RefusedError
from readerstudy.jobs.models import Job
from scoring.models import ScoringRun


def job_faults(acknowledged: Iterable[int]) -> Iterator[str]:
    for pk in set(acknowledged).difference(Job.objects.values_list("pk", flat=True)):
        yield f"Job {pk} was acknowledged, and is lost."
    for job in Job.objects.exclude(state=Job.State.DONE):
        yield f"Job {job.pk} ({job.kind}) is {job.state}. {job.error or job.outage}"


def import_faults(imports: QuerySet[Import], pixels: Mapping[str, str]) -> Iterator[str]:
    """Each has a collection to itself, with every file once, and its very pixels."""
    for run in imports:
        images = Image.objects.filter(exam__patient__collection=run.collection)
        stored = {pk: _pixels_of(sha256) for pk, sha256 in images.values_list("pk", "sha256")}
        if Counter(stored.values()) != Counter(pixels.values()):
            yield f"Import {run.pk}: the {len(stored)} images are not the {len(pixels)} files."
        lines = run.links.filter(kind=Link.Kind.FILE).values_list("name", "fate", "image")
        told = Counter((Path(name).name, fate, stored.get(image)) for name, fate, image in lines)
        if told != Counter((name, Link.Fate.IMPORTED, one) for name, one in pixels.items()):
            yield f"Import {run.pk}: its report does not have each file once, as imported."
        outcomes = Counter(images.values_list("exam", "exam__outcome__value"))
        if any((outcome, views) != ("normal", 4) for (_, outcome), views in outcomes.items()):
            yield f"Import {run.pk}: an exam lacks a view or its outcome."


def score_faults(pixels: Mapping[str, str]) -> Iterator[str]:
    """The right scores come from the source files, and not from what the site stored."""
    for run in ScoringRun.objects.order_by("pk"):
        lines = Link.objects.filter(run__collection=run.collection, kind=Link.Kind.FILE)
        digests = defaultdict(list)
        for name, case in lines.values_list("name", "image__exam__code"):
            digests[case].append(pixels[Path(name).name])
        right: Counter[tuple[str, float | None]] = Counter(
            (case, score_of(own)) for case, own in digests.items()
        )
        scores = Counter(run.scores.values_list("case", "score"))
        if scores != right:
            missed, wrong = (right - scores).total(), (scores - right).total()
            yield f"Run {run.pk}: {missed} cases lack their score; {wrong} are wrong or doubled."


def leftovers(files: Path, *emptied: Path) -> Iterator[str]:
    """Images that no row cites, half files, and whatever lies in folders that work should empty."""
    cited = {files / store.name_of(one) for one in Image.objects.values_list("sha256", flat=True)}
    for folder in (files / "images", *emptied):
        if left := [path for path in folder.rglob("*") if path.is_file() and path not in cited]:
            yield f"{len(left)} files were left in {folder.name}, such as {left[0].name}."


def bare_errors(errors: Iterable[str]) -> Iterator[str]:
    """A reader may meet no answer, a proxy's 502, or the site's 503 with its cause."""
    for error in errors:
        answer = re.match(r"\S+: (\d{3}) (.*)", error)
        if answer and answer[1] != "502" and not (answer[1] == "503" and '"detail"' in answer[2]):
            yield f"A reader got {error}"


def _pixels_of(sha256: str) -> str:
    try:
        return hashlib.sha256(load_stored(store.load(sha256)).pixels.tobytes()).hexdigest()
    except RefusedError as damage:
        return str(damage)
