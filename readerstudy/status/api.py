from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from readerstudy.api.shapes import texts
from readerstudy.api.views import Endpoint
from readerstudy.jobs.api import JobSerializer
from readerstudy.jobs.models import Worker
from readerstudy.status.overview import overview


class WorkerSerializer(serializers.ModelSerializer[Worker]):
    queues = texts()
    is_alive = serializers.BooleanField()

    class Meta:
        model = Worker
        exclude = ("id",)


class BackupSerializer(serializers.Serializer[Any]):
    time = serializers.DateTimeField()
    by = serializers.CharField()
    complete = serializers.BooleanField()
    fingerprint = serializers.CharField()


class StatusSerializer(serializers.Serializer[Any]):
    version = serializers.CharField()
    problems = texts()
    workers = WorkerSerializer(many=True)
    active_jobs = JobSerializer(many=True)
    ended_jobs = JobSerializer(many=True)
    database = serializers.CharField()
    database_bytes = serializers.IntegerField()
    storage = serializers.CharField()
    free_bytes = serializers.IntegerField()
    disk_bytes = serializers.IntegerField()
    last_backup = BackupSerializer(allow_null=True)
    unsaved_changes = serializers.IntegerField()


class Status(Endpoint):
    serializer_class = StatusSerializer

    def get(self, request: Request) -> Response:
        """Workers, jobs, disk and the last backup, with each problem in words."""
        return self.answer(overview(by=self.user))
