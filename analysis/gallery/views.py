"""The gallery's list, one case in the viewer, and that case's images."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.http import urlencode

from analysis.gallery import selection
from analysis.gallery.access import require_gallery, stored_gallery
from analysis.gallery.attributes import by_attribute, in_order
from analysis.gallery.cards import card
from analysis.gallery.dossiers import dossier, dossiers, images_of
from analysis.gallery.selection import KINDS, SHARES, Choice, NothingToShowError, Stored
from analysis.rounding import label_of
from cases import thumbnails
from cases.displays import display_response
from readerstudy.pages import Request
from studies.models import Study
from studies.views.access import study_for

PAGE_SIZE = 20
TABS = {
    "ai_caught": "The AI caught, readers missed",
    "readers_caught": "Readers caught, the AI missed",
    "ai_alarm": "The AI’s false alarms",
    "readers_alarm": "Readers’ false alarms",
}


def _study(request: Request, slug: str) -> Study:
    study = study_for(request, slug)
    require_gallery(study, request.user)
    return study


def _choice(request: Request, stored: Stored) -> Choice:
    named = {name: request.GET.get(name) for name in ("kind", "model", "arm", "readers")}
    return selection.choose(stored, **named, marked=request.GET.get("marked") == "1")


def _query(choice: Choice) -> str:
    return urlencode({**asdict(choice), "marked": int(choice.marked)})


def gallery(request: Request, slug: str) -> HttpResponse:
    study = _study(request, slug)
    context: dict[str, Any] = {"study": study}
    try:
        analysis, stored, notices = stored_gallery(study)
        context |= {"stale": analysis.is_stale(), "notices": notices}
        context |= _listing(request, study, stored, _choice(request, stored))
    except NothingToShowError as why:
        context["nothing"] = str(why)
    return render(request, "analysis/gallery/list.html", context)


def _listing(request: Request, study: Study, stored: Stored, choice: Choice) -> dict[str, Any]:
    page = Paginator(selection.listed(stored, choice), PAGE_SIZE).get_page(request.GET.get("page"))
    found = dossiers(study, [one.case for one in page], stored["models"])
    counts, most = selection.counts(stored, choice), max(a["readers"] for a in stored["arms"])
    return {
        "choice": choice,
        "kind": KINDS[choice.kind],
        "query": _query(choice),
        "sentence": selection.sentence(stored, choice),
        "tabs": [(name, label, counts[name]) for name, label in TABS.items()],
        "models": stored["models"],
        "arms": stored["arms"],
        "shares": [*SHARES.items(), *((str(n), f"At least {n}") for n in range(1, most + 1))],
        "can_mark": selection.knows_places(stored, choice),
        "page": page,
        "cards": [card(one, found[one.case], choice) for one in page],
        "breakdowns": by_attribute(stored, choice),
    }


def case(request: Request, slug: str, code: str) -> HttpResponse:
    study = _study(request, slug)
    analysis, stored, notices = stored_gallery(study)
    shown = dossier(study, code, stored)
    attributes = shown["truth"]["attributes"]
    questions = study.protocol.content["questions"]
    views = {i["id"]: f"{i['side']} {i['view']}" for exam in shown["exams"] for i in exam["images"]}
    context = {
        "study": study,
        "stale": analysis.is_stale(),
        "notices": notices,
        "dossier": shown,
        "attributes": [(label_of(name), attributes[name]) for name in in_order(set(attributes))],
        "lesions": [(one, views.get(one["image"])) for one in shown["truth"]["lesions"]],
        "reads": [
            (read, [*_marks(read["marks"], views), *_extras(read["extras"], questions)])
            for read in shown["reads"]
        ],
    }
    if "kind" in request.GET:
        context |= _neighbours(code, stored, _choice(request, stored))
    return render(request, "analysis/gallery/case.html", context)


def _marks(marks: list[dict[str, Any]], views: Mapping[int, str]) -> list[str]:
    return [f"{views.get(one['image'], '')} {one['finding']} {one['score']}" for one in marks]


def _extras(answers: Mapping[str, Any], questions: list[dict[str, Any]]) -> list[str]:
    """The answers to the study's own questions, in words."""

    def words(answer: Any) -> str:
        if isinstance(answer, dict):
            return ", ".join(f"{side} {one}" for side, one in answer.items() if one is not None)
        return str(answer)

    given = ((one["label"], answers.get(one["name"])) for one in questions)
    return [f"{label}: {words(answer)}" for label, answer in given if answer not in (None, {})]


def _neighbours(code: str, stored: Stored, choice: Choice) -> dict[str, Any]:
    codes = [one.case for one in selection.listed(stored, choice)]
    context = {"choice": choice, "query": _query(choice)}
    if code not in codes:
        return context
    place = codes.index(code)
    return context | {
        "kind": KINDS[choice.kind],
        "place": place + 1,
        "total": len(codes),
        "list_page": place // PAGE_SIZE + 1,
        "previous": codes[place - 1] if place else None,
        "next": codes[place + 1] if place + 1 < len(codes) else None,
    }


def image(request: Request, slug: str, code: str, index: int, form: str) -> HttpResponseBase:
    cases = _study(request, slug).cases.filter(truth__isnull=False)
    images = images_of(get_object_or_404(cases, code=code))
    if index >= len(images):
        raise Http404
    if form == "thumbnail":
        return HttpResponse(thumbnails.thumbnail(images[index]["sha256"], "small"), "image/jpeg")
    return display_response(images[index]["sha256"], preview=form == "preview")
