"""Each finished import as a scorer, which looks a case up by its images."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from cases.imaging.facts import Box
from cases.models import Image, Masking
from scoring.contract import CaseFailure, CaseInput, CaseScore, Identity, Mark, Result, ScorerError
from scoring.imported.ledger import NOT_SCORED
from scoring.models import ImportedScore, ImportedScorer
from scoring.offer import Offer

BATCH_SIZE = 1000


@dataclass(frozen=True)
class Lookup:
    """Holds the results of one batch, fetched before it went to its thread."""

    identity: Identity
    results: Mapping[str, Result] = field(default_factory=dict)

    def score(
        self,
        cases: Sequence[CaseInput],
        *,
        cancelled: Callable[[], bool],
        log: Callable[[str], None],
    ) -> Iterator[Result]:
        if any(case.id not in self.results for case in cases):
            raise ScorerError("Imported results must be fetched with the offer's for_batch.")
        return (self.results[case.id] for case in cases)


def offers() -> dict[str, Offer]:
    rows = ImportedScorer.objects.select_related("batch__collection__scope").order_by("name")
    # The same results are one model under any name, and what was once declared of it holds.
    declared: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        declared[row.sha256] += row.trained_on
    found = {}
    for row in rows:
        identity = Identity(row.name, row.version, row.sha256, row.details)
        found[row.name] = Offer(
            Lookup(identity),
            batch_size=BATCH_SIZE,
            kind="imported",
            trained_on=tuple(dict.fromkeys(declared[row.sha256])),
            collection_id=row.batch.collection_id,
            for_batch=partial(_fetch, row.batch_id, identity),
            url=row.batch.get_absolute_url(),
        )
    return found


def _fetch(batch_id: int, identity: Identity, cases: Sequence[CaseInput]) -> Lookup:
    hashes = {image.id for case in cases for image in case.images}
    images = Image.objects.filter(sha256__in=hashes).values_list("sha256", "pk", "exam")
    places = {sha256: (pk, exam) for sha256, pk, exam in images}
    # A study or a run goes on citing the hash that an image had before it was masked.
    masked = Masking.objects.filter(old_sha256__in=hashes - places.keys())
    for sha256, pk, exam in masked.values_list("old_sha256", "image", "image__exam"):
        places[sha256] = pk, exam
    rows = ImportedScore.objects.filter(batch=batch_id, exam__in={e for _, e in places.values()})
    scores = {row.exam_id: row for row in rows}
    return Lookup(identity, {case.id: _result(case, places, scores) for case in cases})


def _result(
    case: CaseInput, places: Mapping[str, tuple[int, int]], scores: Mapping[int, ImportedScore]
) -> Result:
    known = [(*places[image.id], image) for image in case.images if image.id in places]
    exams = {exam for _, exam, _ in known}
    if len(exams) != 1 or not (row := scores.get(min(exams))):
        return CaseFailure(case.id, NOT_SCORED)
    if row.score is None:
        return CaseFailure(case.id, row.failure)
    images = {pk: image for pk, _, image in known}
    # Once a side is corrected, the vendor's left may be the case's right.
    agrees = all(images[i].side == s for s, ids in row.sides.items() for i in ids if i in images)
    shown = {image.side for image in case.images} if agrees else set()
    marks = tuple(
        Mark(images[m["image"]].id, Box(m["x"], m["y"], m["width"], m["height"]), float(m["score"]))
        for m in row.marks
        if m["image"] in images
    )
    breasts = {side: float(score) for side, score in row.breasts.items() if side in shown}
    return CaseScore(case.id, row.score, breasts, marks)
