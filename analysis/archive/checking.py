"""Checks an archive by itself, with no database."""

from collections.abc import Iterable, Iterator

from analysis.archive.checks import cells, conduct, draw, files, queues, seals, signatures
from analysis.archive.reading import Archive
from analysis.sealed import SealedStudy


def check_archive(
    archive: Archive, heads: Iterable[str] = (), checked: list[str] | None = None
) -> Iterator[str]:
    """Yield each problem, in words, and add to `checked` what was looked at.

    `heads` are event hashes that were kept elsewhere.
    """
    study = SealedStudy()
    stages = {
        "The manifest": seals.manifest(archive),
        "The trail": seals.load(archive, study),
        "The signatures": signatures.signatures(study),
        "The reads": signatures.coverage(study),
        "The lock": signatures.lock(study),
        "The protocol": conduct.amendments(study),
        "The draw": draw.draw(study),
        "The queues": queues.queues(study),
        "The order and washout": conduct.conduct(study),
        "The results": files.results(study),
        "The tables": files.files(archive, study),
        "The workbook": cells.workbook(archive, study),
        "The casebook": files.casebook(archive, study),
    }
    for name, stage in stages.items():
        try:
            done = yield from stage
        except seals.MALFORMED:
            yield f"{name} cannot be checked in full: a record is damaged or missing."
        else:
            if checked is not None:
                checked.append(done)
    hashes = {event["hash"] for event in study.events if isinstance(event["hash"], str)}
    for head in heads:
        if head not in hashes:
            yield (
                f"No event has the hash {head}: the trail was truncated or rewritten, or that "
                "event came after this export."
            )
