from django.shortcuts import get_object_or_404

from cases.models import Collection
from readerstudy.accounts.permissions import Permission, require
from readerstudy.pages import Request


def collection_for(
    request: Request, slug: str, permission: Permission = Permission.MANAGE_COLLECTION
) -> Collection:
    """The collection of a page; a 404 for anyone without the permission."""
    collection = get_object_or_404(Collection.objects.select_related("scope"), scope__slug=slug)
    require(request.user, permission, collection.scope)
    request.place = collection.scope
    return collection
