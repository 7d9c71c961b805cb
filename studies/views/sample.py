"""Configuring the enrichment, checking what was drawn, and approving its clinical context."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from cases.actions import reopen_contexts
from cases.views.context import review
from readerstudy.accounts.permissions import Permission, abilities
from readerstudy.errors import RefusedError
from readerstudy.pages import Request, posted
from studies import composition as makeup
from studies.actions.drawing import draw_sample
from studies.models import Sample, Study
from studies.sampling import Design, editor, separation
from studies.sampling.appearance import seen_in
from studies.sampling.forms import SampleForm, sample_data
from studies.sampling.library import Library, remembered
from studies.sampling.preview import foresee
from studies.views.access import study_for


def sample(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug, Permission.MANAGE_STUDY)
    if study.state != Study.State.DRAFT and request.method != "POST":
        return render(request, "studies/sampling/sample.html", {"study": study})
    library = remembered(study.collection)
    data, refusal = posted(request), None
    try:
        if data is None:
            data = sample_data(study, library)
        elif "edit" in data:
            edited = data.copy()
            editor.edit(edited, data["edit"], library)
            data = edited
        else:
            form = SampleForm(library, data)
            drawn = draw_sample(
                study=study, design=form.design(), seed=form.chosen_seed(), by=request.user
            )
            messages.success(request, f"{len(drawn.exam_codes):,} cases are drawn.")
            return redirect(study)
    except RefusedError as error:
        refusal = error
    form = SampleForm(library, data)
    context = {"study": study, "form": form, "refusal": refusal, **_preview(study, library, form)}
    return render(request, "studies/sampling/sample.html", context)


def preview(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug, Permission.MANAGE_STUDY)
    library = remembered(study.collection)
    # The page posts, since many strata do not fit in an address.
    form = SampleForm(library, request.POST or request.GET)
    return render(request, "studies/sampling/preview.html", _preview(study, library, form))


def _preview(study: Study, library: Library, form: SampleForm) -> dict[str, Any]:
    return foresee(library, form, separation.barred_from_sample(study))


def composition(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug)
    context: dict[str, Any] = {"study": study, "may": abilities(request.user, study.scope)}
    if drawn := study.sample:
        design, cases = Design.from_json(drawn.design), seen_in(study)
        strata, tells = {s.name: s for s in design.strata}, makeup.tells(cases)
        context |= {
            "sample": drawn,
            "design": design,
            "strata": [
                {
                    **row,
                    "of": strata[row["stratum"]],
                    "weight": row["available"] / len(row["exams"]),
                }
                for row in drawn.drawn
            ],
            "warnings": makeup.strongest(tells),
            "table": makeup.table(cases, list(strata), tells),
            "is_small": len(cases) < makeup.FEW,
        }
    return render(request, "studies/sampling/composition.html", context)


def context(request: Request, slug: str) -> HttpResponse:
    study, drawn = for_review(request, slug)
    return review(request, study.collection, drawn.unapproved_contexts(), study.get_absolute_url())


@require_POST
def review_again(request: Request, slug: str) -> HttpResponse:
    study, drawn = for_review(request, slug)
    reopen_contexts(collection=study.collection, exams=drawn.shown_codes, by=request.user)
    return redirect("studies:context", slug)


def for_review(request: Request, slug: str) -> tuple[Study, Sample]:
    study = study_for(request, slug, Permission.MANAGE_STUDY)
    if not abilities(request.user, study.collection.scope).get("manage_collection"):
        raise RefusedError(f"Only a coordinator of {study.collection.scope} approves its context.")
    drawn = study.sample
    if drawn is None:
        raise RefusedError("Draw the sample first: only its cases need approval.")
    return study, drawn
