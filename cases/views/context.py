"""The page on which a person checks each text that readers will see."""

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from cases.actions import approve_contexts
from cases.browsing.selection import Selection
from cases.context import highlighted
from cases.forms import TextForm
from cases.models import Case, Collection
from cases.views.access import collection_for
from readerstudy.pages import Request, form_page, posted

PER_PAGE = 50


def collection_context(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    page = Selection(collection, {"context": "waiting"}).page(PER_PAGE)
    cases, later = Case.objects.filter(exam__in=page.ids), page.total - len(page.ids)
    return review(request, collection, cases, collection.get_absolute_url(), later)


def edit(request: Request, slug: str, code: str) -> HttpResponse:
    collection = collection_for(request, slug)
    case = get_object_or_404(Case, exam__patient__collection=collection, exam__code=code)
    form = TextForm(posted(request), initial={"text": case.context})
    back = reverse("cases:exam", args=[slug, code])
    if form.is_valid():
        texts = {case.pk: form.cleaned_data["text"].replace("\r\n", "\n")}
        approve_contexts(collection=collection, texts=texts, by=request.user)
        return redirect(back)
    lead = "Readers see this text. Studies that are already open keep their own copy."
    title = f"Clinical context of exam {code}"
    return form_page(request, form, title=title, lead=lead, button="Approve", back=back)


def review(
    request: Request, collection: Collection, cases: QuerySet[Case], back: str, later: int = 0
) -> HttpResponse:
    """Review those of `cases` whose text is not approved. The caller has checked the permission.

    `later` more wait besides `cases`.
    """
    pending = cases.filter(context_approved=False).exclude(context="")
    if request.method == "POST":
        _approve(request, collection, pending)
        if later or pending.exists():
            return redirect(request.path)
        messages.success(request, "All of the clinical context is approved.")
        return redirect(back)
    shown = pending.select_related("exam").order_by("pk")[:PER_PAGE]
    context = {
        "collection": collection,
        "cases": [(case, list(highlighted(case.context))) for case in shown],
        "pending": pending.count() + later,
        "back": back,
    }
    return render(request, "cases/truth/context.html", context)


def _approve(request: Request, collection: Collection, pending: QuerySet[Case]) -> None:
    """Only the ticked texts, exactly as they were sent."""
    ticked = [int(pk) for pk in request.POST.getlist("approve") if pk.isdecimal() and len(pk) < 19]
    if not ticked:
        messages.error(request, "Nothing was saved. Tick each text that you approve.")
        return
    field, texts = TextForm.base_fields["text"], {}
    for pk in pending.filter(pk__in=ticked).values_list("pk", flat=True):
        try:
            texts[pk] = field.clean(request.POST.get(f"text-{pk}")).replace("\r\n", "\n")
        except forms.ValidationError as error:
            messages.error(request, f"One text was not approved. {error.messages[0]}")
    approve_contexts(collection=collection, texts=texts, by=request.user)
