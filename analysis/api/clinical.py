"""A collection's comparisons of an AI with its clinical reads."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from analysis.clinical import actions, shown, views
from analysis.figures.canvas import THEMES, TYPES
from analysis.models import Comparison, ComparisonResult
from cases.api.access import InCollection
from cases.truth.eligibility import default_split
from readerstudy.api.views import Detail, Download, Listing
from scoring.api.points import MAX_ID, RunAndCasesSerializer, with_run_and_cases


class StartComparisonSerializer(RunAndCasesSerializer):
    points = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_ID),
        max_length=10,
        default=list,
        help_text="By default, the model's latest for each benchmark and for triage.",
    )
    windows = serializers.ListField(
        child=serializers.IntegerField(),
        max_length=actions.MAX_WINDOWS,
        default=list,
        help_text="In months, with the primary one first. By default, the collection's.",
    )
    enriched = serializers.BooleanField(allow_null=True, default=None)
    seed = serializers.IntegerField(allow_null=True, default=None)


class ComparisonResultSerializer(serializers.ModelSerializer[ComparisonResult]):
    caveats = serializers.SerializerMethodField()

    class Meta:
        model = ComparisonResult
        fields = ("sentence", "caveats", "inputs", "software", "made_at", "results")

    def get_caveats(self, result: ComparisonResult) -> list[str]:
        return shown.caveats(result)


class ComparisonSerializer(serializers.ModelSerializer[Comparison]):
    job = serializers.IntegerField(source="job.pk", read_only=True)
    state = serializers.CharField(source="job.state", read_only=True)
    error = serializers.CharField(source="job.error", read_only=True)

    class Meta:
        model = Comparison
        fields: tuple[str, ...] = (
            *("id", "run", "split", "cohort", "points", "windows", "margin", "enriched"),
            *("seed", "asked_at", "job", "state", "error"),
        )


class AnsweredComparisonSerializer(ComparisonSerializer):
    result = ComparisonResultSerializer(source="answer", read_only=True, allow_null=True)

    class Meta(ComparisonSerializer.Meta):
        fields = (*ComparisonSerializer.Meta.fields, "result")


class _Comparisons(InCollection):
    def get_queryset(self) -> QuerySet[Comparison]:
        return self.collection.comparisons.order_by("-pk")


class Comparisons(_Comparisons, Listing):
    """The comparisons with the clinic, newest first."""

    serializer_class = ComparisonSerializer

    @extend_schema(request=StartComparisonSerializer, responses={202: ComparisonSerializer})
    def post(self, request: Any, slug: str) -> Response:
        """Queue a comparison."""
        collection = self.collection
        sent = with_run_and_cases(
            self.sent(StartComparisonSerializer), collection, default_split(collection)
        )
        known = collection.operating_points
        sent["points"] = [get_object_or_404(known, pk=pk) for pk in sent["points"]]
        comparison = actions.start_comparison(collection=collection, **sent, by=request.user)
        return Response(ComparisonSerializer(comparison).data, 202)


class OneComparison(_Comparisons, Detail):
    """One comparison. `result` is null until the job is done."""

    serializer_class = AnsweredComparisonSerializer


class ComparisonFigure(InCollection, Download):
    @extend_schema(
        parameters=[
            OpenApiParameter("kind", str, "path", enum=list(TYPES)),
            OpenApiParameter("window", int),
            OpenApiParameter("theme", str, enum=list(THEMES)),
        ],
        responses={(200, media): bytes for media in TYPES.values()},
    )
    def get(self, request: Any, slug: str, pk: int, kind: str) -> HttpResponseBase:
        """The comparison's ROC figure."""
        return views.figure_response(request, self.collection, pk, kind)


class ComparisonInputs(InCollection, Download):
    @extend_schema(responses={(200, "text/csv"): str})
    def get(self, request: Any, slug: str, pk: int) -> HttpResponseBase:
        """The table that the result was computed from. The trail records the download."""
        return views.inputs_response(request, self.collection, pk)
