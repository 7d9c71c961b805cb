"""One run, of a collection or of a study."""

from django.core.paginator import Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope
from readerstudy.pages import Request, page_of
from scoring import summary
from scoring.access import Sight, run_for
from scoring.views.overrides import override_url

LOGS_PER_PAGE = 3


def run(request: Request, pk: int) -> HttpResponse:
    run = run_for(request.user, pk)
    request.place = run.scope
    sight, facts = Sight.of(run, request.user), summary.of_run(run)
    hidden = sight.why_no_scores
    only_failed = bool(facts["failed"]) and (bool(hidden) or "failed" in request.GET)
    scores = run.scores.filter(score=None) if only_failed or hidden else run.scores.all()
    page = page_of(request, scores.order_by("case"), 25)
    members = sorted({name for score in page for name in score.members})
    logs = run.logs.order_by("-pk") if sight.shows_log else run.logs.none()
    in_study = run.scope.kind == Scope.Kind.STUDY
    context = {
        "frame": "studies/page.html" if in_study else "cases/page.html",
        "study": run.scope.study if in_study else None,
        "collection": run.collection,
        "run": facts,
        "sight": sight,
        "hidden": hidden,
        "override_url": override_url(run.scope, run=run.pk),
        "only_failed": only_failed,
        "page": page,
        "members": members,
        "rows": [(score, [score.members.get(name) for name in members]) for score in page],
        "logs": Paginator(logs, LOGS_PER_PAGE).get_page(request.GET.get("log")),
    }
    return render(request, "scoring/run.html", context)


def scores_csv(request: Request, pk: int) -> StreamingHttpResponse:
    return csv_response(request.user, pk)


def csv_response(by: Actor, pk: int) -> StreamingHttpResponse:
    pieces = summary.scores_csv(run_for(by, pk))
    name = content_disposition_header(True, f"scores-of-run-{pk}.csv") or ""
    return StreamingHttpResponse(
        pieces, content_type="text/csv; charset=utf-8", headers={"Content-Disposition": name}
    )
