"""A study's progress, from counts and times alone; and its reminders."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from readerstudy.accounts.api import NamedSerializer
from readerstudy.api.shapes import of_form
from readerstudy.api.views import Listing, done
from readerstudy.errors import RefusedError
from readerstudy.jobs.api import JobSerializer
from studies.actions.reminding import remind_reader, set_remind_days
from studies.api.access import InStudy
from studies.dashboard import Dashboard
from studies.models import Study
from studies.reader_forms import RemindDaysForm

RemindDays = of_form(RemindDaysForm, "RemindDays")


class TallySerializer(serializers.Serializer[Any]):
    read = serializers.IntegerField()
    owed = serializers.IntegerField()
    unsigned = serializers.IntegerField()
    flags = serializers.IntegerField()
    queries = serializers.IntegerField()
    median_seconds = serializers.FloatField(allow_null=True)


class RoundSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    tally = TallySerializer()


class ProgressSerializer(serializers.Serializer[Any]):
    person = NamedSerializer(source="enrolment.reader")
    code = serializers.CharField(source="enrolment.code")
    state = serializers.CharField()
    tally = TallySerializer()
    rounds = RoundSerializer(many=True)
    per_day = serializers.FloatField(allow_null=True)
    finish = serializers.DateTimeField(allow_null=True)
    resumes_at = serializers.DateTimeField(allow_null=True)
    last_active = serializers.DateTimeField(allow_null=True)
    small_sittings = serializers.IntegerField()


class DashboardSerializer(serializers.Serializer[Any]):
    tally = TallySerializer(help_text="Without withdrawn readers.")
    rounds = RoundSerializer(many=True)
    flags = serializers.IntegerField()
    queries = serializers.IntegerField()
    finish = serializers.DateTimeField(allow_null=True)
    remind_days = serializers.IntegerField(source="study.remind_days")
    readers = ProgressSerializer(many=True)


class FastReadSerializer(serializers.Serializer[Any]):
    read = serializers.IntegerField()
    reader = serializers.CharField(source="by.enrolment.code")
    case = serializers.CharField()
    seconds = serializers.FloatField()
    time = serializers.DateTimeField()
    queried = serializers.BooleanField()


def _board(study: Study) -> Dashboard:
    if study.state == Study.State.DRAFT:
        raise RefusedError("The study is not open yet.")
    return Dashboard(study)


class Progress(InStudy):
    serializer_class = DashboardSerializer

    def get(self, request: Request, slug: str) -> Response:
        """How far the study and each reader have come."""
        return self.answer(_board(self.study))


class FastReads(InStudy, Listing):
    """The reads that took less time than the protocol expects, newest first."""

    serializer_class = FastReadSerializer

    def get_queryset(self) -> Any:
        self.board = _board(self.study)
        return sorted(self.board.tally.fast, reverse=True)

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return self.board.fast_reads(super().paginate_queryset(queryset) or ())


class Remind(InStudy):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Mail a reader a reminder now."""
        enrolment = get_object_or_404(self.study.enrolments, reader=pk)
        return Response(JobSerializer(remind_reader(enrolment=enrolment, by=self.user)).data, 202)


class Reminders(InStudy):
    @extend_schema(request=RemindDays, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Set the idle days after which a reader is reminded; 0 for never."""
        set_remind_days(study=self.study, **self.sent(RemindDays), by=self.user)
        return done()
