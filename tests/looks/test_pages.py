"""Every page in Chromium: light, dark and narrow."""

import errno
from functools import partial
from unittest.mock import Mock

import pyotp
import pytest
from django.test.signals import template_rendered
from django.urls import reverse

from analysis.actions import start_exploration, start_export
from analysis.findings.exploring import Options
from cases.sources import declare_sources
from readerstudy.accounts.models import User
from scoring.overlap import Overlap
from tests import cast
from tests.access.table import TABLE
from tests.access.world import World
from tests.analysis.rich import rich_study
from tests.analysis.studies import analysed
from tests.scoring.imported.conftest import desk, no_processes  # noqa: F401
from tests.sites import ROOT

pytestmark = pytest.mark.django_db(transaction=True)

ROLES = "XBAR"
# These need imported files, and so have a test of their own.
AFTER_IMPORTS = {"cases/report.html", "cases/search.html", "scoring/imported/report.html"}

SEND_EMPTY = """(field) => {
    for (const each of field.form.querySelectorAll("[required]")) each.value = "";
    HTMLFormElement.prototype.submit.call(field.form);
}"""


@pytest.fixture
def rendered():
    """The names of the templates that the server has used."""
    names = set()

    def note(template, **_):
        names.add(template.name)

    template_rendered.connect(note)
    yield names
    template_rendered.disconnect(note)


def visitor_of(name):
    """The first role that may see the address, or the reader if it is one for readers."""
    roles = "RB" if name.startswith("viewer:") else ROLES
    return next((role for role in roles if role in TABLE[name][0]), None)


def pages_of(world, role):
    """Each address that gives the role a whole page, with its status and its template."""
    for name in TABLE:
        if not name.startswith("api:") and visitor_of(name) == role:
            answer, _ = world.visit(role, "GET", name)
            if not answer.streaming and answer.content.lstrip().startswith(b"<!doctype"):
                yield name, answer.status_code, answer.templates[0].name


def see_addresses(inspector, world):
    """Also each template's form, as it comes back with errors."""
    page, refused = inspector.page, set()
    for role in ROLES:
        inspector.become(world.people.get(role))
        for name, status, template in pages_of(world, role):
            inspector.visit(name, world.address(name, False, None), status)
            needed = page.locator("main form[method=post]:not([role=search]) [required]")
            if template not in refused and needed.count():
                refused.add(template)
                with page.expect_navigation():
                    needed.first.evaluate(SEND_EMPTY)
                assert page.locator(".errorlist, .note.error").count(), name
                inspector.inspect(f"{name} refused")


def see_answers(inspector, world):
    """The pages that only answer a form."""
    page, password = inspector.page, {"Your password": cast.PASSWORD}
    checked = {"How you checked their identity": "In person"}
    invitee = {"Full name": "Nora Newcomer", **checked}
    for role, name, fields in (
        ("A", "accounts:invite", {**invitee, "User name": "nora"}),
        ("B", "studies:invite_reader", {**invitee, "User name": "nils"}),
        ("B", "accounts:make_token", {"What it is for": "Nightly import", **password}),
        ("B", "accounts:codes", password),
        ("A", "accounts:vouch", checked | password),
    ):
        inspector.become(world.people[role])
        page.goto(world.address(name, False, None))
        inspector.send(fields)
        inspector.inspect(f"{name} answered")

    User.objects.filter(username="sam").update(totp_secret=pyotp.random_base32())
    inspector.become(None)
    page.goto(reverse("accounts:sign_in"))
    inspector.send({"User name": "sam", "Password": cast.PASSWORD})
    inspector.inspect("accounts:code")


def see_errors(inspector, monkeypatch):
    inspector.visit("not found", "/no/such/page/", 404)
    inspector.page.goto(reverse("accounts:sign_in"))
    inspector.page.context.clear_cookies()
    inspector.send({"User name": "sam", "Password": "forgotten"})
    inspector.inspect("stale form")
    for status, error in {500: ValueError(), 503: OSError(errno.ENOSPC, "Full")}.items():
        monkeypatch.setattr("readerstudy.accounts.views.recovery.render", Mock(side_effect=error))
        inspector.visit(f"error {status}", reverse("accounts:recover"), status)


def test_every_page(inspector, rendered, collection, cora, monkeypatch):
    world = World(collection, cora)
    see_addresses(inspector, world)
    see_answers(inspector, world)
    see_errors(inspector, monkeypatch)
    assert not inspector.faults, inspector.report()
    folder = ROOT / "templates"
    pages = (path for path in folder.rglob("*.html") if "{% extends" in path.read_text())
    assert {path.relative_to(folder).as_posix() for path in pages} - rendered <= AFTER_IMPORTS


def test_the_reports_of_imports_and_a_search(inspector, rendered, desk):  # noqa: F811
    slug, scores = desk.collection.scope.slug, "accession,score\nACC2,0.9\nACC3,0.2\nACC9,0.1"
    inspector.become(desk.by)
    inspector.visit("import report", desk.collection.imports.get().get_absolute_url())
    batch = desk.preview(scores)
    address = reverse("scoring:imported", args=[slug, batch.pk])
    inspector.visit("results preview", address)
    cast.finish(desk.confirm(batch).run.job)
    inspector.visit("results report", address)
    inspector.page.goto(reverse("cases:exams", args=[slug]))
    inspector.page.get_by_role("searchbox").fill("ANNA")
    with inspector.page.expect_navigation():
        inspector.page.keyboard.press("Enter")
    inspector.inspect("search")
    assert not inspector.faults, inspector.report()
    assert rendered >= AFTER_IMPORTS


def test_an_aided_studys_results_with_an_overridden_overlap(
    inspector, collection, cora, ada, monkeypatch
):
    monkeypatch.setattr(cast, "fill", partial(cast.fill, files=True))
    plan = {"margin": 0.05, "prevalence": 0.006}
    study = rich_study(collection, cora, cases=24, readers=3, design="crossover", plan=plan)
    analysed(study)
    cast.finish(start_exploration(study=study, options=Options(study.plan), by=cora).job)
    cast.finish(start_export(study=study, by=ada))
    of_run = Overlap.of_run.__func__

    def learned_from_rsna(cls, scope, collection, run):
        run.trained_on = ["RSNA"] * (run.scorer == "Example detector")
        return of_run(cls, scope, collection, run)

    monkeypatch.setattr(Overlap, "of_run", classmethod(learned_from_rsna))
    declare_sources(collection=collection, sources=["RSNA"], by=cora)

    def visit(name, status=200):
        inspector.visit(f"aided {name} {status}", reverse(name, args=[study.scope.slug]), status)

    inspector.become(cora)
    visit("analysis:results", 409)
    visit("studies:ai")
    inspector.page.get_by_role("link", name="sign an override").first.click()
    inspector.page.get_by_label("Password").wait_for()
    inspector.inspect("aided override")
    inspector.send({"Reason": "Only a pilot", "User name": "cora", "Password": cast.PASSWORD})
    for name in ("studies:unlock", "analysis:results", "analysis:explorations", "analysis:gallery"):
        visit(name)
    inspector.become(ada)
    visit("analysis:exports")
    assert not inspector.faults, inspector.report()


def test_the_api_reference_with_an_endpoint_tried(inspector, cora):
    inspector.become(cora)
    page = inspector.page
    page.goto(reverse("accounts:api_docs"))
    page.locator("[data-tag=accounts]").click()
    page.get_by_text("Who is calling").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    page.locator(".live-responses-table").wait_for()
    inspector.inspect("API reference")
    assert not inspector.faults, inspector.report()


def test_a_figure_keeps_its_colours_in_a_tab_of_its_own(inspector, cora):
    inspector.become(cora)
    headers = inspector.page.goto(reverse("analysis:power_curve", args=["svg"])).headers
    strokes = inspector.page.evaluate(
        "[...document.querySelectorAll('path')].map((path) => getComputedStyle(path).stroke)"
    )
    assert len(set(strokes)) > 3
    assert headers["content-security-policy"].startswith("default-src 'none'; style-src")
