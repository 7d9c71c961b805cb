"""What only a browser shows: forms that it refuses to send, and pages that a phone cannot hold."""

from playwright.sync_api import expect

from scoring.points.actions import fix_point
from tests import cast, clinic
from tests.analysis.rich import rich_study
from tests.analysis.studies import analysed
from tests.analysis.uploads import simulated_csv, uploaded

CLINIC, POINTS = "/collections/screening/clinic/", "/collections/screening/ai/points/"
REFUSED = "fields => fields.filter(one => !one.checkValidity()).map(one => one.name)"


def fits_a_phone(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.goto(address).ok
    assert page.evaluate("document.documentElement.scrollWidth") == 390, address
    for title in page.locator(".heading > :first-child").all():
        assert title.bounding_box()["width"] > 300, address
    brand, sections = (page.locator(f".masthead {x}").bounding_box() for x in (".brand", "nav"))
    assert sections["y"] >= brand["y"] + brand["height"]


def test_the_clinics_forms_can_be_sent_as_they_are_and_its_pages_fit(page, collection, cora):
    page.goto(f"{POINTS}new/")
    expect(page.locator("main")).to_contain_text("No run has finished yet.")
    clinic.fill_clinic(collection, cora, validation=40, test=100, prevalence=0.2)
    fix_point(collection=collection, scorer=clinic.SCORER, threshold=0.5, basis="A manual", by=cora)
    for address in (f"{POINTS}new/", f"{CLINIC}new/"):
        page.goto(address)
        assert page.locator("main :is(input, select)").evaluate_all(REFUSED) == []
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("h1")).to_contain_text("against the clinic")
    comparison = collection.comparisons.get()
    cast.finish(comparison.job)
    for address in (POINTS, CLINIC, comparison.get_absolute_url()):
        fits_a_phone(page, address)
    assert page.inner_text("main").count("so they give no PPV") == 1


def test_a_studys_forms_can_be_sent_as_they_are_and_its_pages_fit(page, collection, cora):
    analysed(rich_study(collection, cora, cases=12, readers=2))
    table = uploaded(cast.client_of(cora), simulated_csv(), name="a_long_name_for_a_pilot.csv")
    study = [f"/studies/pilot/{one}/" for one in ("explorations", "gallery", "results")]
    for address in (*study, "/statistics/power/", table.request["PATH_INFO"]):
        fits_a_phone(page, address)
        assert page.locator("main :is(input, select)").evaluate_all(REFUSED) == []
    fits_a_phone(page, "/statistics/analyse/")
