"""The signed acts on a whole study: lock, unlock and unblind."""

from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from readerstudy.accounts.permissions import Permission
from readerstudy.errors import RefusedError
from readerstudy.pages import Request, explained, posted
from readerstudy.stats.selection import counted
from studies.actions import signing
from studies.divergence import divergence
from studies.feasibility import plan_warnings
from studies.forms import SignedReasonForm
from studies.models import Signature, Study
from studies.progress import study_progress, total_owed
from studies.views.access import study_for

Kind = Signature.Kind
ACTS = {
    Kind.LOCK: signing.lock_study,
    Kind.UNLOCK: signing.unlock_study,
    Kind.UNBLIND: signing.unblind_study,
}
NO_AI = "No AI has scored this study. One chosen later makes the results exploratory."


def sign(request: Request, slug: str, kind: Kind) -> HttpResponse:
    study = study_for(request, slug, Permission.CONCLUDE_STUDY)
    if study.state != (needed := Study.State.LOCKED if kind == Kind.UNLOCK else Study.State.OPEN):
        raise RefusedError(f"The study is not {needed}.")
    form = SignedReasonForm(posted(request))
    context: dict[str, Any] = {
        "form": form,
        "title": f"{kind.label} {study.scope.name}",
        "lead": f"Your signature means: “{signing.MEANINGS[kind]}”",
        "button": f"Sign and {kind}",
        "back": study.get_absolute_url(),
    }
    if kind == Kind.LOCK:
        context |= _checklist(study)
        if not context["missing"]:
            del form.fields["reason"]
    else:
        form.fields["reason"].required = True
        if kind == Kind.UNBLIND and not study.ai:
            context["lead"] += f" {NO_AI}"
    if form.is_valid():
        with explained(form):
            signature = ACTS[kind](
                study=study,
                reason=form.cleaned_data.get("reason", ""),
                confirmation=form.confirm(request.user),
                by=request.user,
            )
            head = signing.receipt(signature)
            messages.success(request, f"Signed. Keep the trail's head elsewhere: {head}")
            return redirect(study)
    template = "studies/lock.html" if kind == Kind.LOCK else "readerstudy/form.html"
    return render(request, template, context)


def _checklist(study: Study) -> dict[str, Any]:
    rows = study_progress(study)
    checks = signing.lock_checks(study, rows)
    return {
        "study": study,
        "checks": checks,
        "blocked": any(checks.values()),
        "missing": total_owed(rows),
        "warnings": _warnings(study),
    }


def _warnings(study: Study) -> Iterator[str]:
    """What can be put right now, and after the lock only at the price of an exploratory result."""
    if not study.ai:
        yield NO_AI
    yield from plan_warnings(study)
    library = divergence(study)
    if differing := len(library.corrected) + len(library.unfit):
        yield f"The library now differs on {counted(differing, 'case')}. See the study's cases."
