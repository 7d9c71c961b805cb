from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from readerstudy.pages import Request
from scoring.networks.scorer import missing_extra
from scoring.pretrained import actions
from scoring.pretrained.state import state_for


def page(request: Request) -> HttpResponse:
    context = {"state": state_for(request.user), "missing_extra": missing_extra()}
    return render(request, "scoring/pretrained/mammoscreen.html", context)


@require_POST
def download(request: Request) -> HttpResponse:
    actions.start_download(by=request.user)
    return redirect("scoring:mammoscreen")


@require_POST
def from_folder(request: Request) -> HttpResponse:
    actions.register_from_folder(by=request.user)
    messages.success(request, "Both files match their published hashes, and are registered.")
    return redirect("scoring:mammoscreen")
