"""A collection's operating points."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from cases.api.access import InCollection
from cases.models import ClinicalRead, Collection, Split
from readerstudy.api.shapes import Sent
from readerstudy.api.views import Detail, Listing
from scoring.models import OperatingPoint
from scoring.points import actions
from scoring.points.aims import AIMS, DEFAULT_MARGIN, MAX_BASIS
from scoring.points.exams import weighted_cohort

# The largest id that the database takes.
MAX_ID = 2**63 - 1


class PointSerializer(serializers.ModelSerializer[OperatingPoint]):
    is_rule_out = serializers.BooleanField(read_only=True)

    class Meta:
        model = OperatingPoint
        fields = (
            *("id", "scorer", "model", "run", "benchmark", "aim", "is_rule_out"),
            *("threshold", "evidence", "description", "made_at"),
        )


class RunAndCasesSerializer(Sent):
    run = serializers.IntegerField(min_value=1, max_value=MAX_ID)
    cohort = serializers.IntegerField(
        min_value=1,
        max_value=MAX_ID,
        allow_null=True,
        required=False,
        help_text="Null for the split itself. By default its latest cohort with weights, if any.",
    )
    margin = serializers.FloatField(default=DEFAULT_MARGIN, help_text="0.05 is 5 points.")


def with_run_and_cases(sent: dict[str, Any], collection: Collection, split: str) -> dict[str, Any]:
    """With rows in place of the ids of a `RunAndCasesSerializer`."""
    sent["run"] = get_object_or_404(collection.scope.scoring_runs, pk=sent["run"])
    if "cohort" not in sent:
        sent["cohort"] = weighted_cohort(collection, split)
    elif sent["cohort"]:
        sent["cohort"] = get_object_or_404(collection.cohorts, pk=sent["cohort"])
    return sent


def _benchmark() -> serializers.ChoiceField:
    return serializers.ChoiceField(ClinicalRead.Role.choices, allow_blank=True, default="")


class ChoosePointSerializer(RunAndCasesSerializer):
    benchmark = _benchmark()
    aim = serializers.ChoiceField(list(AIMS.items()), allow_blank=True, default="")
    target = serializers.FloatField(allow_null=True, default=None, help_text="Such as 0.99.")
    without_sampled = serializers.BooleanField(default=False)


class FixedPointSerializer(Sent):
    scorer = serializers.CharField(max_length=100)
    threshold = serializers.FloatField()
    basis = serializers.CharField(max_length=MAX_BASIS)
    benchmark = _benchmark()
    rule_out = serializers.BooleanField(default=False)


class _Points(InCollection):
    serializer_class = PointSerializer

    def get_queryset(self) -> QuerySet[OperatingPoint]:
        return self.collection.operating_points.defer("women").order_by("-pk")


class Points(_Points, Listing):
    """The operating points, newest first."""

    @extend_schema(request=ChoosePointSerializer, responses={201: PointSerializer})
    def post(self, request: Any, slug: str) -> Response:
        """Choose a point on the validation split."""
        sent = with_run_and_cases(
            self.sent(ChoosePointSerializer), self.collection, Split.VALIDATION
        )
        point = actions.choose_point(collection=self.collection, **sent, by=request.user)
        return Response(PointSerializer(point).data, 201)


class Point(_Points, Detail):
    """One operating point."""


class FixedPoints(InCollection):
    @extend_schema(request=FixedPointSerializer, responses={201: PointSerializer})
    def post(self, request: Any, slug: str) -> Response:
        """Record a threshold that was fixed elsewhere."""
        sent = self.sent(FixedPointSerializer)
        point = actions.fix_point(collection=self.collection, **sent, by=request.user)
        return Response(PointSerializer(point).data, 201)
