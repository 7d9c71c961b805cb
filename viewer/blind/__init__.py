"""All that a reader receives is built here, from the allow-list in `allowed`.

Pages and the API pass these plain values on, and never a model. A case is named by its place in
the reader's own queue, an image by its index in the case, and a sitting, signature or query by
its number among the reader's own. Nothing that two readers could compare leaves this package.
"""

from viewer.blind.history import queries, receipt, reopening, revisions, signatures
from viewer.blind.room import case, flagged, image_hashes, lesson, queue, sitting, stored, upcoming
from viewer.blind.summary import agreement, duration, standing, study

__all__ = [
    "agreement",
    "case",
    "duration",
    "flagged",
    "image_hashes",
    "lesson",
    "queries",
    "queue",
    "receipt",
    "reopening",
    "revisions",
    "signatures",
    "sitting",
    "standing",
    "stored",
    "study",
    "upcoming",
]
