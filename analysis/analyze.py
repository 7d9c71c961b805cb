"""The `analyze` command: the statistics of any table of reads, with no database."""

import argparse
import json
import sys
from contextlib import suppress

from analysis.table_analysis import Options, analyze_table
from analysis.text_report import printable, report
from readerstudy import stats
from readerstudy.tables import TableError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="readerstudy analyze",
        description="Compare modalities, and standalone AI with the mean reader.",
    )
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a table with one row a read (reader, modality, case, truth, score; an AI's modality "
        "is standalone), OR-DBM's or iMRMC's table, an .imrmc file, or a wide table with one "
        "column a reader",
    )
    parser.add_argument(
        "--metric",
        choices=stats.METRICS,
        default="auc",
        help="default auc; pauc is the area up to a false-positive rate of 0.1; lroc and lroc_pauc "
        "count a cancer only where the column localized is 1",
    )
    parser.add_argument(
        "--method",
        choices=stats.METHODS,
        default="jackknife",
        help="the covariance for Obuchowski-Rockette-Hillis (default jackknife), or ustat for "
        "Gallas's U-statistics, or mle for their plug-in form",
    )
    parser.add_argument(
        "--scale",
        metavar="COLUMN",
        default="score",
        help="the readers' ratings, such as birads_forced (default score); an AI keeps its score",
    )
    parser.add_argument(
        "--threshold",
        metavar="T",
        type=float,
        help="the AI is positive at a score of T or more; in a table with no AI, the readers are",
    )
    parser.add_argument("--weighted", action="store_true", help="count cases by the column weight")
    parser.add_argument(
        "--fixed",
        choices=stats.FIXED,
        help="conclude about these readers, or these cases, only (default: both are random)",
    )
    parser.add_argument(
        "--margin",
        metavar="M",
        type=float,
        help="test non-inferiority: that the AI is less than M below the mean reader, and each "
        "other modality less than M below the reference. Five points are 0.05",
    )
    parser.add_argument(
        "--reference",
        metavar="MODALITY",
        help="the readers' modality that is subtracted from the others (with a margin: unaided)",
    )
    parser.add_argument(
        "--lead",
        metavar="MODEL",
        help="of several AI models, the one that the first sentence is about (default: all)",
    )
    parser.add_argument("--json", action="store_true", help="print strict JSON")
    _add_further_figures(parser)
    _add_columns(parser)
    return parser


def _add_further_figures(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("further figures")
    group.add_argument(
        "--rates",
        action="store_true",
        help="PPV, NPV and recall rate. They need --weighted, --prevalence or --not-enriched",
    )
    group.add_argument(
        "--prevalence", metavar="P", type=float, help="the rates at a prevalence such as 0.006"
    )
    group.add_argument(
        "--not-enriched", action="store_true", help="the rates of a consecutive or random sample"
    )
    group.add_argument("--time", action="store_true", help="reading time, from the column seconds")
    group.add_argument(
        "--agreement", action="store_true", help="kappas and ICC between the readers, on each scale"
    )
    group.add_argument(
        "--subgroups", metavar="COLUMN", help="repeat the comparison for each value of this column"
    )
    group.add_argument(
        "--subgroups-of",
        choices=("cases", "cancers"),
        help="what that column describes: all cases, as density does, or cancers, as grade does "
        "(default: cancers if no value occurs both with and without disease)",
    )


def _add_columns(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "columns", "Needed only where the file is not plain. COLUMNS are separated by commas."
    )
    group.add_argument(
        "--readers",
        metavar="[MODALITY=]COLUMNS",
        action="append",
        help="a wide table's readers, by name or by a pattern such as 'Dr*'. For several "
        "modalities, repeat it with a pattern in which * is the reader: 'aided=*_aided'",
    )
    group.add_argument(
        "--ai",
        metavar="COLUMNS",
        action="append",
        help="a wide table's AI models, by name or pattern; '' for none",
    )
    group.add_argument("--truth", metavar="COLUMN", help="1 for disease, or 0")
    group.add_argument("--case", metavar="COLUMNS", action="append", help="what names a case")
    group.add_argument(
        "--cluster",
        metavar="COLUMN",
        help="equal for the cases of one woman or exam (default patient); '' for none",
    )
    group.add_argument("--sheet", metavar="NAME", default="", help="a workbook's sheet")


def main(argv: list[str]) -> int:
    """Run the command on the arguments that follow its name, and return the exit status."""
    parser = _parser()
    given = vars(parser.parse_args(argv))
    file, as_json = given.pop("file"), given.pop("json")
    try:
        outcome = analyze_table(file, Options(**given))
    except (TableError, stats.StatsError) as error:
        print(printable(f"{parser.prog}: {error}"), file=sys.stderr)
        return 1
    text = json.dumps(outcome.as_dict(), indent=2, allow_nan=False) if as_json else report(outcome)
    # Whoever pipes this into `head` has what they wanted.
    with suppress(BrokenPipeError):
        print(text, flush=True)
    return 0
