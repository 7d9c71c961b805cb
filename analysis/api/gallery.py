"""The gallery's list and cases, for those who may see its pages."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.gallery import selection
from analysis.gallery.access import require_gallery, stored_gallery
from analysis.gallery.attributes import by_attribute
from analysis.gallery.dossiers import dossier
from analysis.gallery.selection import KINDS, Choice
from readerstudy.api.shapes import Sent
from readerstudy.api.views import Listing
from studies.api.access import InStudy


class GalleryChoiceSerializer(Sent):
    kind = serializers.ChoiceField(list(KINDS), required=False)
    model = serializers.CharField(required=False, help_text="By default the study's own, AI.")
    arm = serializers.CharField(required=False, help_text="unaided (the default) or aided.")
    readers = serializers.CharField(
        required=False, help_text="How many disagree: most (the default), all, or the least number."
    )
    marked = serializers.BooleanField(
        required=False, help_text="A cancer is caught only by a recall with a mark on it."
    )


class GalleryEntrySerializer(serializers.Serializer[Any]):
    case = serializers.CharField()
    cancer = serializers.BooleanField()
    attributes = serializers.DictField(child=serializers.CharField())
    score = serializers.FloatField()
    model_recalls = serializers.BooleanField()
    model_marked = serializers.BooleanField(allow_null=True)
    reads = serializers.IntegerField()
    recalls = serializers.IntegerField()


class GalleryLevelSerializer(serializers.Serializer[Any]):
    value = serializers.CharField()
    cancers = serializers.IntegerField(allow_null=True)
    model_alone = serializers.IntegerField()
    readers_alone = serializers.IntegerField()


class GalleryAttributeSerializer(serializers.Serializer[Any]):
    attribute = serializers.CharField()
    levels = GalleryLevelSerializer(many=True)


class GallerySerializer(serializers.Serializer[Any]):
    analysis = serializers.IntegerField()
    stale = serializers.BooleanField()
    notices = serializers.ListField(child=serializers.CharField())
    choice = GalleryChoiceSerializer()
    sentence = serializers.CharField()
    counts = serializers.DictField(child=serializers.IntegerField())
    models = serializers.ListField(child=serializers.DictField())
    arms = serializers.ListField(child=serializers.DictField())
    attributes = GalleryAttributeSerializer(many=True)


class GalleryCaseSerializer(serializers.Serializer[Any]):
    case = serializers.CharField()
    age = serializers.IntegerField(allow_null=True)
    clinical_context = serializers.CharField(source="context")
    exams = serializers.ListField(child=serializers.DictField())
    truth = serializers.DictField()
    notices = serializers.ListField(child=serializers.CharField())
    reads = serializers.ListField(child=serializers.DictField())
    models = serializers.ListField(child=serializers.DictField())


class _InGallery(InStudy):
    def find(self) -> None:
        super().find()
        require_gallery(self.study, self.user)
        self.analysis, self.stored, self.notices = stored_gallery(self.study)

    def choice(self) -> Choice:
        return selection.choose(self.stored, **self.asked(GalleryChoiceSerializer))


class Gallery(_InGallery):
    @extend_schema(parameters=[GalleryChoiceSerializer], responses=GallerySerializer)
    def get(self, request: Request, slug: str) -> Response:
        """How many cases each side alone caught or recalled, in all and by attribute."""
        analysis, stored, choice = self.analysis, self.stored, self.choice()
        summary = {
            **stored,
            "analysis": analysis.pk,
            "stale": analysis.is_stale(),
            "notices": self.notices,
            "choice": choice,
            "sentence": selection.sentence(stored, choice),
            "counts": selection.counts(stored, choice),
            "attributes": by_attribute(stored, choice),
        }
        return Response(GallerySerializer(summary).data)


@extend_schema(parameters=[GalleryChoiceSerializer])
class GalleryCases(_InGallery, Listing):
    """The cases of one kind, the starkest disagreement first."""

    serializer_class = GalleryEntrySerializer

    def get_queryset(self) -> Any:
        return selection.listed(self.stored, self.choice())


class GalleryCase(_InGallery):
    serializer_class = GalleryCaseSerializer

    def get(self, request: Request, slug: str, code: str) -> Response:
        """A case's images, truth, reads and AI results. Boxes are in stored pixels."""
        return self.answer(dossier(self.study, code, self.stored) | {"notices": self.notices})
