"""A person's own uploaded tables, and their analyses."""

from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.response import Response

from analysis.figures.canvas import TYPES
from analysis.models import TableAnalysis, UploadedTable
from analysis.table_analysis import Options
from analysis.upload import actions, views
from readerstudy.accounts.permissions import require_manager
from readerstudy.api.shapes import Sent, serializer_of
from readerstudy.api.views import Detail, Download, Endpoint, Listing, checked, done

TableOptionsSerializer = serializer_of(Options, "TableOptionsSerializer")


class TableUploadSerializer(Sent):
    file = serializers.FileField()
    options = serializers.JSONField(required=False, help_text="TableOptions, as JSON.")


class UploadedTableSerializer(serializers.ModelSerializer[UploadedTable]):
    class Meta:
        model = UploadedTable
        fields = ("id", "name", "sha256", "size", "uploaded_at")


class TableAnalysisSerializer(serializers.ModelSerializer[TableAnalysis]):
    table = UploadedTableSerializer()
    state = serializers.CharField(help_text="queued, running, done, refused, failed or cancelled.")
    started_at = serializers.DateTimeField(source="job.created_at")
    seed = serializers.IntegerField(
        default=None, allow_null=True, help_text="Null: no method here draws random numbers."
    )

    class Meta:
        model = TableAnalysis
        fields: tuple[str, ...] = (
            *("id", "table", "options", "state", "started_at"),
            *("software", "seed", "sentence", "problem"),
        )


class TableResultSerializer(TableAnalysisSerializer):
    result = serializers.DictField(
        source="found.result", allow_null=True, help_text="What `analyze --json` prints."
    )

    class Meta(TableAnalysisSerializer.Meta):
        fields = (*TableAnalysisSerializer.Meta.fields, "result")


def _options(given: Any) -> Options:
    return Options(**checked(TableOptionsSerializer, given))


class _OwnTables(Endpoint):
    serializer_class = UploadedTableSerializer

    def get_queryset(self) -> QuerySet[UploadedTable]:
        return actions.tables_of(self.user).order_by("-pk")


class Tables(_OwnTables, Listing):
    """The tables that you uploaded, newest first."""

    # Room for the options, and for the table's own, clearer refusal.
    max_bytes = 2 * actions.MAX_BYTES
    parser_classes = [MultiPartParser]

    @extend_schema(request=TableUploadSerializer, responses={202: TableAnalysisSerializer})
    def post(self, request: Any) -> Response:
        """Upload a table of reads, and start its first analysis."""
        require_manager(request.user)
        sent = self.sent(TableUploadSerializer)
        file, options = sent["file"], sent.get("options", {})
        analysis = actions.upload_table(file=file, options=_options(options), by=request.user)
        return Response(TableAnalysisSerializer(analysis).data, 202)


class Table(_OwnTables, Detail):
    """One of your tables."""

    def delete(self, request: Any, pk: int) -> Response:
        """Delete the table and its analyses."""
        actions.delete_table(table=self.get_object(), by=self.user)
        return done()


class TableAnalyses(Listing):
    """A table's analyses, newest first."""

    serializer_class = TableAnalysisSerializer

    def _table(self) -> UploadedTable:
        return get_object_or_404(actions.tables_of(self.user), pk=self.kwargs["pk"])

    def get_queryset(self) -> QuerySet[TableAnalysis]:
        return actions.analyses_of(self.user).filter(table=self._table()).order_by("-pk")

    @extend_schema(request=TableOptionsSerializer, responses={202: TableAnalysisSerializer})
    def post(self, request: Any, pk: int) -> Response:
        """Analyse the table again, with other options."""
        table, options = self._table(), _options(request.data)
        analysis = actions.start_table_analysis(table=table, options=options, by=request.user)
        return Response(TableAnalysisSerializer(analysis).data, 202)


class OneTableAnalysis(Detail):
    """One analysis of a table, with its result."""

    serializer_class = TableResultSerializer

    def get_queryset(self) -> QuerySet[TableAnalysis]:
        return actions.analyses_of(self.user)

    def delete(self, request: Any, pk: int) -> Response:
        """Delete the analysis."""
        actions.delete_table_analysis(analysis=self.get_object(), by=self.user)
        return done()


class TableFigure(Download):
    @extend_schema(responses={(200, media): bytes for media in TYPES.values()})
    def get(self, request: Any, pk: int, plot: str, kind: str) -> FileResponse:
        """The figure roc, forest or subgroups, as svg or png."""
        return views.figure(request, pk, plot, kind)
