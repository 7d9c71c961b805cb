"""Putting an import together, starting it, and its report."""

from typing import Any

from django.db.models import Count, QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases.api.access import InCollection
from cases.forms import FolderForm
from cases.importing import actions
from cases.importing.uploads import MAX_ZIP_BYTES
from cases.models import Import, Link
from cases.views.uploads import receive_piece, receive_table
from readerstudy import tables
from readerstudy.accounts.permissions import Permission
from readerstudy.api.limits import Bytes
from readerstudy.api.shapes import Sent, counts, of_form
from readerstudy.api.views import Listing, done
from readerstudy.jobs.api import JobSerializer

Kind = Link.Kind
Folder = of_form(FolderForm, "Folder")
BODY = {Bytes.media_type: OpenApiTypes.BINARY}


def _header(name: str, kind: type, text: str, required: bool = False) -> OpenApiParameter:
    return OpenApiParameter(name, kind, OpenApiParameter.HEADER, required, text)


NAME = _header("X-File-Name", str, "With its folders, and percent-encoded.", required=True)
PIECE = [
    _header("X-File-Size", int, "Of the whole file, if the body is a piece."),
    _header("X-Offset", int, "Where the piece begins."),
    _header("X-File-Stamp", str, "The same for all of a file's pieces, such as its hash."),
]


class ImportSummarySerializer(serializers.ModelSerializer[Import]):
    job = JobSerializer(allow_null=True)

    class Meta:
        model = Import
        fields: tuple[str, ...] = ("id", "state", "created_at", "dry_run", "job")


class CaseImportSerializer(ImportSummarySerializer):
    changes = counts(help_text="What it added to the library.")
    forecast = counts(allow_null=True, help_text="What a dry run found that it would add.")
    outcomes = counts()
    fates = serializers.SerializerMethodField()

    class Meta(ImportSummarySerializer.Meta):
        fields = (
            *ImportSummarySerializer.Meta.fields,
            *("is_editable", "changes", "forecast", "outcomes", "absent_rows", "fates"),
        )

    def get_fates(self, run: Import) -> dict[str, int]:
        return dict(run.files.values_list("fate").annotate(count=Count("*")))


class ImportSourceSerializer(serializers.ModelSerializer[Link]):
    class Meta:
        model = Link
        fields = ("id", "kind", "name", "size", "fate", "reason")


class ImportedFileSerializer(serializers.ModelSerializer[Link]):
    code = serializers.CharField(source="image.exam.code", allow_null=True)

    class Meta:
        model = Link
        fields = ("name", "patient", "exam", "fate", "reason", "code", "image")


class ReceivedSerializer(serializers.Serializer[Any]):
    received = serializers.IntegerField(help_text="The next piece's offset.")
    whole = serializers.BooleanField()


class FateQuery(Sent):
    fate = serializers.ChoiceField(Link.Fate.values, required=False)


class Launch(Sent):
    dry_run = serializers.BooleanField(default=False, help_text="Report, and store nothing.")


class Imports(InCollection, Listing):
    """The collection's imports, newest first."""

    to_see, to_change = Permission.OVERSEE, Permission.MANAGE_COLLECTION
    serializer_class = ImportSummarySerializer

    def get_queryset(self) -> QuerySet[Import]:
        return self.collection.imports.select_related("job").order_by("-pk")

    @extend_schema(request=None, responses=CaseImportSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Open an import, or get the one that is not yet started."""
        run = actions.open_import(collection=self.collection, by=self.user)
        return Response(CaseImportSerializer(run).data)


class InImport(InCollection):
    serializer_class: Any = CaseImportSerializer
    run: Import

    def find(self) -> None:
        super().find()
        self.run = get_object_or_404(self.collection.imports, pk=self.kwargs["pk"])


class OneImport(InImport):
    def get(self, request: Request, **_: Any) -> Response:
        """An import's state, and what it did."""
        return self.answer(self.run)


@extend_schema_view(get=extend_schema(parameters=[FateQuery]))
class Files(InImport, Listing):
    """Each file that the import met, with its fate."""

    serializer_class = ImportedFileSerializer
    parser_classes = [Bytes]
    max_bytes = MAX_ZIP_BYTES

    def get_queryset(self) -> QuerySet[Link]:
        files = self.run.files.filter(**self.asked(FateQuery))
        return files.prefetch_related("image__exam").order_by("pk")

    @extend_schema(request=BODY, parameters=[NAME, *PIECE], responses=ReceivedSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        """Upload an image or a zip, whole or in pieces."""
        received, size = receive_piece(request._request, self.run, self.user)
        return Response({"received": received, "whole": received == size})


class Tables(InImport):
    parser_classes = [Bytes]
    max_bytes = tables.MAX_BYTES

    @extend_schema(request=BODY, parameters=[NAME], responses={201: ImportSourceSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Upload a table. With the fate `refused`, it needs a mapping or mending."""
        name = receive_table(request._request, self.run, self.user)
        table = self.run.links.filter(kind=Kind.TABLE, name=name).latest("pk")
        return Response(ImportSourceSerializer(table).data, 201)


class Sources(InImport, Listing):
    """The tables, folders and uploads that the import was given."""

    serializer_class = ImportSourceSerializer

    def get_queryset(self) -> QuerySet[Link]:
        given = self.run.links.filter(kind__in=[Kind.TABLE, *Link.SOURCES])
        return given.defer("data").order_by("pk")

    @extend_schema(request=Folder, responses={204: None})
    def post(self, request: Request, **_: Any) -> Response:
        """Add a folder or zip from the server's import folders."""
        actions.add_folder(run=self.run, **self.sent(Folder), by=self.user)
        return done()


class RemoveSource(InImport):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, link: int, **_: Any) -> Response:
        """Take a table or a server folder out again."""
        removable = self.run.links.filter(kind__in=Link.REMOVABLE)
        actions.remove_link(link=get_object_or_404(removable, pk=link), by=self.user)
        return done()


class Start(InImport):
    @extend_schema(request=Launch, responses={202: CaseImportSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Start the import, or a dry run."""
        run = actions.launch_import(run=self.run, **self.sent(Launch), by=self.user)
        return self.answer(run, 202)


class Discard(InImport):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **_: Any) -> Response:
        """Give up an unfinished import. The exams that it stored are kept."""
        actions.discard_import(run=self.run, by=self.user)
        return done()
