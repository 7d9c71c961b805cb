"""What the library says of a collection's eligible exams, as far as a draw goes by it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from django.db.models import Count, QuerySet
from django.db.models.functions import Concat

from cases.browsing.traits import SLOTS, fixed_traits
from cases.models import Attribute, Collection, Exam, Image
from cases.tally import is_large
from cases.truth import eligibility
from cases.truth.eligibility import Step
from readerstudy.audit import trail
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from studies.sampling.allotting import Entry

# Attributes that every collection has. They hide a table's own of the same name.
AGE, PRIORS, MACHINE = "age", "priors", "machine"


def machines_of(exams: QuerySet[Exam]) -> dict[str, str]:
    """By exam code, what made the images that a reader sees."""
    images = Image.objects.filter(exam__in=exams).exclude(use=Image.Use.ASIDE).exclude(machine="")
    found = defaultdict(list)
    for code, machine in images.values_list("exam__code", "machine").distinct():
        found[code].append(machine)
    return {code: " and ".join(sorted(machines)) for code, machines in found.items()}


class Library:
    """Reads each thing once, when it is first asked for. `codes` narrows it to those exams."""

    def __init__(self, collection: Collection, codes: Iterable[str] | None = None) -> None:
        self.collection = collection
        self._codes = None if codes is None else list(codes)
        self._entries: dict[str, list[Entry]] = {}
        self._flows: dict[str, list[Step]] = {}
        self._values: dict[str, dict[str, str]] = {}

    def _narrowed(self, exams: QuerySet[Exam]) -> QuerySet[Exam]:
        return exams if self._codes is None else exams.filter(code__in=self._codes)

    @property
    def _exams(self) -> QuerySet[Exam]:
        return self._narrowed(Exam.objects.filter(patient__collection=self.collection))

    def entries(self, split: str) -> list[Entry]:
        if split not in self._entries:
            exams = self._narrowed(eligibility.eligible_exams(self.collection, split))
            rows = exams.values_list("patient__code", "code", "outcome__value")
            self._entries[split] = [Entry(*row) for row in sorted(rows)]
        return self._entries[split]

    def flow(self, split: str) -> list[Step]:
        if self._codes is not None:
            return []
        if split not in self._flows:
            self._flows[split] = eligibility.flow(self.collection, split)
        return self._flows[split]

    @cached_property
    def with_four_views(self) -> set[str]:
        # Without a join. If PostgreSQL's statistics say that the tables are empty, as after a
        # vacuum that saw only uncommitted rows, it joins by comparing each image with each exam.
        codes = dict(self._exams.values_list("pk", "code"))
        images = Image.objects.filter(use=Image.Use.STANDARD, side__in="LR", view__in=("CC", "MLO"))
        filled = images.values("exam").annotate(slots=Count(Concat("side", "view"), distinct=True))
        complete = filled.filter(slots=len(SLOTS)).values_list("exam", flat=True)
        return {codes[pk] for some in batched(codes, 5000) for pk in complete.filter(exam__in=some)}

    @property
    def has_four_views(self) -> bool:
        """False only where there are cases, and that filter would leave none of them."""
        entries = self.entries("")
        return not entries or any(entry.exam in self.with_four_views for entry in entries)

    @cached_property
    def attributes(self) -> list[str]:
        rows = Attribute.objects.filter(exam__patient__collection=self.collection)
        own = rows.values_list("name", flat=True)
        return sorted({AGE, PRIORS, MACHINE, *own.distinct()}, key=lambda n: (n.casefold(), n))

    def values(self, attribute: str) -> dict[str, str]:
        """By exam code. An exam whose value is unknown is not in it."""
        if attribute not in self._values:
            self._values[attribute] = self._read(attribute)
        return self._values[attribute]

    def _read(self, attribute: str) -> dict[str, str]:
        if attribute not in self.attributes:
            known = ", ".join(self.attributes)
            raise RefusedError(f"This collection has no attribute “{attribute}”. It has: {known}.")
        exams = self._exams
        if attribute == MACHINE:
            return machines_of(exams)
        if attribute == AGE:
            ages = exams.exclude(age=None).values_list("code", "age")
            return {code: str(age) for code, age in ages}
        if attribute == PRIORS:
            codes = dict(exams.values_list("pk", "code"))
            traits = fixed_traits(Exam.objects.filter(patient__in=exams.values("patient")))
            return {
                codes[pk]: value
                for (facet, value), members in traits.items()
                if facet == "priors"
                for pk in members
                if pk in codes
            }
        rows = Attribute.objects.filter(exam__in=exams, name=attribute)
        return dict(rows.values_list("exam__code", "value"))


def remembered(collection: Collection) -> Library:
    """For previews, which ask again at each keystroke. A draw reads the library afresh."""
    # Each change to a collection lengthens its trail.
    return (
        _kept(collection, trail.head(collection.scope))
        if is_large(collection)
        else Library(collection)
    )


@lru_cache(maxsize=1)
def _kept(collection: Collection, head: tuple[int, str]) -> Library:
    return Library(collection)
