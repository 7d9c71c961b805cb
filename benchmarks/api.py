"""Schemathesis against every endpoint, at more length than the tests can afford.

It is the tests' own run, on a site that it makes on loopback, so it needs the `dev` extra.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", default="50", help="valid and invalid ones, per operation")
    parser.add_argument("--seed", default="bench")
    options = parser.parse_args()
    return subprocess.call(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "tests/api/test_schemathesis.py"],
        cwd=Path(__file__).resolve().parents[1],
        env=os.environ | {"API_EXAMPLES": options.examples, "TEST_SEED": options.seed},
    )


if __name__ == "__main__":
    sys.exit(main())
