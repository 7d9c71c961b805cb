"""The reading room's API. Each view parses, calls one action, and answers through `blind`."""

from functools import cached_property
from typing import Any, cast

from django.http import FileResponse
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from cases.displays import display_response
from readerstudy.accounts.models import User
from readerstudy.api.authentication import SignedIn
from readerstudy.errors import NotAllowedError
from studies.actions import follow_up, reading
from studies.models import Enrolment
from viewer import access, blind, serializers


class ReaderView(APIView):
    # No token: only a person reads.
    authentication_classes = [SignedIn]
    permission_classes = [IsAuthenticated]
    parser_classes = [serializers.SmallJSONParser]

    def handle_exception(self, exc: Exception) -> Response:
        """The room's own shape for wrong answers: the faults by the name of each."""
        if isinstance(exc, ValidationError):
            return Response(exc.detail, 400)
        return super().handle_exception(exc)

    @property
    def reader(self) -> User:
        return cast(User, self.request.user)

    @cached_property
    def enrolment(self) -> Enrolment:
        return access.enrolment_for(self.reader, self.kwargs["token"])


class QueueView(ReaderView):
    def get(self, request: Request, token: str) -> Response:
        return Response(blind.queue(self.enrolment))


class SittingsView(ReaderView):
    def post(self, request: Request, token: str) -> Response:
        enrolment = self.enrolment
        sent = serializers.DisplaySerializer(data=request.data)
        sent.is_valid(raise_exception=True)
        sitting = reading.start_sitting(
            enrolment=enrolment, display=sent.validated_data, by=self.reader
        )
        return Response(blind.sitting(sitting), status=201)


class CaseView(ReaderView):
    def get(self, request: Request, token: str, position: int) -> Response:
        return Response(blind.case(self.enrolment, position))


class ImageView(ReaderView):
    def get(
        self, request: Request, token: str, position: int, index: int, preview: bool = False
    ) -> FileResponse:
        hashes = blind.image_hashes(self.enrolment, position)
        if index >= len(hashes):
            raise NotAllowedError
        return display_response(hashes[index], preview=preview)


class FlagView(ReaderView):
    def post(self, request: Request, token: str, position: int) -> Response:
        enrolment = self.enrolment
        sent = serializers.FlagSerializer(data=request.data)
        sent.is_valid(raise_exception=True)
        follow_up.flag_case(
            sitting=access.sitting_of(enrolment, sent.validated_data["sitting"]),
            position=position,
            reason=sent.validated_data["reason"],
            by=self.reader,
        )
        return Response(blind.flagged(enrolment))


class AnswerView(ReaderView):
    def parse(self, kind: type[serializers.ReadSerializer], position: int) -> dict[str, Any]:
        """The arguments of the action."""
        hashes = blind.image_hashes(self.enrolment, position)
        sent = kind(data=self.request.data, context={"hashes": hashes})
        sent.is_valid(raise_exception=True)
        values = sent.validated_data
        sitting = access.sitting_of(self.enrolment, values["sitting"])
        amending = {name: values[name] for name in ("replaces", "reason") if name in values}
        return {"sitting": sitting, "position": position, "submission": sent.submission, **amending}


class ReadView(AnswerView):
    def post(self, request: Request, token: str, position: int) -> Response:
        arguments = self.parse(serializers.ReadSerializer, position)
        revision = reading.submit_read(**arguments, by=self.reader)
        return Response(blind.stored(self.enrolment, revision))


class AmendmentsView(AnswerView):
    def post(self, request: Request, token: str, position: int) -> Response:
        arguments = self.parse(serializers.AmendmentSerializer, position)
        revision = reading.amend_read(**arguments, by=self.reader)
        return Response(blind.stored(self.enrolment, revision))
