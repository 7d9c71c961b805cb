"""A collection's exams, by filter or by search."""

from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from cases.browsing.search import search
from cases.browsing.selection import Selection
from cases.forms import SearchForm
from cases.models import Exam, Image
from cases.tally import is_large
from cases.views.access import collection_for
from readerstudy.pages import Request, posted

PER_PAGE = 50
FILTERS = {
    "outcome": "Outcome",
    "exclusion": "Exclusion",
    "split": "Split",
    "age": "Age",
    "views": "Standard views",
    "priors": "Priors",
    "machine": "Machine",
    "attribute": "Attribute",
}


def _rows() -> QuerySet[Exam]:
    images = Image.objects.only("exam", "side", "view", "use").order_by("view", "-side", "pk")
    return Exam.objects.select_related("patient", "outcome").prefetch_related(
        Prefetch("images", images)
    )


def exam_list(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    selection = Selection(collection, request.GET)
    page = selection.page(PER_PAGE)
    context = {
        "collection": collection,
        "filters": [
            (facet, label, selection.menu(facet), selection.chosen.get(facet))
            for facet, label in FILTERS.items()
        ],
        "chosen": selection.chosen,
        "page": page,
        "exams": page.of(_rows()),
    }
    return render(request, "cases/exams.html", context)


def search_page(request: Request, slug: str) -> HttpResponse:
    """The words come by POST, because addresses are logged and these may name a woman."""
    collection = collection_for(request, slug)
    form = SearchForm(posted(request))
    if not form.is_valid():
        return redirect("cases:exams", slug)
    text, within = form.cleaned_data["text"], form.cleaned_data["within"]
    found = search(collection, text, within=within)
    if not (found.exam_ids or found.unstored or within or is_large(collection)):
        found, within = search(collection, text, within=True), True
    context = {
        "collection": collection,
        "text": text,
        "within": within,
        "found": found,
        "exams": _rows().filter(pk__in=found.exam_ids).order_by("pk"),
    }
    return render(request, "cases/search.html", context)
