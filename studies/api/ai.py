"""A study's AI and the models that are compared with it. Overrides are signed in the browser."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from readerstudy.accounts.permissions import Permission
from readerstudy.api.shapes import Sent
from readerstudy.errors import RefusedError
from scoring.api.runs import ScoringRunSerializer
from scoring.registry import offers_for
from studies import ai_rules, ai_state
from studies.actions import ai as actions
from studies.ai_state import COMPARED, OWN, UNUSED
from studies.api.access import InStudy
from studies.feasibility import study_ai
from studies.models import Release, Study

USES = (OWN, COMPARED, UNUSED)


class StudyRunSerializer(serializers.Serializer[Any]):
    run = ScoringRunSerializer()
    use = serializers.ChoiceField(USES)
    threshold = serializers.FloatField(allow_null=True)
    from_point = serializers.BooleanField(help_text="The threshold is an operating point's.")
    basis = serializers.CharField(help_text="That point's description, once unblinded.")


class StudyAiSerializer(serializers.Serializer[Any]):
    scorer = serializers.CharField(help_text="The study's own AI; empty if it has none.")
    threshold = serializers.FloatField(allow_null=True)
    attachment = serializers.IntegerField(allow_null=True, help_text="Send it to release.")
    released = serializers.BooleanField()
    obstacles = serializers.ListField(child=serializers.CharField())
    scorers = serializers.ListField(child=serializers.CharField(), help_text="Those on offer.")
    runs = StudyRunSerializer(many=True)


class AiThresholdSerializer(Sent):
    threshold = serializers.FloatField(required=False, allow_null=True)
    point = serializers.IntegerField(
        required=False, allow_null=True, help_text="An operating point, instead of a threshold."
    )


class ChooseAiSerializer(AiThresholdSerializer):
    scorer = serializers.CharField(max_length=100, allow_blank=True)
    compare = serializers.BooleanField(
        default=False, help_text="Set it beside the study's AI, and not in its place."
    )


class UseRunSerializer(AiThresholdSerializer):
    use = serializers.ChoiceField(USES)


class ReleaseAiSerializer(Sent):
    attachment = serializers.IntegerField(help_text="As read before, so that nothing has changed.")


def _state(study: Study, status: int = 200) -> Response:
    scorer, threshold = study_ai(study)
    attached = study.ai
    state = {
        "scorer": scorer,
        "threshold": threshold,
        "attachment": attached and attached.pk,
        "released": Release.objects.filter(study=study).exists(),
        "obstacles": ai_rules.draft_obstacles(study)
        if study.state == Study.State.DRAFT
        else [overlap.obstacle() for overlap, _ in ai_state.unsigned_overlaps(study)],
        "scorers": list(offers_for(study.collection)),
        "runs": ai_state.runs(study),
    }
    return Response(StudyAiSerializer(state).data, status)


class _OfAi(InStudy):
    to_change = Permission.CONCLUDE_STUDY

    def sent(self, shape: type[serializers.Serializer[Any]]) -> Any:
        asked = super().sent(shape)
        if (pk := asked.get("point")) is not None:
            asked["point"] = ai_rules.point_numbered(self.study, self.user, pk)
        return asked


class StudyAi(_OfAi):
    @extend_schema(responses=StudyAiSerializer)
    def get(self, request: Any, slug: str) -> Response:
        """The study's AI and all its runs, without any score."""
        return _state(self.study)

    @extend_schema(request=ChooseAiSerializer, responses=StudyAiSerializer)
    def post(self, request: Any, slug: str) -> Response:
        """Start a run. On a draft, name the AI that starts when the study opens."""
        study = self.study
        asked = self.sent(ChooseAiSerializer)
        if study.state == Study.State.DRAFT and not asked["compare"]:
            del asked["compare"]
            actions.choose_ai(study=study, **asked, by=request.user)
        else:
            actions.score_study(study=study, **asked, by=request.user)
        return _state(study)


class UseRun(_OfAi):
    @extend_schema(request=UseRunSerializer, responses=StudyAiSerializer)
    def post(self, request: Any, slug: str, pk: int) -> Response:
        """Make a run the study's AI or a compared model, with this threshold; or set it aside."""
        study = self.study
        run = get_object_or_404(study.scope.scoring_runs.defer("inputs"), pk=pk)
        asked = self.sent(UseRunSerializer)
        use = asked.pop("use")
        if use != UNUSED:
            action = actions.attach_run if use == OWN else actions.compare_run
            action(study=study, run=run, **asked, by=request.user)
        elif any(value is not None for value in asked.values()):
            raise RefusedError("A run that is not used has no threshold.")
        elif (ai := study.ai) and ai.run_id == pk:
            actions.attach_run(study=study, run=None, by=request.user)
        else:
            actions.drop_comparison(study=study, run=run, by=request.user)
        return _state(study)


class ReleaseAi(_OfAi):
    @extend_schema(request=ReleaseAiSerializer, responses=StudyAiSerializer)
    def post(self, request: Any, slug: str) -> Response:
        """Freeze the study's AI as the one that aids the readers."""
        study = self.study
        seen = self.sent(ReleaseAiSerializer)["attachment"]
        actions.release_ai(study=study, seen=seen, by=request.user)
        return _state(study)
