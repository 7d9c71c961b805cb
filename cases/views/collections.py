"""The list of collections, and a collection's overview and imports."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from cases import census
from cases.actions import create_collection
from cases.browsing.charts import charts
from cases.browsing.index import index
from cases.browsing.selection import options
from cases.browsing.traits import NONE
from cases.forms import CollectionForm
from cases.importing import actions
from cases.models import Collection, Exclusion, Import
from cases.views.access import collection_for
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission, abilities, overseen_by, require
from readerstudy.pages import ReasonForm, Request, explained, form_page, page_of, posted


def home(request: Request) -> HttpResponse:
    overseen = Collection.objects.filter(scope__in=overseen_by(request.user))
    collections = overseen.select_related("scope").order_by("-pk")
    context = {
        "collections": [(collection, census.sizes(collection)) for collection in collections],
        "may": abilities(request.user, Scope.site()),
    }
    return render(request, "cases/home.html", context)


def create(request: Request) -> HttpResponse:
    require(request.user, Permission.CREATE_COLLECTION, Scope.site())
    form = CollectionForm(posted(request))
    if form.is_valid():
        with explained(form):
            return redirect(create_collection(**form.cleaned_data, by=request.user))
    return form_page(
        request,
        form,
        title="New collection",
        lead="You will see its outcomes, so you can never be a reader in its studies.",
        button="Create collection",
        back=reverse("cases:collections"),
    )


def collection(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug, Permission.OVERSEE)
    may = abilities(request.user, collection.scope)
    begun = collection.imports.filter(state=Import.State.OPEN, job__isnull=False, dry_run=False)
    context = {
        "collection": collection,
        "may": may,
        "sizes": census.sizes(collection),
        "unfinished": begun.select_related("job").order_by("pk"),
    }
    if may.get("manage_collection") and (counts := index(collection))["exams"]:
        by_split, *others = charts(counts)
        context |= {
            "by_split": by_split,
            "charts": others,
            "has_outcomes": bool(counts["exams"]["outcome"].keys() - {NONE}),
            "review": options(counts, "review"),
            "exclusions": [o for o in options(counts, "exclusion") if o.value in Exclusion.values],
        }
    return render(request, "cases/collection.html", context)


def import_list(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug, Permission.OVERSEE)
    imports = collection.imports.exclude(state=Import.State.DISCARDED, job=None)
    imports = imports.select_related("job").order_by("-pk")
    links = census.link_counts(collection)
    refused, page = dict(links["refused"]), page_of(request, imports)
    context = {
        "collection": collection,
        "may": abilities(request.user, collection.scope),
        "page": page,
        "imports": [(run, refused.get(run.pk)) for run in page],
        "has_links": links["has_names"],
    }
    return render(request, "cases/import_list.html", context)


def erase_links(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    form = ReasonForm(posted(request))
    if form.is_valid():
        with explained(form):
            actions.erase_links(collection=collection, **form.cleaned_data, by=request.user)
            messages.success(request, "The source names and identifiers are erased.")
            return redirect(collection)
    return form_page(
        request,
        form,
        title="Erase the link table",
        lead="This forgets the file name, patient ID and exam ID behind every image in "
        f"{collection.scope.name}, and cannot be undone. Images, outcomes and studies are kept.",
        button="Erase for good",
        irreversible=True,
        back=reverse("cases:import_list", args=[slug]),
    )
