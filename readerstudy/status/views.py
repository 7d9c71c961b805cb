from django.http import HttpResponse
from django.shortcuts import render

from readerstudy.pages import Request
from readerstudy.status.overview import overview


def status(request: Request) -> HttpResponse:
    return render(request, "readerstudy/status/status.html", {"site": overview(by=request.user)})
