"""Flags and queries."""

from typing import Any

from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from readerstudy.accounts.permissions import Permission
from readerstudy.api.shapes import Sent, of_form
from readerstudy.api.views import Listing, Reason, done
from readerstudy.pages import ReasonForm
from studies import queries
from studies.actions import follow_up as actions
from studies.api.access import InStudy
from studies.models import Assignment, Flag, FlagDecision, Query, Read, Reply, Revision
from studies.reader_forms import QueryForm
from studies.views.follow_up import flags_of, queries_of, read_of

NewQuery = of_form(QueryForm, "NewQuery")
Decide = of_form(
    ReasonForm,
    "Decide",
    returned=serializers.BooleanField(help_text="To the reader; or it stays unread by them."),
)


class ReadQuery(Sent):
    reader = serializers.CharField(max_length=10, help_text="Their code.")
    case = serializers.CharField(max_length=60, help_text="Its code, or their label for it.")


class AssignmentSerializer(serializers.ModelSerializer[Assignment]):
    reader = serializers.CharField(source="enrolment.code")
    case = serializers.CharField(source="case.code")

    class Meta:
        model = Assignment
        fields = ("reader", "label", "case")


class DecisionSerializer(serializers.ModelSerializer[FlagDecision]):
    class Meta:
        model = FlagDecision
        fields = ("returned", "reason", "decided_at")


class FlagSerializer(serializers.ModelSerializer[Flag]):
    assignment = AssignmentSerializer()
    parked = serializers.BooleanField(help_text="It waits for a decision.")
    decision = DecisionSerializer(allow_null=True)

    class Meta:
        model = Flag
        fields = ("id", "assignment", "reason", "raised_at", "parked", "decision")


class ReadSummarySerializer(serializers.ModelSerializer[Read]):
    assignment = AssignmentSerializer()

    class Meta:
        model = Read
        fields: tuple[str, ...] = ("id", "assignment")


class RevisionSerializer(serializers.ModelSerializer[Revision]):
    class Meta:
        model = Revision
        fields = ("number", "submitted_at", "reason", "screening", "forced", "suspicion", "seconds")


class ReadSerializer(ReadSummarySerializer):
    revisions = RevisionSerializer(many=True)

    class Meta(ReadSummarySerializer.Meta):
        fields = (*ReadSummarySerializer.Meta.fields, "revisions")


class ReplySerializer(serializers.ModelSerializer[Reply]):
    author = serializers.CharField(source="author.name")

    class Meta:
        model = Reply
        fields = ("author", "text", "closes", "made_at")


class QuerySerializer(serializers.ModelSerializer[Query]):
    read = ReadSummarySerializer()
    author = serializers.CharField(source="author.name")
    thread = ReplySerializer(many=True)
    closed = serializers.BooleanField()
    amended = serializers.BooleanField()

    class Meta:
        model = Query
        fields = ("id", "read", "author", "text", "raised_at", "thread", "closed", "amended")


class Flags(InStudy, Listing):
    """Readers' technical flags. Those that wait come first."""

    serializer_class = FlagSerializer

    def get_queryset(self) -> QuerySet[Flag]:
        return flags_of(self.study)


class DecideFlag(InStudy):
    @extend_schema(request=Decide, responses={204: None})
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Return a flagged case to its reader, or leave it unread."""
        flag = get_object_or_404(flags_of(self.study), pk=pk)
        actions.decide_flag(flag=flag, **self.sent(Decide), by=self.user)
        return done()


class Queries(InStudy, Listing):
    """The team's queries. Open ones come first."""

    serializer_class = QuerySerializer

    def get_queryset(self) -> QuerySet[Query]:
        return queries_of(self.study)


class _Querying(InStudy):
    to_see = to_change = Permission.QUERY

    def raised(self, query: Query) -> Response:
        return Response(QuerySerializer(queries_of(self.study).get(pk=query.pk)).data, 201)


@extend_schema_view(get=extend_schema(parameters=[ReadQuery]))
class FindReads(_Querying, Listing):
    """One reader's reads of one case, to ask about."""

    serializer_class = ReadSummarySerializer

    def get_queryset(self) -> Any:
        asked = self.asked(ReadQuery)
        enrolment = self.study.enrolments.filter(code=asked["reader"]).first()
        return queries.find_reads(enrolment, asked["case"]) if enrolment else []


class OneRead(_Querying):
    serializer_class = ReadSerializer

    def get(self, request: Request, slug: str, pk: int) -> Response:
        """A read's answers, as the page of a query shows them."""
        read = read_of(self.study, pk)
        prefetch_related_objects([read], Prefetch("revisions", Revision.objects.order_by("number")))
        return self.answer(read)


class Ask(_Querying):
    @extend_schema(request=NewQuery, responses={201: QuerySerializer})
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Ask the reader about a read. Never hint at the case's outcome."""
        read = read_of(self.study, pk)
        return self.raised(actions.raise_query(read=read, **self.sent(NewQuery), by=self.user))


class AskWhyFast(_Querying):
    @extend_schema(request=None, responses={201: QuerySerializer})
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Ask, in standard words, why a read was so quick."""
        return self.raised(actions.query_fast_read(read=read_of(self.study, pk), by=self.user))


class CloseQuery(_Querying):
    @extend_schema(request=Reason, responses={204: None})
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Close a query. The reader does not see the reason."""
        query = get_object_or_404(queries_of(self.study), pk=pk)
        actions.close_query(query=query, text=self.sent(Reason)["reason"], by=self.user)
        return done()
