"""An opened study's cases: their status, exclusions, and corrections from the library."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from readerstudy.accounts.permissions import Permission, require
from readerstudy.api.shapes import of_form, texts
from readerstudy.api.views import Listing, Reason
from readerstudy.errors import RefusedError
from studies.actions.amending import exclude_case
from studies.actions.correcting import adopt_corrections
from studies.api.access import InStudy
from studies.divergence import divergence
from studies.forms import CaseSearchForm, ExclusionForm
from studies.models import CaseExclusion, Study, StudyCase
from studies.views.cases import listed

Exclude = of_form(
    ExclusionForm,
    "Exclude",
    replace=serializers.BooleanField(help_text="By the next reserve case of its stratum."),
)


CaseQuery = of_form(CaseSearchForm, "CaseQuery")


class ExclusionSerializer(serializers.ModelSerializer[CaseExclusion]):
    replacement = serializers.CharField(source="replacement.code", allow_null=True)

    class Meta:
        model = CaseExclusion
        fields = ("reason", "replacement")


class StudyCaseSerializer(serializers.ModelSerializer[StudyCase]):
    exclusion = ExclusionSerializer(allow_null=True)
    replaces = serializers.CharField(source="replaces.case.code", allow_null=True)
    stratum = serializers.CharField(allow_null=True, help_text="Null until it is unblinded.")
    drawn_as = serializers.CharField(allow_null=True, help_text="Its outcome then; likewise.")
    corrected = serializers.CharField(allow_null=True, help_text="A later outcome; likewise.")

    class Meta:
        model = StudyCase
        fields = ("code", "kind", "exclusion", "replaces", "stratum", "drawn_as", "corrected")


class DivergenceSerializer(serializers.Serializer[Any]):
    corrected = serializers.IntegerField(help_text="Cases whose truth differs in the library.")
    unfit = texts(help_text="Cases that no correction can mend.")


@extend_schema_view(get=extend_schema(parameters=[CaseQuery]))
class Cases(InStudy, Listing):
    """The cases by their codes in the study."""

    serializer_class = StudyCaseSerializer

    def get_queryset(self) -> QuerySet[StudyCase]:
        return listed(self.study, **self.asked(CaseQuery))


class ExcludeCase(InStudy):
    @extend_schema(request=Exclude, responses={201: ExclusionSerializer})
    def post(self, request: Request, slug: str, code: str) -> Response:
        """Take a case out of every queue and the analysis, for good."""
        case = get_object_or_404(self.study.cases, code=code)
        exclusion = exclude_case(case=case, **self.sent(Exclude), by=self.user)
        return Response(ExclusionSerializer(exclusion).data, 201)


class Corrections(InStudy):
    serializer_class = DivergenceSerializer

    def get(self, request: Request, slug: str) -> Response:
        """How far the library has moved from the study's copy of the truth."""
        if self.study.state == Study.State.DRAFT:
            raise RefusedError("The study is not open yet.")
        found = divergence(self.study)
        return self.answer({"corrected": len(found.corrected), "unfit": found.unfit})

    @extend_schema(request=Reason)
    def post(self, request: Request, slug: str) -> Response:
        """Adopt all of the library's corrections. Name no case or outcome in the reason."""
        require(self.user, Permission.MANAGE_COLLECTION, self.study.collection.scope)
        adopt_corrections(study=self.study, **self.sent(Reason), by=self.user)
        return self.get(request, slug)
