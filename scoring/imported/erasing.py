"""The source names in a vendor's files go when the collection's link table does."""

from typing import Any

from django.dispatch import receiver

from cases.importing import staging
from cases.importing.actions import erasing_links
from cases.models import Collection
from readerstudy.errors import RefusedError
from scoring.imported.lists import erase_names
from scoring.models import ResultFile, ResultImport

staging.keep_tidy(ResultImport, ResultImport.State.FINISHED, ResultImport.State.DISCARDED)


@receiver(erasing_links)
def erase_sources(collection: Collection, **_: Any) -> None:
    files = ResultFile.objects.filter(batch__collection=collection)
    if files.exclude(batch__state=ResultImport.State.FINISHED).exists():
        raise RefusedError("An import of a vendor's results is unfinished. Finish or discard it.")
    for batch in collection.result_imports.filter(pk__in=files.values("batch")):
        erase_names(batch)
        # Its job may have been stopped just before it deleted the uploads.
        staging.remove_after_commit(batch.staging)
    files.delete()
