"""Collections."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases import census
from cases.actions import create_collection
from cases.api.access import InCollection
from cases.forms import CollectionForm
from cases.importing.actions import erase_links
from cases.models import Collection
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission, overseen_by, require
from readerstudy.api.shapes import of_form
from readerstudy.api.views import Listing, Reason, done

NewCollection = of_form(CollectionForm, "NewCollection")


class CollectionSerializer(serializers.ModelSerializer[Collection]):
    slug = serializers.CharField(source="scope.slug")
    name = serializers.CharField(source="scope.name")
    sizes = serializers.SerializerMethodField()

    class Meta:
        model = Collection
        fields = ("slug", "name", "synthetic", "sizes")

    def get_sizes(self, collection: Collection) -> dict[str, int]:
        return dict(census.sizes(collection))


class Collections(Listing):
    """The collections that you oversee, newest first."""

    serializer_class = CollectionSerializer

    def get_queryset(self) -> QuerySet[Collection]:
        overseen = Collection.objects.filter(scope__in=overseen_by(self.user))
        return overseen.select_related("scope").order_by("-pk")

    @extend_schema(request=NewCollection, responses={201: CollectionSerializer})
    def post(self, request: Request) -> Response:
        """Create a collection. You can then never be a reader in its studies."""
        require(self.user, Permission.CREATE_COLLECTION, Scope.site())
        return self.answer(create_collection(**self.sent(NewCollection), by=self.user), 201)


class OneCollection(InCollection):
    to_see = Permission.OVERSEE
    serializer_class = CollectionSerializer

    def get(self, request: Request, slug: str) -> Response:
        """One collection."""
        return self.answer(self.collection)


class EraseLinks(InCollection):
    @extend_schema(request=Reason, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Forget every source name and identifier, for good."""
        erase_links(collection=self.collection, **self.sent(Reason), by=self.user)
        return done()
