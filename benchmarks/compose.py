"""docker-compose.yml, as Compose itself reads it."""

import json
import subprocess
from collections.abc import Mapping
from typing import Any

from benchmarks.processes import ROOT, BenchmarkError, program

FILE = ROOT / "docker-compose.yml"


def configuration(variables: Mapping[str, str]) -> dict[str, Any]:
    """What `docker compose config` gives, were these variables all that .env held."""
    command = [
        program("docker-compose", "docker-compose (it must be version 2 or later)"),
        *("--file", str(FILE), "--env-file", "/dev/null", "config", "--format", "json"),
    ]
    ended = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise BenchmarkError(ended.stderr.strip())
    return dict(json.loads(ended.stdout))
