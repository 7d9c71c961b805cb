"""Approving the clinical context that readers will see."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases.actions import approve_contexts
from cases.api.access import InCollection
from cases.context import MAX_CONTEXT, highlighted
from cases.forms import TextForm
from cases.models import Case
from readerstudy.api.shapes import Sent, of_form
from readerstudy.api.views import Listing, done
from readerstudy.errors import RefusedError


class ContextSerializer(serializers.ModelSerializer[Case]):
    exam = serializers.CharField(source="exam.code")
    text = serializers.CharField(source="context")
    risks = serializers.SerializerMethodField(help_text="Words that may tell a result or a name.")

    class Meta:
        model = Case
        fields = ("exam", "text", "risks")

    def get_risks(self, case: Case) -> list[str]:
        return [piece.text for piece in highlighted(case.context) if piece.risk]


ApprovedText = of_form(
    TextForm,
    "ApprovedText",
    exam=serializers.CharField(max_length=20),
    # Not optional, or a slip would empty the text.
    text=serializers.CharField(allow_blank=True, max_length=MAX_CONTEXT),
)


class Approval(Sent):
    texts = serializers.ListField(child=ApprovedText(), max_length=1000)


class Contexts(InCollection, Listing):
    """The texts that wait for approval."""

    serializer_class = ContextSerializer

    def cases(self) -> QuerySet[Case]:
        return Case.objects.filter(exam__patient__collection=self.collection)

    def get_queryset(self) -> QuerySet[Case]:
        waiting = self.cases().filter(context_approved=False).exclude(context="")
        return waiting.select_related("exam").order_by("pk")

    @extend_schema(request=Approval, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Approve exactly these texts, which a person has read and may have edited."""
        sent = {one["exam"]: one["text"] for one in self.sent(Approval)["texts"]}
        ids = dict(self.cases().filter(exam__code__in=sent).values_list("exam__code", "pk"))
        if unknown := sent.keys() - ids.keys():
            raise RefusedError(f"The collection has no case {min(unknown)}. Nothing was approved.")
        texts = {ids[code]: text.replace("\r\n", "\n") for code, text in sent.items()}
        approve_contexts(collection=self.collection, texts=texts, by=self.user)
        return done()
