"""Scorers and runs as lines for a terminal. It takes them as the API gives them."""

from collections.abc import Mapping, Sequence
from typing import Any

from readerstudy.jobs.models import Job
from scoring.summary import KINDS

Facts = Mapping[str, Any]
LISTED_FAILURES = 20


def scorer(facts: Facts) -> str:
    parts = [KINDS[facts["kind"]].lower()]
    if (identity := facts["identity"]) and identity["sha256"]:
        parts += [f"version {identity['version'] or 'not given'}", identity["sha256"][:16]]
    if facts["trained_on"]:
        parts.append(f"trained on {' and '.join(facts['trained_on'])}")
    why = f"\n  Unavailable. {facts['unavailable']}" if facts["unavailable"] else ""
    return f"{facts['name']}: {', '.join(parts)}{why}"


def state(facts: Facts) -> str:
    job = facts["job"]
    total = f" of {job['total']:,}" if job["total"] else ""
    failed = f", {facts['failed']:,} failed" if facts["failed"] else ""
    splits = f" ({', '.join(facts['splits'])})" if facts["splits"] else ""
    return (
        f"Run {facts['id']}, {facts['scorer']}{splits}: {job['state']}; "
        f"{facts['scored']:,}{total} cases scored{failed}."
    )


def run(facts: Facts, failures: Sequence[Facts], log: str) -> str:
    lines = [f"Failed: {one['case']}: {one['failure']}" for one in failures[:LISTED_FAILURES]]
    if more := len(failures[LISTED_FAILURES:]):
        lines.append(f"Failed: {more:,} more, which --json lists.")
    if log:
        lines += ["The last batch's log:", log.rstrip()]
    lines.append(state(facts))
    for runtime in facts["runtimes"]:
        lines.append(f"Scored on: {', '.join(f'{k} {v}' for k, v in runtime.items())}.")
    lines += facts["notices"]
    if facts["job"]["state"] in Job.STOPPED:
        lines.append(f"Go on with: readerstudy score --resume {facts['id']}")
    return "\n".join(lines)
