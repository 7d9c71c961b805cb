from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit.search import SearchForm
from readerstudy.audit.trail import head
from readerstudy.pages import Request, page_of


def trail(request: Request, pk: int | None = None) -> HttpResponse:
    scope = Scope.site() if pk is None else get_object_or_404(Scope, pk=pk)
    require(request.user, Permission.OVERSEE, scope)
    if pk is not None:
        request.place = scope
    form = SearchForm(scope, request.GET)
    length, last_hash = head(scope)
    page = page_of(request, form.events())
    context = {"scope": scope, "form": form, "page": page, "length": length, "head": last_hash}
    return render(request, "readerstudy/audit/trail.html", context)
