"""mammoscreen: whether it is ready, and registering its weights."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from readerstudy.api.views import Endpoint
from readerstudy.jobs.models import Job
from scoring.pretrained import actions
from scoring.pretrained.state import state_for


class WeightsSerializer(serializers.Serializer[Any]):
    repository = serializers.CharField()
    revision = serializers.CharField()
    size = serializers.IntegerField(help_text="In bytes.")
    sha256 = serializers.CharField()


class DownloadSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = ("id", "state", "done", "total", "error")


class MammoscreenSerializer(serializers.Serializer[Any]):
    unavailable = serializers.CharField(source="offer.unavailable", help_text="Empty if ready.")
    caution = serializers.CharField()
    trained_on = serializers.ListField(source="offer.trained_on", child=serializers.CharField())
    files = WeightsSerializer(many=True)
    registered_at = serializers.DateTimeField(source="registration.time", allow_null=True)
    download = DownloadSerializer(allow_null=True, help_text="The latest, for administrators.")


def _state(request: Any, status: int = 200) -> Response:
    return Response(MammoscreenSerializer(state_for(request.user)).data, status)


class Mammoscreen(Endpoint):
    @extend_schema(responses=MammoscreenSerializer)
    def get(self, request: Any) -> Response:
        """Whether mammoscreen is ready, and its weights."""
        return _state(request)


class FromHub(Endpoint):
    @extend_schema(request=None, responses={202: MammoscreenSerializer})
    def post(self, request: Any) -> Response:
        """Start to download the weights from the hub."""
        actions.start_download(by=request.user)
        return _state(request, 202)

    @extend_schema(responses={200: MammoscreenSerializer})
    def delete(self, request: Any) -> Response:
        """Cancel the download."""
        actions.cancel_download(by=request.user)
        return _state(request)


class FromFolder(Endpoint):
    @extend_schema(request=None, responses=MammoscreenSerializer)
    def post(self, request: Any) -> Response:
        """Register the weights in READERSTUDY_WEIGHTS_FOLDER."""
        actions.register_from_folder(by=request.user)
        return _state(request)
