"""A collection's trainings, and each one's progress, curves and card."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from cases.views.access import collection_for
from readerstudy.errors import RefusedError
from readerstudy.pages import Request, explained, posted
from scoring.models import Training
from scoring.training import card
from scoring.training.actions import obstacle, start_training
from scoring.training.curves import curves_of
from scoring.training.exams import FEWEST, women_by_outcome
from scoring.training.forms import TrainingForm, arguments


def trainings(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    form = TrainingForm(posted(request))
    if form.is_valid():
        with explained(form):
            sent = arguments(form.cleaned_data)
            return redirect(start_training(collection=collection, **sent, by=request.user))
    women = women_by_outcome(collection)
    context = {
        "collection": collection,
        "form": form,
        "obstacle": obstacle(women),
        "splits": [(split.label, *women[split]) for split in FEWEST],
        "trainings": collection.trainings.select_related("model").order_by("-pk"),
    }
    return render(request, "scoring/training/list.html", context)


def training(request: Request, slug: str, pk: int) -> HttpResponse:
    found = _training_for(request, slug, pk)
    epochs = list(found.epochs.order_by("number"))
    # A page that is open asks for its curves alone, and says how many epochs it has.
    is_poll = "HX-Request" in request.headers
    if is_poll and request.GET.get("epochs") == str(len(epochs)):
        return HttpResponse(status=204)
    context = {
        "collection": found.collection,
        "training": found,
        "job": found.job,
        "card": card.card_of(found),
        "epochs": epochs,
        "curves": curves_of(epochs, found.result.epoch if found.result else None),
    }
    return render(request, f"scoring/training/{'curves' if is_poll else 'training'}.html", context)


def model_card(request: Request, slug: str, pk: int) -> HttpResponse:
    found = _training_for(request, slug, pk)
    if not found.result:
        raise RefusedError("This training has not finished, so it has no model card yet.")
    headers = {"Content-Disposition": content_disposition_header(True, f"model-card-{pk}.txt")}
    return HttpResponse(card.as_text(found), "text/plain; charset=utf-8", headers=headers)


def _training_for(request: Request, slug: str, pk: int) -> Training:
    return get_object_or_404(collection_for(request, slug).trainings, pk=pk)
