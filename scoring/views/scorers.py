"""The list of scorers, and how to add one."""

from importlib.util import find_spec

from django.http import HttpResponse
from django.shortcuts import render

from readerstudy.pages import Request
from scoring import summary
from scoring.access import managed_by, offers_seen_by

AI_EXTRA = ("torch", "timm", "safetensors")


def has_ai_extra() -> bool:
    return all(map(find_spec, AI_EXTRA))


def scorers(request: Request) -> HttpResponse:
    context = {
        "scorers": [
            {**summary.of_offer(name, offer), "kind": summary.KINDS[offer.kind]}
            for name, offer in offers_seen_by(request.user).items()
        ],
        "collections": managed_by(request.user),
        "has_ai_extra": has_ai_extra(),
    }
    return render(request, "scoring/scorers.html", context)
