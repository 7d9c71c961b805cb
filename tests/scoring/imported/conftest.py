"""Three women, imported from real files: ANNA has two exams, BETH and 0017 one each."""

from functools import cache

import pytest

from cases.models import Link
from scoring.imported import actions
from scoring.imported.lists import Lines
from scoring.imported.options import Label, Reading
from tests import cast, dicoms
from tests.cases.importing import imported, no_processes  # noqa: F401

# By accession number: the patient, the date and the study's UID.
EXAMS = {
    "ACC1": ("ANNA", "20180301", "1.2.1"),
    "ACC2": ("ANNA", "20200402", "1.2.2"),
    "ACC3": ("BETH", "20200513", "1.2.3"),
    "ACC4": ("0017", "20200614", "1.2.4"),
}
SLOTS = ("R_CC", "R_MLO", "L_CC", "L_MLO")


def sop(accession, slot, raw=False):
    return f"{EXAMS[accession][2]}.{SLOTS.index(slot) + 1}{'.9' if raw else ''}"


@cache
def _file(accession, slot):
    patient, date, study = EXAMS[accession]
    side, view = slot.split("_")
    source = dicoms.item(ReferencedSOPInstanceUID=sop(accession, slot, raw=True))
    source.SpatialLocationsPreserved = "NO" if accession == "ACC4" else "YES"
    return dicoms.dicom_bytes(
        side=side,
        view=view,
        # Stored mirrored, so that a mark which followed the hanging would move.
        orientation=dicoms.orientations(side, view)[2],
        PatientID=patient,
        StudyDate=date,
        AccessionNumber=accession,
        StudyInstanceUID=study,
        SOPInstanceUID=sop(accession, slot),
        SourceImageSequence=[source],
    )


def write_archive(parent):
    for accession in EXAMS:
        (folder := parent / "archive" / accession).mkdir(parents=True)
        for slot in SLOTS:
            (folder / f"{slot}.dcm").write_bytes(_file(accession, slot))
    return parent / "archive"


class Desk:
    """Cora at work on the collection. Exams go by their accession numbers."""

    def __init__(self, collection, by):
        self.collection, self.by = collection, by
        links = Link.objects.filter(image__isnull=False).select_related("image__exam")
        self.images = {link.name.split("/", 1)[1][:-4]: link.image for link in links}
        self.accessions = {image.exam.code: name[:4] for name, image in self.images.items()}
        self.slots = {image.sha256: name[5:] for name, image in self.images.items()}

    def preview(self, *files, columns=None, **reading):
        """A file is a table's text, a report's bytes, or a pair of name and bytes."""
        batch = actions.open_results(collection=self.collection, by=self.by)
        added = []
        for number, file in enumerate(files):
            if isinstance(file, str):
                file = f"secret{number}.csv", file.encode()
            name, data = file if isinstance(file, tuple) else (f"secret{number}.dcm", file)
            added.append(
                actions.add_upload(
                    batch=batch, name=name, size=len(data), pieces=[data], by=self.by
                )
            )
        columns = columns and {added[0].pk: columns}
        actions.preview_results(
            batch=batch, reading=Reading(**reading), columns=columns, by=self.by
        )
        cast.finish(batch.job)
        batch.refresh_from_db()
        return batch

    def confirm(self, batch, label=None):
        assert not batch.problem
        label = label or Label(f"Acme {batch.pk}", "Acme", "2")
        actions.confirm_results(batch=batch, seen=batch.summary["sha256"], label=label, by=self.by)
        cast.finish(batch.job)
        batch.refresh_from_db()
        return batch

    def run(self, *files, **options):
        """The finished run's rows."""
        self.batch = self.confirm(self.preview(*files, **options))
        cast.finish(self.batch.run.job)
        return {self.accessions[score.case]: score for score in self.batch.run.scores.all()}

    def scores(self, *files, **options):
        rows = self.run(*files, **options)
        return {exam: row.score for exam, row in rows.items() if row.score is not None}

    def marks(self, score):
        names = ("x", "y", "width", "height", "score")
        return sorted((self.slots[m["image"]], *(m[name] for name in names)) for m in score.marks)

    def causes(self, kind, batch=None):
        return [line.cause for line in Lines(batch or self.batch, kind)]

    def problem(self, *files, **options):
        batch = self.preview(*files, **options)
        assert not batch.summary
        return batch.problem


@pytest.fixture
def desk(collection, cora, tmp_path, settings, no_processes):  # noqa: F811
    settings.HOME = tmp_path / "home"
    outcomes = "exam,outcome\nACC2,cancer\nACC3,normal\nACC4,normal"
    imported(collection, write_archive(tmp_path), outcomes)
    return Desk(collection, cora)
