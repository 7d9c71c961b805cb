"""A draft's settings, and an open study's versions of its protocol."""

from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from readerstudy.api.shapes import Sent, builder_of, serializer_of
from readerstudy.api.views import Listing, Reason
from readerstudy.errors import RefusedError
from studies import protocol, questions
from studies.actions.amending import amend_protocol
from studies.actions.design import edit_draft
from studies.api.access import InStudy
from studies.feasibility import study_ai
from studies.models import Profile, Protocol, Study
from studies.plan import Plan

PlanChanges = serializer_of(Plan, "PlanChanges")


class SettingsSerializer(serializers.ModelSerializer[Study]):
    questions = serializers.ListField(
        child=builder_of(questions.Question)(), max_length=questions.MAX_QUESTIONS, required=False
    )
    required = serializers.ListField(  # type: ignore[assignment]
        child=serializers.ChoiceField(list(Profile.QUALIFICATIONS)), required=False
    )
    plan = PlanChanges(required=False)

    class Meta:
        model = Study
        fields: tuple[str, ...] = Study.DRAFT_FIELDS


class SettingsChanges(Sent, SettingsSerializer):
    """What is left out stays as it is, within `plan` too. The AI is chosen under `ai/`."""

    class Meta(SettingsSerializer.Meta):
        fields = tuple(name for name in Study.DRAFT_FIELDS if name not in ("scorer", "threshold"))


class Amendment(Reason, SettingsSerializer):  # type: ignore[misc, valid-type]
    """What is left out stays as it is, within `plan` too."""

    class Meta(SettingsSerializer.Meta):
        fields = (*protocol.AMENDABLE, "reason")


class ProtocolSerializer(serializers.ModelSerializer[Protocol]):
    class Meta:
        model = Protocol
        fields = ("version", "reason", "content")


def _settings(study: Study, sent: dict[str, Any], state: str) -> dict[str, Any]:
    """As the actions take them. The study is held, so the rest of its plan stays current."""
    study.hold(state)
    if "plan" in sent:
        sent["plan"] = study.plan | sent["plan"]
    if "questions" in sent:
        sent["questions"] = [asdict(question) for question in sent["questions"]]
    return sent


class Settings(InStudy):
    serializer_class = SettingsSerializer

    def get(self, request: Request, slug: str) -> Response:
        """The design, form, reader requirements and analysis plan that now hold."""
        return self.answer(self.study)

    @extend_schema(request=SettingsChanges)
    def post(self, request: Request, slug: str) -> Response:
        """Change a draft's settings."""
        study, sent = self.study, self.sent(SettingsChanges)
        with transaction.atomic():
            edit_draft(study=study, **_settings(study, sent, Study.State.DRAFT), by=self.user)
        return self.answer(study)


class Protocols(InStudy, Listing):
    """The versions of an opened study's protocol, newest first."""

    serializer_class = ProtocolSerializer

    def get_queryset(self) -> QuerySet[Protocol]:
        return self.study.protocols.order_by("-version")

    @extend_schema(request=Amendment, responses={201: ProtocolSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Amend the protocol. Each reader agrees to the new version before their next case."""
        study, sent = self.study, self.sent(Amendment)
        with transaction.atomic():
            settings = _settings(study, sent, Study.State.OPEN)
            if settings.get("scorer", study.scorer) not in (study.scorer, study_ai(study)[0]):
                raise RefusedError("An amendment can only make the AI in use the planned one.")
            version = amend_protocol(study=study, **settings, by=self.user)
        return self.answer(version, 201)
