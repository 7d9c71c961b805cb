"""21 CFR 11.10(c): no path deletes study data. It holds for models that are added later too."""

import pytest
from django.apps import apps
from django.db import IntegrityError, connection, models, transaction

from readerstudy.audit import triggers
from readerstudy.audit.models import AppendOnly
from readerstudy.backup.contents import kept_models
from tests import cast

STUDY_APPS = {"studies", "scoring", "analysis", "audit"}
# A study's own row holds its state and draft, and the other what a scorer printed.
CHANGING = {"studies.Study", "scoring.RunLog", "scoring.Chunk"}
# What a vendor's results are before they become records.
CHANGING |= {"scoring.ResultImport", "scoring.ResultFile", "scoring.ResultList"}
# A person's own tables from elsewhere, which belong to no study of the site.
CHANGING |= {"analysis.UploadedTable", "analysis.TableAnalysis"}


def references(model):
    return [field for field in model._meta.concrete_fields if field.is_relation]


def test_no_path_deletes_study_data(study, rita):
    every = apps.get_models(include_auto_created=True)
    held = {
        m
        for m in every
        if m._meta.app_label in STUDY_APPS
        or any(field.related_model._meta.app_label in STUDY_APPS for field in references(m))
    }
    assert {m._meta.label for m in held if not issubclass(m, AppendOnly)} == CHANGING

    # With all that they rest on, such as exams, images, accounts and jobs.
    held.add(apps.get_model("cases.Image"))
    while more := {field.related_model for m in held for field in references(m)} - held:
        held |= more
    assert held <= set(kept_models(apps))
    fields = [field for model in held for field in references(model)]
    assert [str(f) for f in fields if f.remote_field.on_delete is not models.PROTECT] == []

    guarded = {table for _, table, operation in triggers.wanted() if operation == "DELETE"}
    assert guarded >= {m._meta.db_table for m in held if issubclass(m, AppendOnly)}
    assert triggers.missing() == []

    cast.read_all(study, rita)
    filled = [m for m in held if issubclass(m, AppendOnly) and m.objects.exists()]
    assert {"Revision", "Signature", "Event"} <= {model.__name__ for model in filled}
    for model in filled:
        refused = pytest.raises(IntegrityError, match=triggers.MESSAGE)
        with refused, transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {model._meta.db_table}")
    for row in (study, study.scope, study.collection, study.cases.first().exam, rita):
        with pytest.raises(models.ProtectedError):
            row.delete()
