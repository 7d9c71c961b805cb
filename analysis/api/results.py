"""A study's analyses, planned and exploratory. Nothing is reachable while it is blinded."""

from dataclasses import asdict
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis import actions, views
from analysis.access import with_notices
from analysis.api.access import InResults
from analysis.exploring.forms import FAILURES, MAX_SEED
from analysis.figures.canvas import TYPES
from analysis.findings.exploring import Options
from analysis.models import Analysis, Exploration, Explored
from readerstudy.accounts.permissions import Permission, require
from readerstudy.api.shapes import Sent
from readerstudy.api.views import Download, Listing
from readerstudy.jobs.api import JobSerializer
from readerstudy.stats import FIXED, METHODS
from studies.plan import ENDPOINTS, Plan


class AnalysisSummarySerializer(serializers.ModelSerializer[Analysis]):
    sentence = serializers.CharField(source="results.sentence")
    exploratory = serializers.BooleanField(source="results.exploratory")
    notices = serializers.SerializerMethodField(help_text="Print them with every result.")

    class Meta:
        model = Analysis
        fields = ["id", "job", "made_at", "inputs", "software", "sentence", "exploratory"]
        fields += ["notices"]

    def get_notices(self, analysis: Analysis) -> list[str]:
        shown = with_notices(analysis.results, analysis.study, analysis.made_at)
        return list(dict.fromkeys(shown["overrides"]))


class AnalysisSerializer(AnalysisSummarySerializer):
    stale = serializers.BooleanField(source="is_stale")
    results = serializers.SerializerMethodField()

    class Meta(AnalysisSummarySerializer.Meta):
        fields = [*AnalysisSummarySerializer.Meta.fields, "stale", "results", "curves"]

    def get_results(self, analysis: Analysis) -> dict[str, Any]:
        # It has the truth case by case, which only the gallery's own rule may hand out.
        return {name: one for name, one in analysis.results.items() if name != "discordance"}


class ExploredSerializer(serializers.ModelSerializer[Explored]):
    stale = serializers.BooleanField(source="is_stale")
    findings = serializers.SerializerMethodField()

    class Meta:
        model = Explored
        fields = ["made_at", "inputs", "software", "stale", "findings"]

    def get_findings(self, outcome: Explored) -> dict[str, Any]:
        return dict(with_notices(outcome.findings, outcome.exploration.study, outcome.made_at))


class ExplorationSummarySerializer(serializers.ModelSerializer[Exploration]):
    class Meta:
        model = Exploration
        fields = ["id", "asked_at", "options", "seed"]


class ExplorationSerializer(ExplorationSummarySerializer):
    job = JobSerializer()
    outcome = ExploredSerializer(allow_null=True)

    class Meta(ExplorationSummarySerializer.Meta):
        fields = [*ExplorationSummarySerializer.Meta.fields, "job", "outcome"]


class QuestionSerializer(Sent):
    """Whatever is left out is as planned."""

    primary = serializers.ChoiceField(list(ENDPOINTS), required=False)
    weighted = serializers.BooleanField(required=False)
    margin = serializers.FloatField(required=False, allow_null=True)
    prevalence = serializers.FloatField(required=False, allow_null=True)
    iou = serializers.FloatField(required=False)
    ai_marks = serializers.IntegerField(required=False)
    method = serializers.ChoiceField(METHODS, required=False)
    fixed = serializers.ChoiceField(FIXED, required=False, allow_null=True)
    run = serializers.IntegerField(required=False, allow_null=True, min_value=1, max_value=2**31)
    threshold = serializers.FloatField(required=False, allow_null=True)
    readers = serializers.ListField(
        child=serializers.CharField(max_length=10), required=False, max_length=1000
    )
    trait = serializers.CharField(required=False, allow_blank=True, max_length=60)
    first_answers = serializers.BooleanField(required=False)
    signed_only = serializers.BooleanField(required=False)
    keep_withdrawn = serializers.BooleanField(required=False)
    keep_excluded = serializers.BooleanField(required=False)
    ai_failures = serializers.ChoiceField(list(FAILURES), required=False)
    resample = serializers.BooleanField(required=False)
    seed = serializers.IntegerField(required=False, min_value=0, max_value=MAX_SEED)


class Analyses(InResults, Listing):
    """The study's planned analyses, newest first."""

    serializer_class = AnalysisSummarySerializer

    def get_queryset(self) -> QuerySet[Analysis]:
        return self.study.analyses.defer("curves").order_by("-pk")

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start the planned analysis."""
        job = actions.start_analysis(study=self.study, by=self.user)
        return Response(JobSerializer(job).data, status=202)


class OneAnalysis(InResults):
    serializer_class = AnalysisSerializer

    def get(self, request: Request, slug: str, pk: int) -> Response:
        """One analysis, with its results and curves."""
        return Response(AnalysisSerializer(get_object_or_404(self.study.analyses, pk=pk)).data)


class Explorations(InResults, Listing):
    """The study's exploratory analyses, newest first."""

    serializer_class = ExplorationSummarySerializer

    def get_queryset(self) -> QuerySet[Exploration]:
        return self.study.explorations.order_by("-pk")

    @extend_schema(request=QuestionSerializer, responses={202: ExplorationSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start an exploratory analysis."""
        study = self.study
        require(self.user, Permission.CONCLUDE_STUDY, study.scope)
        given = self.sent(QuestionSerializer)
        plan = {name: given.pop(name, one) for name, one in asdict(Plan(**study.plan)).items()}
        seed = given.pop("seed", None)
        options = Options(plan, **given)
        asked = actions.start_exploration(study=study, options=options, seed=seed, by=self.user)
        return Response(ExplorationSerializer(asked).data, status=202)


class OneExploration(InResults):
    serializer_class = ExplorationSerializer

    def get(self, request: Request, slug: str, pk: int) -> Response:
        """One exploration. `outcome` is null until its job is done."""
        asked = get_object_or_404(self.study.explorations, pk=pk)
        return Response(ExplorationSerializer(asked).data)


class AnalysisFigure(Download):
    """A figure of the report, by the name that its page gives it, as `svg` or `png`."""

    @extend_schema(responses={(200, media): bytes for media in TYPES.values()})
    def get(self, request: Request, slug: str, pk: int, figure: str, kind: str) -> HttpResponseBase:
        return views.figure(cast(Any, request), slug, pk, figure, kind)


class AnalysisReport(Download):
    @extend_schema(responses={(200, "application/pdf"): bytes})
    def get(self, request: Request, slug: str, pk: int) -> HttpResponseBase:
        """The report, as a PDF."""
        return views.report(cast(Any, request), slug, pk)
