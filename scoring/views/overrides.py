"""The signature that lets a model score a set that it learned from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import urlencode

from cases.models import Collection
from cases.views.access import collection_for
from readerstudy.accounts.models import Scope
from readerstudy.audit import trail
from readerstudy.audit.canonical import digest
from readerstudy.errors import RefusedError
from readerstudy.pages import Request, explained, form_page, posted
from scoring.forms import OverrideForm
from scoring.overlap import ACTION, MEANING, Overlap, OverlapError, sign_override
from scoring.registry import usable_offer


def override_url(scope: Scope, **what: str | int) -> str:
    """Give `scorer`, a name, or `run`, an id."""
    page = "studies:override" if scope.kind == Scope.Kind.STUDY else "scoring:override"
    return f"{reverse(page, args=[scope.slug])}?{urlencode(what)}"


@contextmanager
def offering_override(form: forms.Form, scope: Scope, context: dict[str, Any]) -> Iterator[None]:
    """Like `explained`, and puts the way out of an overlap into the page's context."""
    with explained(form):
        try:
            yield
        except OverlapError:
            context["override_url"] = override_url(scope, scorer=form.cleaned_data["scorer"])
            raise


def in_collection(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    return sign(request, collection.scope, collection, reverse("scoring:collection", args=[slug]))


def sign(request: Request, scope: Scope, collection: Collection, back: str) -> HttpResponse:
    overlap = _asked(request, scope, collection)
    if not (sets := overlap.unsigned()):
        raise RefusedError(f"{overlap.scorer} needs no further override here.")
    shown = digest([overlap.model, sets])
    form = OverrideForm(posted(request), initial={"seen": shown})
    if form.is_valid():
        with explained(form):
            if form.cleaned_data["seen"] != shown:
                raise RefusedError("The model or the sources changed. Open this page again.")
            override = sign_override(
                overlap=overlap,
                reason=form.cleaned_data["reason"],
                confirmation=form.confirm(request.user),
                by=request.user,
            )
            head = trail.event_of(scope, ACTION, override).hash
            messages.success(request, f"Signed. Keep the trail's head elsewhere: {head}")
            return redirect(back)
    return form_page(
        request,
        form,
        title=f"Allow {overlap.scorer} despite the overlap",
        lead=f"It was trained on {' and '.join(sets)}, which was declared a source of "
        f"{collection.scope.name}. Your signature holds for this model in the {scope}, and "
        f"means: “{MEANING}”",
        button="Sign the override",
        back=back,
    )


def _asked(request: Request, scope: Scope, collection: Collection) -> Overlap:
    if pk := request.GET.get("run", "")[:12]:
        if not pk.isdecimal():
            raise Http404
        run = get_object_or_404(scope.scoring_runs.defer("inputs"), pk=int(pk))
        return Overlap.of_run(scope, collection, run)
    if not (name := request.GET.get("scorer", "")[:100]):
        raise RefusedError("An override is for one scorer. Follow the link on the AI page.")
    return Overlap.of_offer(scope, collection, name, usable_offer(name, collection))
