"""A reader's pages. Their templates are given what `blind` builds, and no model."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from readerstudy.errors import NotAllowedError
from readerstudy.pages import Request, explained, form_page, page_of, posted
from studies import progress
from studies.actions import follow_up, reading, signing
from studies.models import Revision, Signature
from viewer import access, blind
from viewer.allowed import Shown
from viewer.forms import MAX_REPLY, FindCaseForm, ReplyForm, SignReadsForm


def home(request: Request) -> HttpResponse:
    studies = [blind.standing(enrolment) for enrolment in access.own_enrolments(request.user)]
    for study in studies:
        study["step"] = _next_step(study)
    studies.sort(key=lambda study: ["sign", "answer", "agree", "read", None].index(study["step"]))
    return render(request, "viewer/home.html", {"studies": studies})


def _next_step(study: Shown) -> str | None:
    if study["locked"]:
        return None
    if study["unsigned"]:
        return "sign"
    if study["unanswered"]:
        return "answer"
    if study["gate"] and study["gate"]["name"] == "agreement" and study["left"]:
        return "agree"
    return "read" if study["due"] else None


def reads(request: Request, token: str) -> HttpResponse:
    enrolment = access.enrolment_for(request.user, token)
    answered = enrolment.assignments.filter(read__isnull=False).order_by("-position")
    find = FindCaseForm(request.GET)
    if find.is_valid() and find.cleaned_data["case"]:
        answered = answered.filter(number=find.cleaned_data["case"])
    page = page_of(request, answered)
    own = Revision.objects.filter(read__assignment__in=list(page))
    context = {
        "study": blind.standing(enrolment),
        "find": find,
        "page": page,
        "revisions": blind.revisions(
            enrolment, own.order_by("-read__assignment__position", "-number")
        ),
        "signatures": blind.signatures(enrolment),
    }
    return render(request, "viewer/reads.html", context)


def reopen(request: Request, token: str, position: int) -> HttpResponse:
    enrolment = access.enrolment_for(request.user, token)
    shown = blind.reopening(enrolment, position)
    form = forms.Form(posted(request))
    if form.is_valid():
        with explained(form):
            reading.reopen_read(enrolment=enrolment, position=position, by=request.user)
            return redirect("viewer:amend", token, position)
    lead = (
        "You can then see and amend it for an hour. Because you see the case again, its washout "
        f"of {shown['washout_days']} days starts anew. The other cases are not delayed."
    )
    title, back = f"Reopen {shown['label'].lower()}", reverse("viewer:reads", args=[token])
    return form_page(request, form, title=title, lead=lead, button="Reopen", back=back)


def queries(request: Request, token: str) -> HttpResponse:
    enrolment = access.enrolment_for(request.user, token)
    form = ReplyForm(posted(request))
    if form.is_valid():
        own = list(access.own_queries(enrolment))
        number = form.cleaned_data["query"]
        if number > len(own):
            raise NotAllowedError
        with explained(form):
            text = form.cleaned_data["text"]
            follow_up.answer_query(query=own[number - 1], text=text, by=request.user)
            return redirect("viewer:queries", token)
    listed = sorted(blind.queries(enrolment), key=lambda q: (q["closed"], bool(q["replies"])))
    context = {
        "study": blind.study(enrolment),
        "queries": listed,
        "form": form,
        "max_reply": MAX_REPLY,
    }
    return render(request, "viewer/queries.html", context)


@sensitive_post_parameters()
def sign(request: Request, token: str) -> HttpResponse:
    enrolment = access.enrolment_for(request.user, token)
    form = SignReadsForm(posted(request))
    if form.is_valid():
        with explained(form):
            signature = signing.sign_reads(
                enrolment=enrolment,
                count=form.cleaned_data["count"],
                confirmation=form.confirm(request.user),
                by=request.user,
            )
            number = progress.reader_signatures(enrolment).filter(pk__lte=signature.pk).count()
            return redirect("viewer:receipt", token, number)
    context = {
        "study": blind.study(enrolment),
        "form": form,
        "revisions": blind.revisions(enrolment, progress.unsigned(enrolment)),
        "meaning": signing.MEANINGS[Signature.Kind.READS],
    }
    return render(request, "viewer/sign.html", context)


def receipt(request: Request, token: str, number: int) -> HttpResponse:
    enrolment = access.enrolment_for(request.user, token)
    context = {"study": blind.study(enrolment), "signature": blind.receipt(enrolment, number)}
    return render(request, "viewer/receipt.html", context)
