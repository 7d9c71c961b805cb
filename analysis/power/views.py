"""The power page, and its curve."""

import math
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from analysis.power.answer import Answer, answer
from analysis.power.figure import power_curve
from analysis.power.forms import PowerForm, of_draft
from analysis.power.question import SOURCES, Pilot, Question, pilot_of, pilot_studies, sides_of
from analysis.rounding import capital
from analysis.upload.actions import MAX_BYTES, analyses_of
from analysis.upload.forms import changed, in_page_words
from readerstudy.accounts.permissions import Permission, require_manager
from readerstudy.errors import RefusedError
from readerstudy.pages import Request
from studies.views.access import study_for


def power(request: Request) -> HttpResponse:
    require_manager(request.user)
    if slug := request.GET.get("draft"):
        known = of_draft(study_for(request, slug, Permission.MANAGE_STUDY))
        if "metric" not in known:
            messages.warning(request, "The plan's endpoint needs a pilot. This is for the AUC.")
        return redirect(f"{reverse('analysis:power')}?{urlencode(known)}")
    form, pilot, found = _calculated(request)
    question = form.question()
    context: dict[str, Any] = {"form": form, "question": question, "sources": SOURCES}
    context |= {"pilot": pilot, "answer": found, "max_bytes": MAX_BYTES}
    context["pilot_notes"] = pilot and [in_page_words(note) for note in pilot.notes]
    if found:
        context["rows"] = [
            (row, [(_tenths(one), one >= question.target) for one in row.power])
            for row in found.rows
        ]
    return render(request, "analysis/power/power.html", context)


def _tenths(power: float) -> str:
    """Rounded down, so that neither a near miss nor near certainty reads as more."""
    return f"{min(math.floor(1000 * power + 1e-6), 999) / 10:.1f}"


def curve(request: Request, kind: str) -> FileResponse:
    require_manager(request.user)
    *_, found = _calculated(request)
    if found is None:
        raise Http404
    return power_curve(found).response(request, "power", kind)


def _calculated(request: Request) -> tuple[PowerForm, Pilot | None, Answer | None]:
    form, pilot, found, problem = PowerForm(request.GET), None, None, ""
    question, pilots = _with_pilots(request, form.question())
    comparisons = {}
    try:
        if pilot := pilot_of(question, request.user):
            comparisons = {one["key"]: _named(one) for one in pilot.comparisons}
            # The choice may still be that of the pilot which was shown before.
            if question.comparison not in comparisons:
                question = replace(question, comparison=next(iter(comparisons), ""))
        if form.is_valid():
            form = PowerForm.showing(question, form.cleaned_data["aim"])
            found = answer(question, pilot)
            form.fields["effect"].widget.attrs["placeholder"] = f"{found.effect:g}"
    except RefusedError as refusal:
        problem = str(refusal)
    if form.is_valid() and problem:
        form.refuse(problem)
    form.offer("study" if question.source == "study" else "analysis", pilots)
    form.offer("comparison", comparisons)
    return form, pilot, found


def _with_pilots(request: Request, question: Question) -> tuple[Question, dict[Any, str]]:
    """The pilots that this person can choose from. The first stands in for none."""
    if question.source == "study":
        studies = pilot_studies(request.user).filter(unblinded=True, analyses__isnull=False)
        names = dict(studies.values_list("scope__slug", "scope__name"))
        return replace(question, study=question.study or next(iter(names), "")), names
    if question.source == "file":
        done = analyses_of(request.user).exclude(sentence="").order_by("-pk")
        files = {
            one.pk: "; ".join(
                [one.table.name, *changed(one.options), f"{one.job.created_at:%Y-%m-%d %H:%M}"]
            )
            for one in done
        }
        return replace(question, analysis=question.analysis or next(iter(files), None)), files
    return question, {}


def _named(comparison: dict[str, Any]) -> str:
    return f"{capital(comparison['measure'])}: {' against '.join(sides_of(comparison))}"
