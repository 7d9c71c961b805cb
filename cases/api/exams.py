"""A collection's exams, and all that the library knows of each."""

from collections.abc import Sequence
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases.api.access import InCollection
from cases.browsing.index import index
from cases.browsing.search import search
from cases.browsing.selection import FACETS, Selection, options
from cases.forms import SearchForm
from cases.models import Biopsy, ClinicalRead, Exam, Image, Lesion, OutcomeCorrection
from cases.truth.outcomes import biopsies_of
from cases.views import exams as pages
from readerstudy.api.shapes import Sent, of_form, texts
from readerstudy.api.views import Download, Listing

Search = of_form(SearchForm, "Search")
ExamQuery = type(
    "ExamQuery",
    (Sent,),
    {facet: serializers.CharField(required=False, max_length=500) for facet in FACETS},
)


class ImageSerializer(serializers.ModelSerializer[Image]):
    class Meta:
        model = Image
        fields = (
            *("id", "sha256", "side", "view", "modifiers", "use", "aside_reason", "rows"),
            *("columns", "hanging", "spacing", "lossy", "machine", "checked", "excluded"),
        )


class LesionSerializer(serializers.ModelSerializer[Lesion]):
    class Meta:
        model = Lesion
        fields = ("image", "side", "kind", "malignant", "box")


class BiopsySerializer(serializers.ModelSerializer[Biopsy]):
    pathology = serializers.CharField(source="term.text")
    verdict = serializers.CharField(source="term.verdict")

    class Meta:
        model = Biopsy
        fields = ("date", "side", "pathology", "verdict")


class ClinicalReadSerializer(serializers.ModelSerializer[ClinicalRead]):
    class Meta:
        model = ClinicalRead
        fields = ("role", "reader", "opinion", "birads", "grounds")


class OutcomeCorrectionSerializer(serializers.ModelSerializer[OutcomeCorrection]):
    class Meta:
        model = OutcomeCorrection
        fields = ("old", "new", "reason", "made_by", "made_at")


class ExamSummarySerializer(serializers.ModelSerializer[Exam]):
    woman = serializers.CharField(source="patient.code")
    split = serializers.CharField(source="patient.split")
    outcome = serializers.CharField(source="outcome.value", allow_null=True)
    derived = serializers.BooleanField(source="outcome.derived", allow_null=True)

    class Meta:
        model = Exam
        fields: tuple[str, ...] = (
            *("code", "woman", "split", "date", "age", "outcome", "derived", "exclusion"),
        )


class ExamSerializer(ExamSummarySerializer):
    context = serializers.CharField(source="case.context", allow_null=True)  # type: ignore[assignment]
    context_approved = serializers.BooleanField(source="case.context_approved", allow_null=True)
    images = ImageSerializer(many=True)
    lesions = LesionSerializer(many=True)
    clinical_reads = ClinicalReadSerializer(many=True)
    corrections = OutcomeCorrectionSerializer(many=True)
    biopsies = serializers.SerializerMethodField()
    attributes = serializers.SerializerMethodField()

    class Meta(ExamSummarySerializer.Meta):
        fields = (
            *ExamSummarySerializer.Meta.fields,
            *("context", "context_approved", "images", "lesions", "clinical_reads"),
            *("biopsies", "attributes", "corrections"),
        )

    @extend_schema_field(BiopsySerializer(many=True))
    def get_biopsies(self, exam: Exam) -> Any:
        return BiopsySerializer(biopsies_of(exam), many=True).data

    def get_attributes(self, exam: Exam) -> dict[str, str]:
        return dict(exam.attributes.values_list("name", "value"))


class FacetSerializer(serializers.Serializer[Any]):
    facet = serializers.CharField()
    value = serializers.CharField()
    meaning = serializers.CharField()
    exams = serializers.IntegerField()


class FoundSerializer(serializers.Serializer[Any]):
    exams = ExamSummarySerializer(many=True)
    unstored = texts(help_text="The names of files that became no image.")
    is_cut_short = serializers.BooleanField()


def _rows(ids: Sequence[int]) -> QuerySet[Exam]:
    return Exam.objects.filter(pk__in=ids).select_related("patient", "outcome").order_by("pk")


@extend_schema_view(get=extend_schema(parameters=[ExamQuery]))
class Exams(InCollection, Listing):
    """The exams that match every filter. `facets/` lists the values."""

    serializer_class = ExamSummarySerializer

    def get_queryset(self) -> Any:
        return Selection(self.collection, self.asked(ExamQuery)).ids()

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return list(_rows([int(pk) for pk in super().paginate_queryset(queryset) or ()]))


class Facets(InCollection, Listing):
    """What exams can be filtered by, with their numbers."""

    serializer_class = FacetSerializer

    def get_queryset(self) -> Any:
        counts = index(self.collection)
        return [
            {"facet": facet, "value": one.value, "meaning": one.label, "exams": one.exams}
            for facet in FACETS
            for one in options(counts, facet)
        ]


class FindExams(InCollection):
    only_reads = True
    serializer_class = FoundSerializer

    @extend_schema(request=Search)
    def post(self, request: Request, slug: str) -> Response:
        """Find exams by code or source name. It is a POST because addresses are logged."""
        found = search(self.collection, **self.sent(Search))
        unstored = [link.name for link in found.unstored]
        return self.answer(found._asdict() | {"exams": _rows(found.exam_ids), "unstored": unstored})


class InExam(InCollection):
    serializer_class: Any = ExamSerializer
    exam: Exam

    def find(self) -> None:
        super().find()
        ours = Exam.objects.filter(patient__collection=self.collection)
        self.exam = get_object_or_404(ours, code=self.kwargs["code"])


class OneExam(InExam):
    def get(self, request: Request, **_: Any) -> Response:
        """One exam, with its images and its truth."""
        return self.answer(self.exam)


class Thumbnail(Download):
    @extend_schema(responses={(200, "image/jpeg"): bytes})
    def get(self, request: Request, slug: str, sha256: str, kind: str) -> HttpResponse:
        """A whole image, not yet hung: `small`, `large` or `stretched`."""
        return pages.thumbnail(cast(Any, request), slug, sha256, kind)
