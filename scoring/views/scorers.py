"""The list of scorers, and how to add one."""

from django.http import HttpResponse
from django.shortcuts import render

from readerstudy.pages import Request
from scoring import summary
from scoring.access import managed_by, offers_seen_by
from scoring.networks.scorer import missing_extra


def scorers(request: Request) -> HttpResponse:
    context = {
        "scorers": [
            {**summary.of_offer(name, offer), "kind": summary.KINDS[offer.kind]}
            for name, offer in offers_seen_by(request.user).items()
        ],
        "collections": managed_by(request.user),
        "missing_extra": missing_extra(),
    }
    return render(request, "scoring/scorers.html", context)
