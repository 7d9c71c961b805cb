"""Setting a draft's protocol, reading its versions, and amending it."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from readerstudy.accounts.permissions import Permission, abilities
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.pages import Request, explained, posted
from studies import protocol, protocol_text
from studies import protocol_forms as forms
from studies.actions import opening
from studies.actions.amending import amend_protocol
from studies.actions.design import edit_draft
from studies.feasibility import study_ai
from studies.models import Study
from studies.progress import reader_grants
from studies.question_forms import QuestionEditor
from studies.views.access import study_for

PARTS: dict[str, tuple[type[forms.Part], str]] = {
    "design": (forms.DesignForm, "Design"),
    "form": (forms.ReadingForm, "Reading form"),
    "requirements": (forms.RequirementsForm, "Reader requirements"),
    "plan": (forms.PlanForm, "Analysis plan"),
}


def edit(request: Request, slug: str, part: str) -> HttpResponse:
    study = study_for(request, slug, Permission.MANAGE_STUDY)
    if study.state != Study.State.DRAFT:
        raise RefusedError("The protocol is frozen. An open study's protocol page can amend it.")

    def save(settings: dict[str, Any]) -> HttpResponse:
        edit_draft(study=study, **settings, by=request.user)
        return redirect(study)

    kind, title = PARTS[part]
    return _page(request, study, kind, save, title=title, back=study.get_absolute_url())


def amend(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug, Permission.MANAGE_STUDY)
    if study.state != Study.State.OPEN:
        raise RefusedError("Only an open study's protocol is amended.")
    back = reverse("studies:protocol", args=[slug])

    def save(settings: dict[str, Any]) -> HttpResponse:
        version = amend_protocol(study=study, **settings, by=request.user).version
        messages.success(request, f"Version {version} is in force. Each reader must agree to it.")
        return redirect(back)

    title = "Amend the protocol"
    return _page(request, study, forms.AmendmentForm, save, title=title, back=back, amending=True)


def _page(
    request: Request,
    study: Study,
    kind: type[forms.Part],
    save: Callable[[dict[str, Any]], HttpResponse],
    **context: Any,
) -> HttpResponse:
    current = {**protocol.settings_of(study), "scorer_in_use": study_ai(study)[0]}
    data = posted(request)
    form = kind(current, data)
    editor = QuestionEditor(study.questions, data) if issubclass(kind, forms.ReadingForm) else None
    # It stays that of the first showing, so a stale page cannot be saved at a second try.
    seen = data.get("seen", "") if data is not None else protocol.fingerprint(study)
    if editor and editor.arranged:
        form = kind(current, None, {field.name: field.data for field in form})
    elif data is not None:
        more = {"questions": editor.questions(_asked(study))} if editor else {}
        if form.is_valid() and None not in more.values():
            with explained(form):
                return save({**form.settings(), **more, "seen": seen})
    context |= {"study": study, "form": form, "editor": editor, "seen": seen}
    context["stale"] = seen != protocol.fingerprint(study)
    return render(request, "studies/settings.html", context)


def _asked(study: Study) -> set[str]:
    """The names of the questions of every version."""
    contents = study.protocols.values_list("content", flat=True)
    return {question["name"] for content in contents for question in content["questions"]}


def versions(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug)
    # Taken first: whoever opens the study from this page opens no later draft than it shows.
    events = trail.head(study.scope)[0]
    study.refresh_from_db(fields=Study.DRAFT_FIELDS)
    found = protocol_text.versions(study)
    agreed = {signature.signer_id for signature in found[0].agreements} if found else set()
    context = {
        "study": study,
        "versions": found,
        "clauses": found[0].clauses
        if found
        else protocol_text.clauses(protocol.settings_of(study)),
        "ai": protocol_text.ai_in_use(study),
        "obstacles": opening.obstacles(study) if study.state == Study.State.DRAFT else (),
        "events": events,
        "sample": study.sample,
        "training": study.training,
        "sites": study.sites.order_by("pk"),
        "awaited": [g.user.name for g in reader_grants(study) if g.user_id not in agreed],
        "may": abilities(request.user, study.scope),
    }
    return render(request, "studies/protocol.html", context)
