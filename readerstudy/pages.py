"""What all pages share: how they draw forms, page through rows and show a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from readerstudy.accounts.models import Scope, User
from readerstudy.errors import RefusedError

Row = TypeVar("Row", bound=Model)

# A figure's colours are inline styles: under the pages' policy it would be black in its own tab.
FIGURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Request(HttpRequest):
    """A request that has passed the sign-in middleware."""

    user: User
    # The study or collection that the page is under, set once the user is known to have access.
    place: Scope


class FormRenderer(TemplatesSetting):
    form_template_name = "readerstudy/fields.html"
    field_template_name = "readerstudy/field.html"


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=500, help_text="It goes into the audit trail.")


def posted(request: HttpRequest) -> Any:
    """The data to bind a form to: None unless the form was sent."""
    return request.POST if request.method == "POST" else None


@contextmanager
def explained(form: forms.BaseForm) -> Iterator[None]:
    """Show a refusal on the form, keeping what was typed."""
    try:
        yield
    except RefusedError as refusal:
        form.add_error(None, str(refusal))


def form_page(request: HttpRequest, form: forms.BaseForm, **context: Any) -> HttpResponse:
    """A page of one form. Give `title`, `button`, and maybe `lead`, `back`, `irreversible`."""
    return render(request, "readerstudy/form.html", {"form": form, **context})


def page_of(request: HttpRequest, rows: QuerySet[Row], size: int = 50) -> Page[Row]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def back(request: HttpRequest) -> HttpResponse:
    """Return to the page that the request came from."""
    origin = request.headers.get("Referer", "")
    ours = url_has_allowed_host_and_scheme(origin, request.get_host())
    return redirect(origin if ours else "/")


def notice(request: HttpRequest, title: str, text: str, status: int) -> HttpResponse:
    return render(request, "readerstudy/notice.html", {"title": title, "text": text}, status=status)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = "Nothing was changed. Go back, reload the page and send it again."
    return notice(request, "That page is out of date", text, 403)


class PageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Show a refusal that no form took, on the page whose button caused it."""
        if not isinstance(error, RefusedError):
            return None
        if request.method == "POST" and "Referer" in request.headers:
            messages.error(request, str(error))
            return back(request)
        return notice(request, "Not possible now", str(error), 409)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        """Workstations are shared: the back button must not show the last person's pages."""
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        if response.get("Content-Type") == "image/svg+xml":
            response["Content-Security-Policy"] = FIGURE_POLICY
        return response
