"""All that a comparison reads from the library, and the table that records it."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Q

from analysis.models import Comparison
from cases.models import Attribute, Collection
from cases.tally import QUIET, REVIEWING
from cases.truth.outcomes import CHUNK
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.tables import write_csv
from scoring.points.exams import ScoredExams, Texts, gather

TRIES = 3
_INERT = frozenset({"sources declared", "mapping saved"})


class Inputs(NamedTuple):
    exams: ScoredExams
    # By name, for the exams that are cancers in any window.
    attributes: dict[str, Texts]
    table: str
    # The length of the collection's trail when they were read.
    events: int


def changed_since(collection: Collection, events: int) -> bool:
    """Whether exams, outcomes or reads may have. An event of an unknown kind is taken to bear."""
    of_a_model = Q(records__startswith='{"scoring.') | Q(subject__startswith="result import ")
    inert = Q(action__in=QUIET | REVIEWING | _INERT) | Q(subject__regex=r"^job \d+$") | of_a_model
    return collection.scope.events.filter(number__gt=events).exclude(inert).exists()


def read_inputs(comparison: Comparison) -> Inputs:
    """Without a lock, which readers would wait for: if the library moved, it is read again."""
    scope, last = comparison.collection.scope, None
    for _ in range(TRIES):
        events, _ = trail.head(scope)
        exams = gather(comparison.run, comparison.split, comparison.cohort, comparison.windows)
        attributes = _attributes(exams)
        table = _table(exams, attributes)
        if table == last or not changed_since(comparison.collection, events):
            return Inputs(exams, attributes, table, events)
        last = table
    raise RefusedError("The collection keeps changing. Resume this when its import is over.")


def _attributes(exams: ScoredExams) -> dict[str, Texts]:
    cancer = np.any([outcomes.cancer for outcomes in exams.outcomes.values()], axis=0)
    place = {exams.pk[index]: index for index in np.flatnonzero(cancer).tolist()}
    pks = list(place)
    columns: dict[str, Texts] = defaultdict(lambda: np.full(len(cancer), "", object))
    for start in range(0, len(pks), CHUNK):
        some = Attribute.objects.filter(exam__in=pks[start : start + CHUNK])
        for exam, name, value in some.values_list("exam", "name", "value"):
            columns[name][place[exam]] = value
    return dict(sorted(columns.items()))


def _table(exams: ScoredExams, attributes: dict[str, Texts]) -> str:
    columns: dict[str, Any] = {
        "patient": exams.woman,
        "exam": exams.exam,
        "weight": exams.weight,
        "score": np.where(exams.unscored == "", exams.score.astype(object), ""),
        "score_left_out": exams.unscored,
    }
    for months, outcomes in exams.outcomes.items():
        name = f"outcome_{months}_months" if exams.derived else "outcome"
        columns |= {name: outcomes.value, f"{name}_left_out": outcomes.left_out}
    for role, reads in exams.reads.items():
        left_out = reads.left_out
        columns |= {
            role: np.where(left_out == "", reads.recalled.astype(int).astype(object), ""),
            f"{role}_left_out": left_out,
            f"{role}_reader": reads.reader,
        }
    columns |= {f"attribute:{name}": values for name, values in attributes.items()}
    return write_csv(list(columns), zip(*(one.tolist() for one in columns.values()), strict=True))
