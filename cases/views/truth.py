"""Pages for outcomes, pathology terms and splits."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from cases.models import Exam, Outcome, Term
from cases.truth import actions, forms
from cases.truth.summary import terms_in_use, truth_summary
from cases.views.access import collection_for
from readerstudy.pages import Request, explained, form_page, page_of, posted


def truth(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    initial = {name: getattr(collection, name) for name in forms.WindowForm.base_fields}
    form = forms.WindowForm(posted(request), initial=initial)
    if form.is_valid():
        with explained(form):
            actions.set_windows(collection=collection, **form.cleaned_data, by=request.user)
            return redirect(request.path)
    cohorts = collection.cohorts.defer("pool", "members").order_by("-pk")
    context = {"collection": collection, "form": form, "cohorts": cohorts}
    return render(request, "cases/truth/truth.html", context | truth_summary(collection))


def terms(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    if request.method == "POST":
        sent = {
            pk: request.POST.get(f"term-{pk}")
            for pk in collection.terms.values_list("pk", flat=True)
        }
        verdicts = {pk: verdict for pk, verdict in sent.items() if verdict}
        actions.decide_terms(collection=collection, verdicts=verdicts, by=request.user)
        return redirect(request.get_full_path())
    page = page_of(request, terms_in_use(collection))
    context = {"collection": collection, "page": page, "verdicts": Term.Verdict.choices}
    return render(request, "cases/truth/terms.html", context)


def splits(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    form, back = forms.SplitForm(posted(request)), reverse("cases:truth", args=[slug])
    if form.is_valid():
        shares = dict(form.cleaned_data)
        seed = shares.pop("seed")
        with explained(form):
            actions.assign_splits(collection=collection, shares=shares, seed=seed, by=request.user)
            return redirect(back)
    lead = (
        "Each woman without a split gets one, for all her exams and for good. "
        "The shares hold within each outcome."
    )
    return form_page(request, form, title="Split the women", lead=lead, button="Split", back=back)


def outcome(request: Request, slug: str, code: str) -> HttpResponse:
    exam = get_object_or_404(Exam, patient__collection=collection_for(request, slug), code=code)
    given = Outcome.objects.filter(exam=exam, derived=False).values("value").first()
    form = forms.OutcomeForm(posted(request), initial=dict(given or {"value": ""}))
    back = reverse("cases:exam", args=[slug, code])
    if form.is_valid():
        with explained(form):
            actions.correct_outcome(exam=exam, **form.cleaned_data, by=request.user)
            return redirect(back)
    title, lead = f"Outcome of exam {code}", "Studies that are already open keep their own copy."
    return form_page(request, form, title=title, lead=lead, button="Correct", back=back)
