"""Runs, their scores and their logs. A run's job is cancelled and resumed under `jobs/`."""

from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from cases.api.access import InCollection
from cases.models import Split
from readerstudy.api.shapes import Sent, texts
from readerstudy.api.views import Download, Endpoint, Listing
from readerstudy.jobs.api import JobSerializer
from scoring import summary
from scoring.access import Sight, run_for
from scoring.actions import score_collection
from scoring.api.scorers import IdentitySerializer
from scoring.models import RunLog, Score, ScoringRun
from scoring.views.runs import csv_response


class ScoringRunSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    scope = serializers.DictField(child=serializers.CharField(), help_text="Its kind and slug.")
    scorer = serializers.CharField()
    identity = IdentitySerializer()
    trained_on = texts(help_text="The public sets that the scorer declared.")
    splits = texts(help_text="Empty for all cases.")
    started_at = serializers.DateTimeField()
    runtimes = serializers.ListField(
        child=serializers.DictField(), help_text="Each kind of device used, with its precision."
    )
    job = JobSerializer()
    scored = serializers.IntegerField()
    failed = serializers.IntegerField()
    unsigned_overlap = texts(
        help_text="Sets for which a person must sign an override, in the browser."
    )
    notices = texts(help_text="The overrides. Print them with every result.")

    def to_representation(self, instance: ScoringRun) -> dict[str, Any]:
        return super().to_representation(summary.of_run(instance))


class NewRunSerializer(Sent):
    scorer = serializers.CharField(max_length=100)
    splits = serializers.ListField(child=serializers.ChoiceField(Split.values), required=False)


class CaseScoreSerializer(serializers.ModelSerializer[Score]):
    class Meta:
        model = Score
        fields = ("case", "score", "breasts", "members", "marks", "failure")


class FailureSerializer(serializers.ModelSerializer[Score]):
    class Meta:
        model = Score
        fields = ("case", "failure")


class RunLogSerializer(serializers.ModelSerializer[RunLog]):
    class Meta:
        model = RunLog
        fields = ("text",)


class CollectionRuns(InCollection, Listing):
    """The collection's runs, newest first."""

    serializer_class = ScoringRunSerializer

    def get_queryset(self) -> Any:
        return self.collection.scope.scoring_runs.defer("inputs").order_by("-pk")

    @extend_schema(request=NewRunSerializer, responses={201: ScoringRunSerializer})
    def post(self, request: Any, slug: str) -> Response:
        """Queue a run over all cases, or over some splits."""
        run = score_collection(
            collection=self.collection, **self.sent(NewRunSerializer), by=self.user
        )
        return Response(ScoringRunSerializer(run).data, 201)


class Run(Endpoint):
    @extend_schema(responses=ScoringRunSerializer)
    def get(self, request: Any, pk: int) -> Response:
        """A run of a collection or a study, with its progress."""
        return Response(ScoringRunSerializer(run_for(request.user, pk)).data)


class _OfRun(Listing):
    def sight(self) -> Sight:
        return Sight.of(run_for(self.user, self.kwargs["pk"]), self.user)


class Scores(_OfRun):
    """Each case's result so far. A study's are refused until it is unblinded."""

    serializer_class = CaseScoreSerializer

    def get_queryset(self) -> Any:
        sight = self.sight()
        sight.require_scores()
        self.notices = [override.notice for override in sight.overlap.overrides()]
        return sight.run.scores.order_by("case")

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        response.data["notices"] = self.notices
        return response


class Failures(_OfRun):
    """The cases that got no score, and why."""

    serializer_class = FailureSerializer

    def get_queryset(self) -> Any:
        return self.sight().run.scores.filter(score=None).order_by("case")


class Log(_OfRun):
    """What the scorer printed, newest first. While scores are hidden, only of a failed run."""

    serializer_class = RunLogSerializer

    def get_queryset(self) -> Any:
        sight = self.sight()
        if not sight.shows_log:
            sight.require_scores()
        return sight.run.logs.order_by("-pk")


class ScoresCsv(Download):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Any, pk: int) -> StreamingHttpResponse:
        """All scores of a collection's finished run."""
        return csv_response(request.user, pk)
