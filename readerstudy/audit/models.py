"""The audit trail, and the base of every record that it seals."""

import json
from typing import Any, ClassVar

from django.db import models

from readerstudy.accounts.models import Scope
from readerstudy.audit.canonical import digest


class AppendOnly(models.Model):
    """Database triggers refuse to change or delete a row of any subclass."""

    class Meta:
        abstract = True


class Record(AppendOnly):
    """An append-only row whose hash is in the event that made it.

    `FORMATS` lists, for each version, the columns that are hashed. To add a column, add a
    version: old rows keep theirs, so their hashes stay true.
    """

    FORMATS: ClassVar[dict[int, tuple[str, ...]]]

    format = models.PositiveSmallIntegerField(editable=False)

    class Meta:
        abstract = True

    def __init__(self, *args: Any, **fields: Any) -> None:
        # Rows from the database come as positional arguments.
        if not args:
            fields.setdefault("format", max(self.FORMATS))
        super().__init__(*args, **fields)

    @property
    def key(self) -> str:
        return f"{self._meta.label_lower}:{self.pk}"

    def sealed(self) -> dict[str, Any]:
        """The content that the hash is taken over."""
        content = {name: getattr(self, name) for name in self.FORMATS.get(self.format, ())}
        return {**content, "record": self.key, "format": self.format}

    def digest(self) -> str:
        return digest(self.sealed())


class Event(AppendOnly):
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="events", db_index=False)
    number = models.PositiveIntegerField()
    format = models.PositiveSmallIntegerField()
    time = models.DateTimeField()
    actor = models.CharField(max_length=150)
    role = models.CharField(max_length=100)
    action = models.CharField(max_length=60)
    subject = models.CharField(max_length=200)
    # Canonical JSON or empty. As text, it is searchable and comes back byte for byte.
    old = models.TextField()
    new = models.TextField()
    reason = models.TextField()
    # Canonical JSON: the key and hash of each record that the event made.
    records = models.TextField()
    software = models.CharField(max_length=40)
    previous = models.CharField(max_length=64)
    hash = models.CharField(max_length=64, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint("scope", "number", name="one_event_per_number")]
        # A study's few other events lie among its many reads.
        indexes = [
            models.Index(fields=["scope", column, "number"], name=f"event_by_{column}")
            for column in ("action", "actor")
        ]

    def entry(self) -> dict[str, Any]:
        """The event as the plain values that `chain` hashes and an archive holds."""
        columns = (field.name for field in self._meta.fields if field.name not in {"id", "scope"})
        return {"chain": self.scope.uid, **{name: getattr(self, name) for name in columns}}

    def changes(self) -> list[tuple[str, str | None, str | None]]:
        """For display: each named value, before and after."""
        old, new = (json.loads(text or "{}") for text in (self.old, self.new))
        return [(name, _shown(old, name), _shown(new, name)) for name in {**old, **new}]


def _shown(values: dict[str, Any], name: str) -> str | None:
    if name not in values:
        return None
    value = values[name]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
