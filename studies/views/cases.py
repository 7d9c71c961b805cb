"""An opened study's cases: their status, exclusions, and corrections from the library."""

from django.contrib import messages
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from readerstudy.accounts.permissions import Permission, abilities, require
from readerstudy.pages import ReasonForm, Request, explained, form_page, page_of, posted
from studies import roster
from studies.actions.amending import exclude_case
from studies.actions.correcting import adopt_corrections
from studies.divergence import divergence
from studies.forms import CaseSearchForm, ExclusionForm
from studies.models import Assignment, Correction, Study, StudyCase, Truth
from studies.views.access import study_for

Kind = StudyCase.Kind


def cases(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug)
    form = CaseSearchForm(request.GET)
    statuses = _statuses(study)
    page = page_of(request, listed(study, **(form.cleaned_data if form.is_valid() else {})))
    shown = list(page)
    assigned = Assignment.objects.filter(case__in=shown)
    reads = dict(assigned.values_list("case").annotate(Count("read")))
    context = {
        "study": study,
        "form": form,
        "page": page,
        "rows": [(case, reads.get(case.pk)) for case in shown],
        "counts": study.cases.aggregate(
            **{name: Count("pk", filter=test) for name, test in statuses.items()}
        ),
        "library": divergence(study) if study.state != Study.State.DRAFT else None,
        "may": abilities(request.user, study.scope),
        "may_there": abilities(request.user, study.collection.scope),
    }
    return render(request, "studies/cases.html", context)


def listed(study: Study, words: str = "", status: str = "") -> QuerySet[StudyCase]:
    rows = study.cases.select_related("exclusion__replacement", "replaces__case").defer("exams")
    rows = rows.filter(Q(code__icontains=words) | Q(exclusion__reason__icontains=words))
    rows = rows.filter(_statuses(study).get(status, Q()))
    # The trail gives readers' answers by case code, so no truth may stand beside a code yet.
    return (_with_truth(rows) if study.unblinded else rows).order_by("code")


def _statuses(study: Study) -> dict[str, Q]:
    return {
        "current": Q(pk__in=roster.current_cases(study).values("pk")),
        "reserve": Q(kind=Kind.RESERVE, replaces=None, exclusion=None),
        "training": Q(kind=Kind.TRAINING, exclusion=None),
        "excluded": Q(exclusion__isnull=False),
    }


def _with_truth(rows: QuerySet[StudyCase]) -> QuerySet[StudyCase]:
    truth = Truth.objects.filter(case=OuterRef("pk"))
    latest = Correction.objects.filter(case=OuterRef("pk")).order_by("-pk")
    return rows.annotate(
        stratum=Subquery(truth.values("stratum")),
        drawn_as=Subquery(truth.values("outcome")),
        corrected=Subquery(latest.values("outcome")[:1]),
    )


def exclude(request: Request, slug: str, code: str) -> HttpResponse:
    study = study_for(request, slug, Permission.MANAGE_STUDY)
    case = get_object_or_404(study.cases, code=code)
    form, back = ExclusionForm(posted(request)), reverse("studies:cases", args=[slug])
    # Any reserve at all: to say whether this case's stratum has one would betray the stratum.
    reserves = study.cases.filter(_statuses(study)["reserve"])
    replaceable = reserves.exists() and roster.current_cases(study).filter(pk=case.pk).exists()
    # A replacement that was asked for on an older page must be refused, and not dropped.
    if not replaceable and "replace" not in request.POST:
        del form.fields["replace"]
    if form.is_valid():
        with explained(form):
            done = exclude_case(
                case=case, **{"replace": False, **form.cleaned_data}, by=request.user
            )
            successor = f" {done.replacement.code} takes its place." if done.replacement else ""
            messages.success(request, f"{code} is excluded.{successor}")
            return redirect(back)
    lead = (
        "It leaves every reader's queue and the analysis. What was read of it is kept and "
        "exported. This cannot be undone."
    )
    title = f"Exclude {code}"
    return form_page(
        request,
        form,
        title=title,
        lead=lead,
        button="Exclude the case",
        back=back,
        irreversible=True,
    )


def adopt(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug, Permission.MANAGE_STUDY)
    require(request.user, Permission.MANAGE_COLLECTION, study.collection.scope)
    form, back = ReasonForm(posted(request)), reverse("studies:cases", args=[slug])
    form.fields["reason"].help_text = "It goes into the audit trail. Name no case or outcome."
    if form.is_valid():
        with explained(form):
            count = len(adopt_corrections(study=study, **form.cleaned_data, by=request.user))
            messages.success(request, f"Corrected the truth of {count:,} case{pluralize(count)}.")
            return redirect(back)
    lead = (
        "The study takes the library's present outcome, lesions and attributes for every case "
        "that differs, all at once. Strata and weights stay as drawn, and the earlier truth stays "
        "on record."
    )
    title = "Adopt the library's corrections"
    return form_page(request, form, title=title, lead=lead, button="Adopt them all", back=back)
