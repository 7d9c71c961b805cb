"""A collection's AI tab, and the public sets that it comes from."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from cases.sources import KNOWN, declare_sources, suggested
from cases.views.access import collection_for
from readerstudy.pages import Request, explained, page_of, posted
from scoring import summary
from scoring.actions import score_collection
from scoring.forms import RunForm, SourcesForm
from scoring.networks.scorer import missing_extra
from scoring.registry import offers_for
from scoring.views.overrides import offering_override


def ai(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    form = RunForm(offers_for(collection), posted(request))
    context: dict[str, Any] = {}
    if form.is_valid():
        with offering_override(form, collection.scope, context):
            run = score_collection(collection=collection, **form.cleaned_data, by=request.user)
            return redirect(run)
    page = page_of(request, collection.scope.scoring_runs.defer("inputs").order_by("-pk"), 10)
    context |= {
        "collection": collection,
        "form": form,
        "page": page,
        "runs": [summary.of_run(run) for run in page],
        "suggested": suggested(collection),
        "overrides": collection.scope.overrides.order_by("pk"),
        "missing_extra": missing_extra(),
    }
    return render(request, "scoring/collection.html", context)


def sources(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    likely = suggested(collection)
    initial = {
        "known": [name for name in (*collection.sources, *likely) if name in KNOWN],
        "others": "\n".join(name for name in collection.sources if name not in KNOWN),
    }
    form = SourcesForm(posted(request), initial=initial)
    back = reverse("scoring:collection", args=[slug])
    if form.is_valid():
        with explained(form):
            typed = form.cleaned_data
            names = [*typed["known"], *typed["others"].splitlines()]
            declare_sources(
                collection=collection, sources=names, reason=typed["reason"], by=request.user
            )
            return redirect(back)
    context = {"collection": collection, "form": form, "suggested": likely, "back": back}
    return render(request, "scoring/sources.html", context)
