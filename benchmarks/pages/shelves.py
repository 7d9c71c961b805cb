"""A simulated screening collection of any size, put straight into the tables."""

import datetime
import hashlib
import json
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import F, Max, Model, QuerySet
from pydicom import uid

from cases import models, store
from cases.importing.codes import exam_code, header_key, woman_code
from readerstudy.accounts.actors import SYSTEM
from readerstudy.audit import trail
from readerstudy.tables import write_csv
from tests import dicoms

VIEWS = (("R", "CC"), ("L", "CC"), ("R", "MLO"), ("L", "MLO"))
MACHINES = ("Hologic Selenia", "Hologic Selenia Dimensions", "GE Senographe Essential", "Siemens")
# This many exams, the last ones, have what the filters for few exams look for.
RARE = 3
OUTCOMES = {"normal": 90, "benign": 5, "cancer": 5}


class _Rows:
    """Rows by model. The ORM would take minutes to make a million."""

    def __init__(self) -> None:
        self._rows: dict[type[Model], list[dict[str, Any]]] = defaultdict(list)
        self._counts: dict[type[Model], int] = {}

    def add(self, model: type[Model], **values: Any) -> int:
        if model not in self._counts:
            self._counts[model] = model._default_manager.aggregate(n=Max("pk", default=0))["n"]
        self._counts[model] += 1
        self._rows[model].append(values | {"id": self._counts[model]})
        return self._counts[model]

    def flush(self) -> None:
        for model, rows in self._rows.items():
            defaults = {
                field.column: field.get_db_prep_save(field.get_default(), connection)
                for field in model._meta.fields
            }
            _insert(model, list(defaults), [tuple((defaults | row).values()) for row in rows])
        self._rows.clear()

    def finish(self) -> None:
        self.flush()
        if connection.vendor == "postgresql":
            # The site's role may draw from a sequence, but not set it.
            draw = (
                "SELECT max(nextval(pg_get_serial_sequence(%s, 'id'))) FROM generate_series(1, %s)"
            )
            with connection.cursor() as cursor:
                for model, count in self._counts.items():
                    cursor.execute(draw, [model._meta.db_table, count])


def _insert(model: type[Model], columns: Sequence[Any], rows: list[tuple[Any, ...]]) -> None:
    table = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(
                f"INSERT INTO {table} VALUES ({','.join(['%s'] * len(columns))})", rows
            )


class _Shelves:
    def __init__(self, collection: models.Collection) -> None:
        self.collection = collection
        self.chance, self.rows = random.Random(1), _Rows()
        self.run = models.Import.objects.create(collection=collection, state="finished")
        self.terms = {
            outcome: collection.terms.create(text=text, verdict=verdict).pk
            for outcome, text, verdict in (
                ("cancer", "dcis", "malignant"),
                ("benign", "fibroadenoma", "benign"),
            )
        }

    def add_woman(self, left: int) -> int:
        """With one to three exams, and no more than are `left`. Returns how many."""
        code = woman_code(self.collection, str(left))
        woman = self.rows.add(
            models.Patient, collection_id=self.collection.pk, code=code, followed_until="2020-05-01"
        )
        for visit in range(min(left, self.chance.randint(1, 3))):
            date, is_rare = datetime.date(2010 + 3 * visit, 5, 1), left - visit <= RARE
            exam = self.rows.add(
                models.Exam,
                patient_id=woman,
                code=exam_code(self.collection, code, str(visit)),
                date=date.isoformat(),
                age=self.chance.randint(40, 84),
            )
            outcome = self.chance.choices(list(OUTCOMES), list(OUTCOMES.values()))[0]
            self._add_history(woman, exam, date, outcome)
            self._add_images(woman, exam, is_rare=is_rare)
            if outcome == "cancer":
                break
        return visit + 1

    def _add_history(self, woman: int, exam: int, date: datetime.date, outcome: str) -> None:
        add, chance = self.rows.add, self.chance
        add(models.Outcome, exam_id=exam, value=outcome, derived=True)
        add(models.Case, exam_id=exam, context="Routine screening.")
        add(models.Attribute, exam_id=exam, name="density", value=chance.choice("ABBBCCCD"))
        if outcome == "cancer":
            add(models.Attribute, exam_id=exam, name="size", value=str(chance.randint(3, 60)))
        if term := self.terms.get(outcome):
            add(models.Biopsy, patient_id=woman, date=date.isoformat(), term_id=term)
        first, second = (_signs(chance, outcome) for _ in range(2))
        for role, seen in {
            "first": first,
            "second": second,
            "consensus": min(first, second),
        }.items():
            reader = "" if role == "consensus" else f"R{chance.randrange(50)}"
            opinion = "abnormal" if seen > 1.5 else "normal"
            add(models.ClinicalRead, exam_id=exam, role=role, opinion=opinion, reader=reader)

    def _add_images(self, woman: int, exam: int, *, is_rare: bool) -> None:
        machine, basis = self.chance.choice(MACHINES), "pixels" if is_rare else "header"
        hanging = json.dumps({"transpose": False, "flip_x": False, "flip_y": False, "basis": basis})
        accession = header_key(self.collection, "accession", f"a{exam}")
        for side, view in VIEWS[is_rare:]:
            key = hashlib.sha256(f"image {exam}{side}{view}".encode()).hexdigest()
            image = self.rows.add(
                models.Image,
                exam_id=exam,
                sha256=key,
                pixel_key=key,
                source_key=key[:32],
                accession_key=accession,
                use="standard",
                side=side,
                view=view,
                rows=4096,
                columns=3328,
                hanging=hanging,
                machine=machine,
            )
            self.rows.add(
                models.Link,
                run_id=self.run.pk,
                kind="file",
                key=key[:32],
                image_id=image,
                name=f"archive/P{woman}/{exam}_{side}{view}.dcm",
                fate="imported",
                patient=f"P{woman}",
                exam=f"A{exam}",
            )


def _keep_indexes_in_memory() -> None:
    """Until the connection closes, as it does before anything is timed."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA cache_size=-1000000")


def _signs(chance: random.Random, outcome: str) -> float:
    return chance.gauss(2.3 * (outcome == "cancer"), 1)


@transaction.atomic
def fill(collection: models.Collection, exams: int) -> None:
    """Double-read exams with biopsies and follow-up. Their images have no files."""
    _keep_indexes_in_memory()
    shelves, added = _Shelves(collection), 0
    while added < exams:
        before, added = added, added + shelves.add_woman(exams - added)
        if before // 5000 < added // 5000:
            shelves.rows.flush()
        # About as often as an import does.
        if before // 60 < added // 60:
            trail.record(collection.scope, "files imported", by=SYSTEM)
    shelves.rows.finish()


def lend_file(images: QuerySet[models.Image], seed: int) -> None:
    """Let those that have no file share one small one."""
    data = dicoms.to_bytes(dicoms.make_dataset(seed=seed, syntax=uid.HTJ2KLossless))
    sha256 = hashlib.sha256(data).hexdigest()
    store.save(sha256, data)
    _keep_indexes_in_memory()
    images.filter(sha256=F("pixel_key")).update(sha256=sha256)


def vendor_results(collection: models.Collection) -> bytes:
    """A table with a row for each image, in random order, and a mark on one in ten."""
    chance, rows = random.Random(1), []
    images = models.Image.objects.filter(exam__patient__collection=collection)
    for exam, side, view, outcome in images.values_list(
        "exam", "side", "view", "exam__outcome__value"
    ):
        score, is_marked = 1 / (1 + math.exp(2 - _signs(chance, outcome))), chance.random() < 0.1
        box = [chance.randint(20, 900) if is_marked else None for _ in range(4)]
        rows.append([f"A{exam}", side, view, round(score, 6), *box])
    chance.shuffle(rows)
    heads = "accession", "side", "view", "score", "x", "y", "width", "height"
    return write_csv(heads, rows).encode()
