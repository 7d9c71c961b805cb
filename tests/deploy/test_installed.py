"""The package as people install it: away from the checkout, with only what it declares."""

import ast
import re
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.processes import ROOT, free_port, local_url, server
from benchmarks.site import unconfigured
from tests.deploy.test_compose import PROJECT, WHEEL

BASE = PROJECT["project"]["dependencies"]
EXTRAS = [
    line for name in ("ai", "s3") for line in PROJECT["project"]["optional-dependencies"][name]
]
OFFLINE = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")

LOAD_ALL = """
import importlib, pathlib, sys, django
django.setup()
from django.conf import settings
from django.template.loader import get_template

for template in (settings.ASSETS / "templates").rglob("*.*"):
    get_template(template.relative_to(settings.ASSETS / "templates").as_posix())
for name in sys.argv[1:]:
    try:
        assert importlib.import_module(name).__file__.startswith(sys.prefix)
    except ModuleNotFoundError as error:
        print(error.name.partition(".")[0])
"""


def run(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def needed_by(requirements, extras=("",)):
    """The installed distributions that pip would bring for these requirements."""
    for requirement in map(Requirement, requirements):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in extras):
            yield (found := metadata.distribution(requirement.name))
            yield from needed_by(found.requires or (), ("", *requirement.extras))


def files_under(folder, *names):
    paths = (path for name in names for path in (folder / name).rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        if "__pycache__" not in path.parts
    }


class Installation:
    """A new virtual environment. Its dependencies are links to this one's, to save the download."""

    def __init__(self, folder, source, home):
        venv.create(folder, symlinks=True)
        self.folder, self.python = folder, folder / "bin" / "python"
        self.command = folder / "bin" / "readerstudy"
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        self.env = unconfigured() | {"READERSTUDY_HOME": str(home), "PYTHONPATH": ""}
        pip = (sys.executable, "-m", "pip", "install", *OFFLINE, "--no-compile")
        run(*pip, "--ignore-installed", "--prefix", folder, source)
        # pip has named the Python that it ran under.
        self.command.write_text(self.command.read_text().replace(sys.executable, str(self.python)))
        for found in {found.name: found for found in needed_by(BASE)}.values():
            for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                if not (self.packages / top).exists():
                    (self.packages / top).symlink_to(found.locate_file(top))

    def run(self, *command):
        return run(*command, env=self.env, cwd=self.folder)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout as it stands, which has no file that git would ignore."""
    folder = tmp_path_factory.mktemp("source") / "readerstudy"
    large = shutil.ignore_patterns(".git", ".venv", "node_modules", ".*_cache", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=large)
    git = ("git", "-c", "user.name=Tester", "-c", "user.email=tester@example.org")
    for step in ("init", "add --all", "commit --no-gpg-sign --no-verify -m All", "clean -dfx"):
        run(*git, *step.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, source)
    sources = {"wheel": next(folder.glob("*.whl")), "git": f"git+{source.as_uri()}"}
    return {way: Installation(folder / way, one, folder / "home") for way, one in sources.items()}


@pytest.fixture(scope="module")
def demo(installed):
    """Built once: both ways install the very same files."""
    wheel = installed["wheel"]
    return wheel.run(wheel.command, "demo", "--no-serve", "--cases", "20")


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installation_has_every_file_and_nothing_of_the_checkout(source, installed, way):
    own, places = installed[way], WHEEL["force-include"]
    expected = files_under(source, *WHEEL["packages"]) | {
        f"readerstudy/assets/{name}": content
        for name, content in files_under(source, *places).items()
    }
    assert files_under(own.packages, *WHEEL["packages"]) == expected
    assert own.command.read_text().count(str(own.python)) == 1
    find = "from importlib.util import find_spec as f; print(f('benchmarks'), f('pytest'))"
    assert own.run(own.python, "-c", find) == "None None\n"


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_installed_demo_serves_every_static_file(source, installed, demo, way, tmp_path):
    own, port = installed[way], free_port()
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with client.open(local_url(port) + path, timeout=120) as response:
            return response.read()

    with server([own.command, "demo", "--port", str(port)], port, tmp_path / "log", own.env):
        prefix = re.search(r"/static/\w+/", get("/sign-in/").decode())[0]
        static = files_under(source / "static", ".")
        assert {name: get(prefix + name) for name in static} == static != {}
        assert get(f"{prefix}drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js")


def test_the_installed_demo_exports_an_archive_with_its_figures_and_fonts(installed, demo):
    own = installed["git"]
    own.run(own.command, "export", "demo", "demo.zip")
    assert "intact" in own.run(own.command, "verify", "demo.zip")


def test_every_template_and_module_loads_unless_it_needs_an_extra(source, installed):
    modules = [
        name.removesuffix(".py").replace("/", ".").removesuffix(".__init__")
        for name in files_under(source, *WHEEL["packages"])
        if name.endswith(".py") and not name.endswith("__main__.py")
    ]
    own = installed["wheel"]
    absent = set(own.run(own.python, "-c", LOAD_ALL, *modules).split())
    assert undeclared(absent, EXTRAS) == set()


def undeclared(modules, requirements):
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    owners = metadata.packages_distributions()
    return {
        module
        for module in modules
        # An extra that is not installed here is taken by its name.
        if not declared & set(map(canonicalize_name, owners.get(module, [module])))
    }


def test_every_import_is_of_a_declared_dependency_even_inside_a_function():
    imported = set()
    for name, content in files_under(ROOT, *WHEEL["packages"]).items():
        for node in ast.walk(ast.parse(content)) if name.endswith(".py") else ():
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    foreign = {name.partition(".")[0] for name in imported}
    foreign -= {*sys.stdlib_module_names, *WHEEL["packages"]}
    assert "django" in foreign
    assert undeclared(foreign, BASE + EXTRAS) == set()
