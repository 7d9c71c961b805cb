"""A training's files: its start, its checkpoint, its weights and its cache of features."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from readerstudy import handover
from readerstudy.errors import RefusedError
from readerstudy.jobs.models import Job
from scoring.models import Training
from scoring.models.training import JOB
from scoring.networks.ensemble.imagenet import FILE, Weights


class DamagedWeightsError(RefusedError):
    code = "damaged_weights"


def _folder(training_id: int) -> str:
    return f"trained/{training_id}"


def name_of(training_id: int, sha256: str) -> str:
    return f"{_folder(training_id)}/{sha256}.safetensors"


def save(training_id: int, data: bytes) -> str:
    """Returns the hash. Call it before the row that cites the file commits."""
    sha256 = hashlib.sha256(data).hexdigest()
    default_storage.save(name_of(training_id, sha256), ContentFile(data))
    return sha256


def load(training_id: int, sha256: str) -> bytes:
    name = name_of(training_id, sha256)
    with suppress(FileNotFoundError), default_storage.open(name) as file:
        data: bytes = file.read()
        if hashlib.sha256(data).hexdigest() == sha256:
            return data
    raise DamagedWeightsError(
        f"The stored file {name} was altered or removed. Restore it from a backup, or train anew."
    )


def remove(training_id: int, sha256: str) -> None:
    default_storage.delete(name_of(training_id, sha256))


def keep_only(training_id: int, sha256: str) -> None:
    """Once it has finished. This also finds what a killed worker left."""
    for name in default_storage.listdir(_folder(training_id))[1]:
        if not name.startswith(sha256):
            default_storage.delete(f"{_folder(training_id)}/{name}")


def cited_by(training_id: int) -> str | None:
    """The hash of the one file that it needs: its weights, or else its last checkpoint."""
    # In one query, so that an epoch or the end cannot fall between two.
    rows = Training.objects.filter(pk=training_id).order_by("-epochs__number")
    weights, checkpoint = rows.values_list("model__sha256", "epochs__checkpoint")[0]
    return weights or checkpoint


def cited() -> Iterator[tuple[Training, str]]:
    for training in Training.objects.select_related("collection__scope").order_by("pk"):
        if sha256 := cited_by(training.pk):
            yield training, sha256


def imagenet_path(weights: Weights) -> Path:
    return Path(settings.HOME, "models", weights.repository, FILE)


def require_imagenet(weights: Weights, may_download: bool) -> None:
    """Workers on other hosts then find the weights too."""
    path = imagenet_path(weights)
    if handover.exists(path):
        return
    if path.is_file():
        _require_revision(path, weights)
        handover.send(path)
    elif not may_download:
        raise RefusedError(
            f"The ImageNet weights are not on this server. Allow the download, or put {FILE} of "
            f"the hub's {weights.repository} at {path}."
        )


def imagenet(weights: Weights, may_download: bool) -> Path:
    require_imagenet(weights, may_download)
    path = own = imagenet_path(weights)
    if not handover.fetch(own):
        try:
            path = weights.download()
        # The hub's client raises its HTTP library's errors too, which differ by version.
        except Exception as error:
            raise RefusedError(
                f"The hub did not give {weights.repository} ({type(error).__name__}). Resume when "
                f"it can be reached, or put its {FILE} at {own} and resume."
            ) from None
    _require_revision(path, weights)
    return path


def _require_revision(path: Path, weights: Weights) -> None:
    if not weights.is_in(path):
        raise RefusedError(
            f"{path} is not revision {weights.revision} of {weights.repository}: its SHA-256 "
            f"should be {weights.sha256}. Replace it, then resume."
        )


def cache_of(training: Training) -> Path:
    # By time too: after a restore, an id may be given out a second time.
    name = f"{training.pk}-{training.started_at:%Y%m%d%H%M%S%f}"
    return Path(settings.HOME, "features", name)


def clear_caches() -> None:
    """Free this worker's disk of the features of all trainings that are not going on."""
    active = Job.objects.filter(kind=JOB, state__in=Job.ACTIVE).values("subject_id")
    going_on = Training.objects.filter(pk__in=active, model__isnull=True)
    folders = set(Path(settings.HOME, "features").glob("*"))
    for folder in folders - set(map(cache_of, going_on)):
        shutil.rmtree(folder, ignore_errors=True)
