import hashlib
import io
import json
from dataclasses import fields

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image
from playwright.sync_api import expect

from analysis.analyze import main
from analysis.models import TableAnalysis, UploadedTable
from analysis.table_analysis import Options
from analysis.upload import actions, job
from analysis.upload.forms import GROUPS, OptionsForm
from analysis.upload.outline import figures_of
from analysis.upload.work import _thinned
from readerstudy.audit.models import Event
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job
from readerstudy.stats import Reads, roc_curves
from readerstudy.tables import write_csv
from readerstudy.version import VERSION
from tests import cast
from tests.analysis.uploads import PAGE, simulated_csv, uploaded, waited

API = "/api/v1/"


@pytest.fixture
def client(cora):
    return cast.client_of(cora)


def wide_csv():
    chance = np.random.default_rng(1)
    rows = [(n // 2, "LR"[n % 2], n % 3 // 2, *chance.normal(n % 3, 1, 3)) for n in range(60)]
    return write_csv(("visit", "side", "biopsy", "<Lee>", "Kim", "Vendor"), rows).encode()


def again(client, page, **changes):
    """Send the page's form as a browser would, with these changes and no file."""
    sent = {one.name: one.value() for one in page.context["form"] if one.value()}
    return waited(client, client.post(page.request["PATH_INFO"], sent | changes))


def download(client, page, name):
    return b"".join(client.get(page.request["PATH_INFO"] + name).streaming_content)


def test_the_form_has_every_option_of_the_command():
    grouped = {name for names in GROUPS.values() for name in names}
    assert grouped == OptionsForm.base_fields.keys() == {one.name for one in fields(Options)}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "ustat", "margin": 0.05},
        {"metric": "pauc", "weighted": True, "fixed": "readers", "subgroups": "density"},
        {"metric": "sensitivity", "threshold": 0.5, "prevalence": 0.01, "time": True},
        {"reference": "aided", "agreement": True},
    ],
)
def test_the_page_and_the_api_give_the_commands_json(client, tmp_path, capsys, options):
    path = tmp_path / "reads.csv"
    path.write_bytes(data := simulated_csv())
    flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in options.items()]
    assert main([str(path), "--json", *flags]) == 0
    printed = capsys.readouterr().out
    page = uploaded(client, data, **options)
    assert download(client, page, "result.json").decode() == printed
    assert page.text.count("<figure") == 2 + ("subgroups" in options)
    titles = {"subgroups": "Subgroups by density", "prevalence": "PPV (95% CI)"}
    titles |= {"time": "Seconds a case", "agreement": "Agreement among all readers"}
    assert {name for name, title in titles.items() if title in page.text} == titles.keys() & options

    sent = {"file": SimpleUploadedFile("reads.csv", data), "options": json.dumps(options)}
    started = client.post(f"{API}tables/", sent)
    address = f"{API}table-analyses/{started.json()['id']}/"
    assert (started.status_code, client.get(address).json()["result"]) == (202, None)
    cast.finish(Job.objects.latest("pk"))
    kept = client.get(address).json()
    assert kept["result"] == json.loads(printed)
    assert (kept["state"], kept["software"], kept["seed"]) == ("done", VERSION, None)
    assert kept["table"]["sha256"] == hashlib.sha256(data).hexdigest()
    assert UploadedTable.objects.count() == 1


def test_a_wide_table_is_refused_in_the_pages_words_and_mended_without_the_file(client):
    page = uploaded(client, wide_csv())
    assert "the option “Truth”" in page.context["problem"]
    assert Job.objects.get().error == ""
    columns = {"truth": "biopsy", "readers": "<Lee>, Kim", "ai": "Vendor", "case": "visit,side"}
    page = again(client, page, **columns, cluster="visit")
    assert "Readers: &lt;Lee&gt;, Kim." in page.text
    assert "<Lee>" not in page.text
    assert page.context["result"]["input"]["columns"]["cluster"] == ["visit"]
    assert "&lt;Lee&gt;" in download(client, page, "roc.svg").decode()
    assert Image.open(io.BytesIO(download(client, page, "forest.png"))).width > 2000

    page = again(client, again(client, page, ai="-", cluster="-"))
    options = page.context["analysis"].options
    assert (options["ai"], options["cluster"], options["case"]) == ([""], "", ["visit,side"])
    assert page.context["result"]["differences"] == []
    assert len(page.context["analyses"]) == 4


def test_the_nyu_table_reproduces_its_reference_and_clusters_by_exam(client, shared_data):
    folder = shared_data / "statistics"
    page = uploaded(client, (folder / "nyu_reader_study.csv").read_bytes(), method="delong")
    found = json.loads(download(client, page, "result.json"))
    reference = json.loads((folder / "nyu_reader_study.json").read_text())["results"]
    areas, compared = (one["values"] for one in reference[:2])
    assert {one["reader"]: one["auc"]["estimate"] for one in found["readers"]} == pytest.approx(
        areas, rel=1e-9
    )
    ours = {one["a"]: one for one in found["differences"] if one["b"] == "readers"}
    assert len(compared["differences"]) > 1
    for one in compared["differences"]:
        for name in ("estimate", "se", "df", "ci", "p"):
            assert ours[f"standalone:{one['a']}"][name] == pytest.approx(one[name], rel=1e-9)
    assert "the option “Cluster”" in page.text
    clustered = again(client, page, cluster="case_ID", method="jackknife").context["result"]
    assert clustered["input"]["columns"]["cluster"] == ["case_ID"]
    for one, other in zip(clustered["differences"], found["differences"], strict=True):
        assert one["estimate"] == pytest.approx(other["estimate"])
        assert one["se"] != other["se"]


def test_only_the_owner_sees_it_and_deleting_leaves_nothing(client, ada):
    page = uploaded(client, simulated_csv(), name="secret.csv")
    analysis, here = page.context["analysis"], page.request["PATH_INFO"]
    table, one = f"{API}tables/{analysis.table_id}/", f"{API}table-analyses/{analysis.pk}/"
    addresses = [here, f"{here}roc.svg", f"{here}result.json", table, f"{table}analyses/", one]
    addresses.append(f"{one}forest.svg")
    other = cast.client_of(ada)
    assert {client.get(address).status_code for address in addresses} == {200}
    assert {other.get(address).status_code for address in addresses} == {404}
    assert other.delete(table).status_code == other.delete(one).status_code == 404
    assert other.get(f"{API}tables/").json()["count"] == 0
    assert "secret" not in other.get(PAGE).text + other.get("/trail/").text

    def start():
        return client.post(f"{table}analyses/", {"metric": "pauc"}, "application/json").json()

    assert start() == start()
    assert client.delete(one).status_code == 204
    assert (UploadedTable.objects.count(), TableAnalysis.objects.count()) == (1, 1)
    waiting = TableAnalysis.objects.get()
    assert (
        "and its file too" in client.post(f"{waiting.get_absolute_url()}delete/", follow=True).text
    )
    run_job(waiting.job_id)
    assert Job.objects.get(pk=waiting.job_id).state == "cancelled"
    assert (UploadedTable.objects.count(), TableAnalysis.objects.count()) == (0, 0)
    assert Event.objects.latest("pk").action == "table deleted"


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("MAX_BYTES", "larger than"),
        ("MAX_TABLES", "may keep"),
        ("MAX_TOTAL_BYTES", "may keep"),
        ("MAX_WAITING", "waiting"),
        ("MAX_ANALYSES", "Delete one"),
    ],
)
def test_past_a_limit_nothing_is_kept(client, monkeypatch, limit, words):
    monkeypatch.setattr(actions, limit, 0)
    assert words in client.post(PAGE, {"file": SimpleUploadedFile("a.csv", b"x")}).text
    refusal = client.post(f"{API}tables/", {"file": SimpleUploadedFile("a.csv", b"x")})
    assert (refusal.status_code, UploadedTable.objects.count(), Job.objects.count()) == (409, 0, 0)


@pytest.mark.parametrize("options", ['{"metrc": "pauc"}', '{"margin": "nan"}', "[1]", "{"])
def test_the_api_refuses_options_that_it_would_misread(client, options):
    sent = {"file": SimpleUploadedFile("a.csv", b"x"), "options": options}
    assert client.post(f"{API}tables/", sent).status_code == 400


def test_a_large_file_is_analysed_in_a_child_and_an_altered_one_not_at_all(client, monkeypatch):
    page = uploaded(client, simulated_csv())
    monkeypatch.setattr(job, "CHILD_BYTES", 0)
    assert again(client, page).context["result"] == page.context["result"]
    UploadedTable.objects.update(sha256="0" * 64)
    response = client.post(page.request["PATH_INFO"])
    run_job(Job.objects.latest("pk").pk)
    assert "The stored file was altered" in client.get(response.url).text


def test_a_thinned_curve_keeps_its_ends_and_its_area():
    truth = np.arange(40_000) % 10 == 0
    score = np.random.default_rng(1).normal(truth, 1)
    same = {"reader": ["A"] * len(truth), "modality": ["x"] * len(truth)}
    reads = Reads.from_columns(**same, case=range(len(truth)), truth=truth, score=score)
    curve = roc_curves(reads)["x"]["A"]
    thin = _thinned(curve, 1000)
    assert len(thin["fpr"]) < 4002 < len(curve.fpr)
    assert [(thin["fpr"][n], thin["tpr"][n]) for n in (0, -1)] == [(0, 0), (1, 1)]
    area = np.trapezoid(curve.tpr, curve.fpr)
    assert np.trapezoid(thin["tpr"], thin["fpr"]) == pytest.approx(area, abs=1e-4)


def test_in_a_browser_a_pilot_leads_to_a_power_curve(page, tmp_path):
    (path := tmp_path / "pilot.csv").write_bytes(simulated_csv())
    page.goto("/")
    page.get_by_role("link", name="Statistics").click()
    expect(page.get_by_label("Margin")).to_be_hidden()
    page.get_by_role("link", name="A pilot file").click()
    page.get_by_label("table of reads").set_input_files(path)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    cast.finish(Job.objects.get())
    page.get_by_label("Aim").select_option("noninferiority")
    page.get_by_label("Margin").fill("0.1")
    page.get_by_role("button", name="Calculate").click()
    expect(page.locator("#sentence")).to_contain_text("aided arm is non-inferior")
    expect(page.locator("#sentence")).to_contain_text("if the true difference is 0 (")
    page.wait_for_function("() => document.querySelector('figure img').naturalWidth > 0")


def test_the_forest_plot_of_one_comparison_names_its_sides(client):
    uploaded(client, wide_csv(), truth="biopsy", readers="<Lee>,Kim", ai="Vendor")
    sketch = figures_of(TableAnalysis.objects.get().found)["forest"].sketch
    assert "AUC: AI minus mean reader" in [one.text for one in sketch.words]
