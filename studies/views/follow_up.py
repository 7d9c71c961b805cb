"""The team's pages for flags and queries."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from readerstudy.accounts.permissions import Permission, abilities
from readerstudy.pages import ReasonForm, Request, back, explained, posted
from studies import queries
from studies.actions import follow_up as actions
from studies.models import Flag, Query, Read, Reply, Study
from studies.progress import open_flags, queries_in
from studies.reader_forms import FindReadForm, FlagForm, QueryForm
from studies.views.access import study_for

PER_PAGE = 20


@require_safe
def follow_up(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug)
    form = FindReadForm(study, request.GET if "case" in request.GET else None)
    found = None
    if form.is_valid():
        found = queries.find_reads(form.cleaned_data["reader"], form.cleaned_data["case"])
    context = {
        "study": study,
        "form": form,
        "found": found,
        "flags": _paged(request, flags_of(study), "flags"),
        "queries": _paged(request, queries_of(study), "queries"),
        "may": abilities(request.user, study.scope),
    }
    return render(request, "studies/follow_up.html", context)


def decide(request: Request, slug: str, pk: int) -> HttpResponse:
    study = study_for(request, slug, Permission.MANAGE_STUDY)
    flag = get_object_or_404(flags_of(study), pk=pk)
    form, origin = FlagForm(posted(request)), reverse("studies:follow_up", args=[slug])
    if form.is_valid():
        with explained(form):
            actions.decide_flag(flag=flag, **form.cleaned_data, by=request.user)
            return redirect(origin)
    context = {"study": study, "flag": flag, "form": form, "back": origin}
    context["sees_library"] = "manage_collection" in abilities(request.user, study.collection.scope)
    return render(request, "studies/flag.html", context)


def ask(request: Request, slug: str, pk: int) -> HttpResponse:
    study = study_for(request, slug, Permission.QUERY)
    read, form = read_of(study, pk), QueryForm(posted(request))
    if form.is_valid():
        with explained(form):
            actions.raise_query(read=read, **form.cleaned_data, by=request.user)
            return redirect("studies:follow_up", slug)
    return _query_page(request, study, read, form=form, title="Query a read", button="Send query")


@require_POST
def ask_why_fast(request: Request, slug: str, pk: int) -> HttpResponse:
    read = read_of(study_for(request, slug, Permission.QUERY), pk)
    query = actions.query_fast_read(read=read, by=request.user)
    messages.success(request, f"{read.assignment.enrolment.code} was asked: “{query.text}”")
    return back(request)


def close(request: Request, slug: str, pk: int) -> HttpResponse:
    study = study_for(request, slug, Permission.QUERY)
    query, form = get_object_or_404(queries_of(study), pk=pk), ReasonForm(posted(request))
    form.fields["reason"].help_text = "It goes into the audit trail. The reader does not see it."
    if form.is_valid():
        with explained(form):
            actions.close_query(query=query, text=form.cleaned_data["reason"], by=request.user)
            return redirect("studies:follow_up", slug)
    wording = {"title": "Close a query", "button": "Close query"}
    return _query_page(request, study, query.read, form=form, query=query, **wording)


def _query_page(request: Request, study: Study, read: Read, **context: Any) -> HttpResponse:
    context |= {
        "read": read,
        "revisions": read.revisions.order_by("number"),
        "read_again": queries.is_read_again(read.assignment),
        "too_late": not queries.can_be_asked(read.assignment) and queries.TOO_LATE,
        "back": reverse("studies:follow_up", args=[study.scope.slug]),
    }
    return render(request, "studies/query.html", context)


def read_of(study: Study, pk: int) -> Read:
    return get_object_or_404(Read, assignment__enrolment__study=study, pk=pk)


def flags_of(study: Study) -> QuerySet[Flag]:
    parked = open_flags(study.pk).filter(pk=OuterRef("pk"))
    flags = Flag.objects.filter(sitting__enrolment__study=study).annotate(parked=Exists(parked))
    case = ("assignment__case__exam", "assignment__case__exclusion")
    return flags.select_related("assignment__enrolment", "decision", *case).order_by(
        "-parked", "-pk"
    )


def queries_of(study: Study) -> QuerySet[Query]:
    closed = Exists(Reply.objects.filter(query=OuterRef("pk"), closes=True))
    return (
        queries_in(study.pk)
        .annotate(closed=closed, amended=queries.amended_since())
        .select_related("author", "read__assignment__enrolment", "read__assignment__case")
        .prefetch_related("replies__author")
        .order_by("closed", "-pk")
    )


def _paged(request: Request, rows: QuerySet[Any], name: str) -> dict[str, Any]:
    """One of two lists on a page, each of which keeps the other's place."""
    page = Paginator(rows, PER_PAGE).get_page(request.GET.get(name))

    def link(number: int) -> str:
        parameters = request.GET.copy()
        parameters[name] = str(number)
        return f"?{parameters.urlencode()}#{name}"

    return {"page": page, "previous": link(page.number - 1), "next": link(page.number + 1)}
