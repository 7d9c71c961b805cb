"""The audit trail, for programs."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers

from readerstudy.api.shapes import Sent
from readerstudy.api.views import InScope, Listing
from readerstudy.audit.models import Event
from readerstudy.audit.search import matching


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = (
            *("number", "time", "actor", "role", "action", "subject"),
            *("old", "new", "reason", "hash"),
        )


class EventQuery(Sent):
    text = serializers.CharField(default="", max_length=200, help_text="Words, or a hash.")
    action = serializers.CharField(default="", max_length=60)
    actor = serializers.CharField(default="", max_length=150)
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)


@extend_schema_view(get=extend_schema(parameters=[EventQuery]))
class Trail(InScope, Listing):
    """The events, newest first. `old` and `new` are canonical JSON, as they were hashed."""

    serializer_class = EventSerializer

    def get_queryset(self) -> QuerySet[Event]:
        return matching(self.scope, self.asked(EventQuery))
