"""A training's stored file, for `backup` and `verify`."""

from collections.abc import Iterator

from readerstudy.backup.contents import StoredFile
from scoring.training import files


def weights_and_checkpoints() -> Iterator[StoredFile]:
    for training, sha256 in files.cited():
        yield StoredFile(files.name_of(training.pk, sha256), sha256)


def trained_weights_match_their_hashes() -> Iterator[str]:
    for training, sha256 in files.cited():
        try:
            files.load(training.pk, sha256)
        except files.DamagedWeightsError as damage:
            # A training that is going on may have replaced its checkpoint just now.
            if files.cited_by(training.pk) == sha256:
                yield f"In {training.collection.scope}, the model {training.name}: {damage}"
