"""A vendor's results: open an import, add files, preview, confirm."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.response import Response

from cases.api.access import InCollection
from readerstudy.api.shapes import Sent
from readerstudy.api.views import Listing, done
from scoring.api.points import MAX_ID
from scoring.imported import actions
from scoring.imported.columns import FIELDS
from scoring.imported.forms import columns_of
from scoring.imported.lists import Kind, Lines
from scoring.imported.options import DATE_ORDERS, MAX_TEXT, MEASURES, RULES, Label, Reading
from scoring.imported.statements import Line
from scoring.models import ResultFile, ResultImport


class ResultColumnSerializer(Sent):
    key = serializers.CharField()
    header = serializers.CharField()
    field = serializers.CharField()


class ResultFileSerializer(serializers.ModelSerializer[ResultFile]):
    columns = serializers.SerializerMethodField(help_text="As the last preview read them.")

    class Meta:
        model = ResultFile
        fields = ("id", "name", "size", "is_table", "columns")

    @extend_schema_field(ResultColumnSerializer(many=True))
    def get_columns(self, file: ResultFile) -> Any:
        return ResultColumnSerializer(columns_of(file), many=True).data


class ResultImportSerializer(serializers.ModelSerializer[ResultImport]):
    is_busy = serializers.BooleanField(read_only=True, help_text="Ask again until it is false.")
    job_error = serializers.CharField(source="job.error", read_only=True, default="")

    class Meta:
        model = ResultImport
        fields = (
            *("id", "state", "is_busy", "job", "job_error", "problem"),
            *("reading", "label", "summary", "run", "created_at"),
        )


class ResultUploadSerializer(Sent):
    file = serializers.FileField(max_length=1000)


class TableColumnsSerializer(Sent):
    table = serializers.IntegerField(min_value=1, max_value=MAX_ID, help_text="The file's id.")
    columns = serializers.DictField(
        child=serializers.ChoiceField(list(FIELDS), allow_blank=True),
        help_text="By header. An empty field leaves the column out.",
    )


class RemovalSerializer(Sent):
    table = serializers.IntegerField(allow_null=True, min_value=1, help_text="Null: the reports.")


class ResultReadingSerializer(Sent):
    combine = serializers.ChoiceField(list(RULES), default="max")
    lowest = serializers.FloatField(allow_null=True, default=None)
    highest = serializers.FloatField(allow_null=True, default=None)
    lower_is_suspicious = serializers.BooleanField(default=False)
    dates = serializers.ChoiceField(list(DATE_ORDERS), allow_blank=True, default="")
    measure = serializers.ChoiceField(list(MEASURES), allow_blank=True, default="")
    optional_marks = serializers.BooleanField(default=False)
    tables = TableColumnsSerializer(many=True, default=list)


class ResultLabelSerializer(Sent):
    seen = serializers.CharField(help_text="The preview's `summary.sha256`.")
    vendor = serializers.CharField(max_length=MAX_TEXT)
    version = serializers.CharField(max_length=MAX_TEXT)
    name = serializers.CharField(max_length=MAX_TEXT, allow_blank=True, default="")
    trained_on = serializers.ListField(child=serializers.CharField(), default=list)


class ResultLineSerializer(serializers.Serializer[Line]):
    source = serializers.CharField()  # type: ignore[assignment]
    row = serializers.IntegerField(allow_null=True)
    identifiers = serializers.CharField()
    case = serializers.CharField()
    cause = serializers.CharField()


class _OfImport(InCollection):
    serializer_class: Any = ResultImportSerializer
    batch: ResultImport

    def find(self) -> None:
        super().find()
        self.batch = get_object_or_404(self.collection.result_imports, pk=self.kwargs["pk"])


class Imports(InCollection, Listing):
    """The imports of a vendor's results, newest first."""

    serializer_class = ResultImportSerializer

    def get_queryset(self) -> QuerySet[ResultImport]:
        return self.collection.result_imports.select_related("job").order_by("-pk")

    @extend_schema(request=None, responses={201: ResultImportSerializer})
    def post(self, request: Any, slug: str) -> Response:
        """Open an import of results."""
        batch = actions.open_results(collection=self.collection, by=request.user)
        return Response(ResultImportSerializer(batch).data, 201)


class Import(_OfImport):
    @extend_schema(responses=ResultImportSerializer)
    def get(self, request: Any, slug: str, pk: int) -> Response:
        """An import's state, and its preview."""
        return self.answer(self.batch)

    @extend_schema(responses={204: None})
    def delete(self, request: Any, slug: str, pk: int) -> Response:
        """Discard an import that is not finished."""
        actions.discard_results(batch=self.batch, by=request.user)
        return done()


class Files(_OfImport, Listing):
    """The import's tables and reports."""

    serializer_class = ResultFileSerializer
    max_bytes = actions.MAX_UPLOAD_BYTES + 2**20
    parser_classes = (MultiPartParser,)

    def get_queryset(self) -> QuerySet[ResultFile]:
        return self.batch.files.order_by("-is_table", "pk")

    @extend_schema(request=ResultUploadSerializer, responses={201: ResultFileSerializer})
    def post(self, request: Any, slug: str, pk: int) -> Response:
        """Add a table, a report or a zip of reports."""
        sent = self.sent(ResultUploadSerializer)["file"]
        file = actions.add_upload(
            batch=self.batch, name=sent.name, size=sent.size, pieces=sent.chunks(), by=request.user
        )
        return Response(ResultFileSerializer(file).data, 201)


class RemoveFiles(_OfImport):
    @extend_schema(request=RemovalSerializer, responses={204: None})
    def post(self, request: Any, slug: str, pk: int) -> Response:
        """Take out one table, or all the reports."""
        actions.remove_files(batch=self.batch, **self.sent(RemovalSerializer), by=request.user)
        return done()


class Preview(_OfImport):
    @extend_schema(request=ResultReadingSerializer, responses={202: ResultImportSerializer})
    def post(self, request: Any, slug: str, pk: int) -> Response:
        """Start the job that reads and joins the files. It stores no score."""
        sent = self.sent(ResultReadingSerializer)
        columns = {table["table"]: table["columns"] for table in sent.pop("tables")}
        reading = Reading(**sent)
        actions.preview_results(batch=self.batch, reading=reading, columns=columns, by=request.user)
        return self.answer(self.batch, 202)


class Confirm(_OfImport):
    @extend_schema(request=ResultLabelSerializer, responses={202: ResultImportSerializer})
    def post(self, request: Any, slug: str, pk: int) -> Response:
        """Start the job that stores the previewed scores and then starts the collection's run."""
        sent = self.sent(ResultLabelSerializer)
        seen = sent.pop("seen")
        actions.confirm_results(
            batch=self.batch, seen=seen, label=Label.of(**sent), by=request.user
        )
        return self.answer(self.batch, 202)


@extend_schema(parameters=[OpenApiParameter("list", enum=Kind.values, default="unmatched")])
class List(_OfImport, Listing):
    """Unmatched rows and reports, unscored cases, or remarks."""

    serializer_class = ResultLineSerializer

    def get_queryset(self) -> Any:
        if (kind := self.request.query_params.get("list", "unmatched")) not in Kind.values:
            raise serializers.ValidationError({"list": f"Use one of {', '.join(Kind.values)}."})
        return Lines(self.batch, kind)
