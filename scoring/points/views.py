"""A collection's operating points, and the two ways to set one."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from cases.models import Collection
from cases.views.access import collection_for
from readerstudy.pages import Request, explained, page_of, posted
from scoring.models import OperatingPoint
from scoring.points import actions
from scoring.points.aims import AIMS
from scoring.points.forms import ChooseForm, FixedForm


def points(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    page = page_of(request, collection.operating_points.defer("women").order_by("-pk"), 20)
    current = current_points(collection)
    rows = [(point, AIMS.get(point.aim, "Fixed"), point.pk in current) for point in page]
    context = {"collection": collection, "page": page, "rows": rows}
    context["scored"] = collection.scope.scoring_runs.finished().exists()
    return render(request, "scoring/points/points.html", context)


def current_points(collection: Collection) -> set[int]:
    """The ids of each model's latest point for each purpose."""
    every = OperatingPoint.objects.filter(collection=collection).only("model", "benchmark", "aim")
    return set({(one.model, one.purpose): one.pk for one in every.order_by("pk")}.values())


def choose(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    form = ChooseForm(posted(request), collection)
    if form.is_valid():
        with explained(form):
            actions.choose_point(collection=collection, **form.cleaned_data, by=request.user)
            return redirect("scoring:points", slug)
    context = {
        "collection": collection,
        "form": form,
        "title": "Choose an operating point",
        "lead": "It is chosen on validation cases alone, and can never be judged on those women.",
        "button": "Choose the point",
    }
    return render(request, "scoring/points/form.html", context)


def fix(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    form = FixedForm(posted(request), collection)
    if form.is_valid():
        with explained(form):
            actions.fix_point(collection=collection, **form.arguments(), by=request.user)
            return redirect("scoring:points", slug)
    context = {
        "collection": collection,
        "form": form,
        "title": "Enter a fixed threshold",
        "lead": "For a threshold that was settled without these cases, such as a vendor's.",
        "button": "Record the threshold",
    }
    return render(request, "scoring/points/form.html", context)
