import os

import pytest

from benchmarks.processes import BenchmarkError, program
from benchmarks.stack import PROGRAMS
from tests.conftest import missing


@pytest.fixture(scope="package", autouse=True)
def _in_one_pass():
    if os.environ.get("DATABASE_URL"):
        pytest.skip("these do not use DATABASE_URL, and run where it is not set")


@pytest.fixture(scope="package")
def programs():
    for name in ("docker-compose", *PROGRAMS):
        try:
            program(name, name)
        except BenchmarkError:
            missing(name)
