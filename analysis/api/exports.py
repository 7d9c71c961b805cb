"""A study's archives. Nothing is reachable while it is blinded."""

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis import actions
from analysis.api.access import InResults
from analysis.models import Export
from readerstudy.accounts.permissions import Permission
from readerstudy.api.views import Download, Listing
from readerstudy.jobs.api import JobSerializer


class ExportSerializer(serializers.ModelSerializer[Export]):
    stale = serializers.BooleanField(source="is_stale", help_text="The study has changed since.")

    class Meta:
        model = Export
        fields = ("id", "job", "filename", "sha256", "size", "head", "interim", "made_at", "stale")


class Exports(InResults, Listing):
    """The study's archives, newest first."""

    to_see = Permission.EXPORT
    serializer_class = ExportSerializer

    def get_queryset(self) -> QuerySet[Export]:
        return self.study.exports.order_by("-pk")

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Make an archive. It is listed once its job is done."""
        job = actions.start_export(study=self.study, by=self.user)
        return Response(JobSerializer(job).data, 202)


class Archive(InResults, Download):
    to_see = Permission.EXPORT

    @extend_schema(responses={(200, "application/zip"): bytes})
    def get(self, request: Request, slug: str, pk: int) -> FileResponse:
        """Download an archive. The trail records who took it."""
        export = get_object_or_404(self.study.exports, pk=pk)
        file = actions.download_export(export=export, by=self.user)
        return FileResponse(
            file, as_attachment=True, filename=export.filename, content_type="application/zip"
        )
