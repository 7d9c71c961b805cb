"""A job's state, and cancelling and resuming it, for programs."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from readerstudy.accounts.permissions import Permission, require
from readerstudy.api.views import Endpoint, InScope, Listing
from readerstudy.jobs import actions
from readerstudy.jobs.models import Job


class JobSerializer(serializers.ModelSerializer[Job]):
    seconds_left = serializers.IntegerField(allow_null=True, read_only=True)
    waits_for = serializers.CharField(
        read_only=True, help_text="An outage that holds it up. It goes on by itself afterwards."
    )

    class Meta:
        model = Job
        fields = (
            *("id", "kind", "state", "stage", "done", "total", "seconds_left", "error"),
            *("waits_for", "created_at", "finished_at"),
        )
        read_only_fields = fields


class Jobs(InScope, Listing):
    """The jobs, newest first."""

    serializer_class = JobSerializer

    def get_queryset(self) -> QuerySet[Job]:
        return self.scope.jobs.order_by("-pk")


class State(Endpoint):
    @extend_schema(responses=JobSerializer)
    def get(self, request: Any, pk: int) -> Response:
        """Poll it until the state is done, failed or cancelled."""
        job = get_object_or_404(Job, pk=pk)
        require(request.user, Permission.OVERSEE, job.scope)
        return Response(JobSerializer(job).data)


class Cancel(Endpoint):
    @extend_schema(request=None, responses=JobSerializer)
    def post(self, request: Any, pk: int) -> Response:
        """Stop a job. What it has finished is kept."""
        job = get_object_or_404(Job, pk=pk)
        actions.cancel_job(job=job, by=request.user)
        return Response(JobSerializer(job).data)


class Resume(Endpoint):
    @extend_schema(request=None, responses=JobSerializer)
    def post(self, request: Any, pk: int) -> Response:
        """Queue a cancelled or failed job again."""
        job = get_object_or_404(Job, pk=pk)
        actions.resume_job(job=job, by=request.user)
        return Response(JobSerializer(job).data)


urlpatterns = [
    path("<int:pk>/", State.as_view(), name="job"),
    path("<int:pk>/cancel/", Cancel.as_view(), name="cancel_job"),
    path("<int:pk>/resume/", Resume.as_view(), name="resume_job"),
]
