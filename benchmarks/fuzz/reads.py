"""`analyze`: its five formats, and a table of reads in each container, through to the result."""

import hashlib
import json
import warnings
from pathlib import Path
from random import Random
from typing import Any

from analysis.table_analysis import Options, analyze_table
from analysis.text_report import report
from benchmarks.fuzz.harness import RefusalError, Target
from benchmarks.fuzz.tables import in_containers, in_table
from readerstudy.stats import METHODS, StatsError
from readerstudy.tables import TableError, read_table
from tests.readerstudy.stats import test_formats as _formats

formats: Any = _formats

_XLS = Path(_formats.__file__).parents[1] / "data" / "cases.xls"
# What can be asked of any table, and of one with all the columns of an archive's reads.csv.
_PLAIN: list[dict[str, Any]] = [
    *({"method": method} for method in METHODS),
    {"metric": "pauc"},
    {"margin": 0.05},
]
_FULL: list[dict[str, Any]] = [
    {},
    {"weighted": True},
    {"weighted": True, "rates": True, "threshold": 1},
    *({"metric": metric, "threshold": 1} for metric in ("sensitivity", "specificity")),
    {"scale": "birads_forced"},
    {"time": True, "agreement": True},
    {"subgroups": "stratum"},
]


def _long() -> str:
    rows = formats.simulate(1, modalities=("unaided", "aided", "standalone"), cases=12)
    for number, row in enumerate(rows):
        case, is_high = row["case"], row["score"] > 1
        row |= {"patient": case // 2, "weight": 1 + 9 * (not row["truth"]), "stratum": case % 2}
        answers = {"recall": int(is_high), "birads_forced": "4A" if is_high else "2"}
        answers["seconds"] = 10 + number % 7
        row |= dict.fromkeys(answers, "") if row["reader"] == "AI" else answers
    return str(formats.text([rows[0], *(row.values() for row in rows)]))


def _analyze(name: str, data: bytes) -> str:
    # A workbook's damage must be judged by one question; any other file draws its own.
    is_packed = name.endswith((".xlsx", ".ods"))
    asked = Random(0 if is_packed else data).choice(_FULL if name.startswith("long") else _PLAIN)
    try:
        # NumPy's warning of an overflow would be followed by a wrong figure.
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            if name.endswith(".xls"):
                return str(read_table(data, name=name).columns)
            outcome = analyze_table(data, Options(**asked), name=name)
    except (TableError, StatsError) as error:
        raise RefusalError(error) from None
    text = json.dumps(outcome.as_dict(), allow_nan=False) + report(outcome)
    return hashlib.sha256(text.encode()).hexdigest()


def reads_target(folder: Path) -> Target:
    rows = formats.simulate(2, modalities=formats.AGAINST_AI)
    texts = {
        "long.csv": _long(),
        "long, again.csv": _long().upper(),
        "ordbm.csv": formats.ordbm(rows),
        "study.imrmc": "N0: 20" + formats.imrmc(rows).partition("N0: 20")[2],
        "imrmc.csv": formats.imrmc_table(rows),
        "wide.csv": formats.wide(rows),
    }
    return Target({name: text.encode() for name, text in texts.items()}, in_table, _analyze)


def workbook_target(folder: Path) -> Target:
    wide = formats.wide(formats.simulate(2, modalities=formats.AGAINST_AI, cases=9))
    dated = "".join(
        f"{line},{'2020-03-14' if number else 'date'}\n"
        for number, line in enumerate(wide.splitlines())
    )
    seeds = in_containers({"wide": dated}) | {"cases.xls": _XLS.read_bytes()}
    return Target(seeds, in_table, _analyze)
