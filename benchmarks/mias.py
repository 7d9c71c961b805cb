"""Does the ensemble learn from real mammograms? Five folds over the women of mini-MIAS.

    make bench NAME=mias ARGS=path/to/all-mias

J Suckling et al. (1994), "The Mammographic Image Analysis Society Digital Mammogram Database",
Exerpta Medica, International Congress Series 1069, pp. 375-378. Its licence allows research and
no redistribution, so this fetches no image and keeps no weights.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path

import torch

from benchmarks.report import Goal, Report, machine, note
from cases.imaging.facts import Box, Hanging, Side
from cases.imaging.prepare import prepare
from readerstudy.chance import shuffled
from readerstudy.stats import Region, bootstrap, is_hit
from scoring.contract import CaseInput, CaseScore, ImageInput
from scoring.networks.backend import Backend
from scoring.networks.ensemble import imagenet
from scoring.networks.ensemble.examples import Example, Film, Finding
from scoring.networks.ensemble.inference import build, files_of
from scoring.networks.ensemble.learning import Learner
from scoring.networks.ensemble.settings import MEMBERS, Settings

FOLDS, SIZE = 5, 1024
GOAL = Goal(0.78, unit="")


def read_women(folder: Path) -> list[Example]:
    """Odd numbers are right breasts, and the next even number is the same woman's left."""
    findings: dict[int, list[Finding]] = defaultdict(list)
    malignant = set()
    rows = [line.split() for line in (folder / "Info.txt").read_text().splitlines()]
    rows = [row for row in rows if row and row[0].startswith("mdb")]
    for name, _, _, *lesion in rows:
        number = int(name[3:])
        if lesion[:1] == ["M"]:
            malignant.add(number)
        # Scattered calcifications have no circle.
        if len(lesion) == 4 and lesion[1].isdigit():
            x, up, radius = map(int, lesion[1:])
            box = Box(x - radius, SIZE - up - radius, 2 * radius, 2 * radius)
            findings[number].append(Finding(box, lesion[0] == "M"))
    women = []
    for right in sorted({int(row[0][3:]) for row in rows if int(row[0][3:]) % 2}):
        numbers: dict[Side, int] = {"R": right, "L": right + 1}
        films = (Film(_image(folder, n, side), tuple(findings[n])) for side, n in numbers.items())
        sides = frozenset(side for side, number in numbers.items() if number in malignant)
        women.append(Example(tuple(films), None, bool(sides), sides))
    return women


def _image(folder: Path, number: int, side: Side) -> ImageInput:
    """As an import would store it. The films already hang as they should."""
    name = f"mdb{number:03}"
    stored = prepare(
        folder / f"{name}.pgm",
        key=bytes(32),
        patient="MIAS",
        exam=name,
        side=side,
        view="MLO",
        shift=timedelta(0),
    )
    return ImageInput(name, side, "MLO", Hanging(), None, partial(bytes, stored.data))


def dealt(women: Sequence[Example], purpose: str) -> list[list[Example]]:
    """Five hands, each with a like share of the cancers."""
    named = {woman.films[0].image.id: woman for woman in women}
    order = sorted(
        (named[name] for name in shuffled("mias", purpose, named)), key=lambda w: w.cancer
    )
    return [order[hand::FOLDS] for hand in range(FOLDS)]


def folds(women: Sequence[Example]) -> Iterator[tuple[list[Example], ...]]:
    """The women to train on, to stop early on, and to score."""
    for number, scored in enumerate(dealt(women, "folds")):
        rest = [woman for woman in women if woman not in scored]
        validation = dealt(rest, f"validation {number}")[0]
        yield [woman for woman in rest if woman not in validation], validation, scored


def cross_validate(
    women: Sequence[Example], settings: Settings, cache: Path
) -> Iterator[tuple[Example, CaseScore]]:
    """The frozen backbone has seen no mammogram, so all folds can share its features."""
    for number, (train, validation, scored) in enumerate(folds(women), start=1):
        learner = Learner(settings, train, validation, cache=cache, device=torch.device("cpu"))
        learner.begin(imagenet.BACKBONES[settings.backbone].download())
        while not learner.is_finished:
            learner.run_epoch()
        note(f"Fold {number}: kept epoch {learner.best_epoch} of {len(learner.merits)}.")
        model = build(files_of(settings, learner.weights()), Backend())
        for woman in scored:
            case = CaseInput("", woman.age, tuple(film.image for film in woman.films))
            yield woman, model.score([model.prepare(case)])[0]


def best_mark_hits(woman: Example, score: CaseScore) -> bool | None:
    lesions = [
        Region(film.image.id, **asdict(finding.box))
        for film in woman.films
        for finding in film.findings
        if finding.malignant
    ]
    return is_hit([Region(m.image_id, **asdict(m.box)) for m in score.marks[:1]], lesions)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds Info.txt and mdb001.pgm to mdb322.pgm")
    parser.add_argument("--backbone", choices=list(imagenet.BACKBONES), default=Settings.backbone)
    options = parser.parse_args()
    folder = options.folder
    if not (folder / "Info.txt").is_file():
        parser.error(f"{folder} has no Info.txt. Name the folder all-mias of mini-MIAS.")
    report, settings, where = Report(), Settings(backbone=options.backbone), machine()
    with tempfile.TemporaryDirectory() as cache:
        results = list(cross_validate(read_women(folder), settings, Path(cache)))
    truth = [woman.cancer for woman, _ in results]
    scores = {name: [score.members[name] for _, score in results] for name in MEMBERS}
    scores["ensemble"] = [score.score for _, score in results]
    rows = []
    for name, values in scores.items():
        auc = bootstrap(truth, values, metric="auc", seed=0)
        assert auc.estimate is not None
        assert auc.ci
        verdict = report.judge("case AUC", auc.estimate, GOAL) if name == "ensemble" else ""
        rows.append([name, f"{auc.estimate:.3f}", "{:.3f} to {:.3f}".format(*auc.ci), verdict])
    report.table(["model", "case AUC", "95% interval", "goal"], rows)
    hits = [hit for pair in results if (hit := best_mark_hits(*pair)) is not None]
    report.paragraph(
        f"{len(truth)} women, {sum(truth)} with cancer. The best mark hit {sum(hits)} of the "
        f"{len(hits)} that have a circle. {time.process_time() / 60:.0f} CPU minutes on {where}."
    )
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
