"""The scorers on offer, and the public sets that a collection comes from."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from cases.api.access import InCollection
from cases.models import Collection
from cases.sources import MAX_LENGTH, MAX_NAMES, declare_sources, suggested
from readerstudy.api.shapes import Sent
from readerstudy.api.views import Listing
from scoring import summary
from scoring.access import offers_seen_by


class IdentitySerializer(serializers.Serializer[Any]):
    version = serializers.CharField(default="")
    sha256 = serializers.CharField()
    details = serializers.DictField(child=serializers.CharField(), default=dict)


class ScorerSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    kind = serializers.ChoiceField(list(summary.KINDS))
    identity = IdentitySerializer(allow_null=True)
    trained_on = serializers.ListField(child=serializers.CharField())
    unavailable = serializers.CharField(help_text="Why it cannot run; empty if it can.")
    url = serializers.CharField(help_text="Its own page, if it has one.")


class SourcesSerializer(Sent):
    sources = serializers.ListField(
        child=serializers.CharField(max_length=MAX_LENGTH), max_length=MAX_NAMES
    )
    suggested = serializers.ListField(
        child=serializers.CharField(),
        read_only=True,
        help_text="Undeclared sets whose table an import read.",
    )
    reason = serializers.CharField(
        max_length=500, required=False, write_only=True, help_text="Needed to take a set off."
    )


class Scorers(Listing):
    """Every scorer that you may see."""

    serializer_class = ScorerSerializer

    def get_queryset(self) -> Any:
        return [summary.of_offer(*named) for named in offers_seen_by(self.user).items()]


class Sources(InCollection):
    @extend_schema(responses=SourcesSerializer)
    def get(self, request: Any, slug: str) -> Response:
        """The public sets that the collection's images come from."""
        return _sources(self.collection)

    @extend_schema(request=SourcesSerializer, responses=SourcesSerializer)
    def post(self, request: Any, slug: str) -> Response:
        """Replace the list."""
        declare_sources(collection=self.collection, **self.sent(SourcesSerializer), by=self.user)
        return _sources(self.collection)


def _sources(collection: Collection) -> Response:
    both = {"sources": collection.sources, "suggested": suggested(collection)}
    return Response(SourcesSerializer(both).data)
