"""What docker-compose.yml and the Dockerfile promise, and a native run cannot show."""

import json
import re
import tomllib

import pytest

from benchmarks.compose import FILE, configuration
from benchmarks.processes import ROOT, BenchmarkError

pytestmark = pytest.mark.usefixtures("programs")

NEEDED = {
    "READERSTUDY_URL": "https://reading.example.org",
    "POSTGRES_PASSWORD": "ownersecret",
    "SITE_PASSWORD": "sitesecret",
}
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
WHEEL = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]


@pytest.fixture(scope="module")
def services(programs):
    return configuration(NEEDED | {"COMPOSE_PROFILES": "gpu"})["services"]


@pytest.mark.parametrize("name", NEEDED)
def test_no_secret_or_address_has_a_default(name):
    with pytest.raises(BenchmarkError, match=f"{name} is missing a value"):
        configuration(NEEDED | {name: ""})


def test_the_owners_password_reaches_only_the_database_and_setup(services):
    def told(secret):
        return {name for name, service in services.items() if secret in json.dumps(service)}

    assert told("ownersecret") == {"database", "setup"}
    assert told("sitesecret") == {"setup", "web", "worker", "gpu-worker"}
    assert not any("env_file" in service for service in services.values())


def test_only_the_proxy_is_published(services):
    published = {name: one["ports"] for name, one in services.items() if "ports" in one}
    assert list(published) == ["proxy"]
    assert [(port["published"], port["target"]) for port in published["proxy"]] == [("443", 8443)]


def test_no_service_runs_as_root_and_each_that_lasts_is_checked(services):
    own_user = re.findall(r"^USER (\S+)", DOCKERFILE, re.MULTILINE)[-1]
    for name, service in services.items():
        user = service.get("user", own_user if "build" in service else "root")
        assert user in {"postgres", "redis", "readerstudy"}, name
        assert name == "setup" or (service["healthcheck"]["test"] and service["restart"]), name


def test_the_image_gives_each_of_its_volumes_to_its_user(services):
    owned = re.search(r"install -d -o readerstudy .* 700 (.*)", DOCKERFILE)[1].split()
    ours = [service for service in services.values() if "build" in service]
    assert {mount["target"] for service in ours for mount in service["volumes"]} == set(owned)


def test_the_build_is_sent_all_that_it_needs_and_nothing_else():
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    sent = {rule[1:] for rule in rules if rule.startswith("!")}
    files = {"pyproject.toml", "constraints.txt", "README.md", "LICENSE", "deploy"}
    assert ("*" in rules, sent) == (True, {*WHEEL["packages"], *WHEEL["force-include"], *files})


def test_the_gpu_queue_is_served_with_and_without_the_profile(services):
    plain = configuration(NEEDED)["services"]
    assert "gpu-worker" not in plain
    assert plain["worker"]["command"] == ["readerstudy", "worker"]
    assert services["worker"]["command"][2:] == ["--queue", "default"]
    assert services["gpu-worker"]["command"][2:] == ["--queue", "gpu"]


def test_the_data_of_an_earlier_release_is_where_it_was():
    stack = configuration(NEEDED)
    places = {
        stack["volumes"][mount["source"]]["name"]: mount["target"]
        for name in ("database", "setup")
        for mount in stack["services"][name]["volumes"]
    }
    assert places == {
        "readerstudy_database": "/var/lib/postgresql/data",
        "readerstudy_files": "/data",
    }
    database = stack["services"]["database"]
    assert database["image"] == "postgres:17"  # another major version would not open the volume
    assert database["environment"]["POSTGRES_USER"] == "readerstudy"
    assert "useradd --uid 1000 " in DOCKERFILE


def test_every_setting_of_the_site_passes_from_the_env_file():
    sources = (path for package in WHEEL["packages"] for path in (ROOT / package).rglob("*.py"))
    read = {
        name
        for path in sources
        for name in re.findall(r'"(READERSTUDY_\w+[A-Z])"', path.read_text())
    }
    assert read - set(re.findall(r"^ +(\w+):", FILE.read_text(), re.MULTILINE)) == set()
    given = configuration(NEEDED | {"READERSTUDY_IDLE_MINUTES": "5"})["services"]["web"]
    assert given["environment"]["READERSTUDY_IDLE_MINUTES"] == "5"
