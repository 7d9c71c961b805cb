from typing import Any, cast

from cases.models import Collection
from cases.views.access import collection_for
from readerstudy.accounts.permissions import Permission
from readerstudy.api.views import Endpoint


class InCollection(Endpoint):
    """By default, only for those who may see the collection's truth."""

    to_see = Permission.MANAGE_COLLECTION
    collection: Collection

    def find(self) -> None:
        self.collection = collection_for(cast(Any, self.request), self.kwargs["slug"], self.needed)
