"""Power and sample size. Nothing is stored."""

from typing import Any

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from analysis.figures.canvas import TYPES
from analysis.power.answer import answer
from analysis.power.figure import power_curve
from analysis.power.question import Pilot, Question, pilot_of
from readerstudy.accounts.permissions import require_manager
from readerstudy.api.shapes import serializer_of
from readerstudy.api.views import Download, Endpoint, checked

PowerQuestionSerializer = serializer_of(Question, "PowerQuestionSerializer")


class PowerRowSerializer(serializers.Serializer[Any]):
    readers = serializers.IntegerField()
    cases_needed = serializers.IntegerField(allow_null=True)
    power = serializers.ListField(child=serializers.FloatField())


class PowerAnswerSerializer(serializers.Serializer[Any]):
    sentence = serializers.CharField()
    methods = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())
    reachable = serializers.BooleanField()
    effect = serializers.FloatField()
    sample_size = serializers.DictField()
    planned = serializers.DictField(allow_null=True)
    variability = serializers.DictField()
    curves = serializers.ListField(child=serializers.DictField())
    columns = serializers.ListField(child=serializers.IntegerField())
    rows = PowerRowSerializer(many=True)
    comparisons = serializers.ListField(child=serializers.CharField())


def _asked(request: Any) -> tuple[Question, Pilot | None]:
    require_manager(request.user)
    given = {k: value for k, value in request.query_params.items() if value and k != "theme"}
    question = Question(**checked(PowerQuestionSerializer, given))
    return question, pilot_of(question, request.user)


class Power(Endpoint):
    @extend_schema(parameters=[PowerQuestionSerializer], responses=PowerAnswerSerializer)
    def get(self, request: Any) -> Response:
        """The cases that reach a target power, with power curves and a table of sizes."""
        question, pilot = _asked(request)
        keys = [one["key"] for one in pilot.comparisons] if pilot else []
        found = {**answer(question, pilot).as_dict(), "comparisons": keys}
        return Response(PowerAnswerSerializer(found).data)


class PowerCurve(Download):
    @extend_schema(
        parameters=[PowerQuestionSerializer],
        responses={(200, media): bytes for media in TYPES.values()},
    )
    def get(self, request: Any, kind: str) -> FileResponse:
        """The power curve, as svg or png."""
        return power_curve(answer(*_asked(request))).response(request, "power", kind)
