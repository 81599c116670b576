"""Compare a folder of results with readers' grades or with masks, and write tables, figures and a report."""

import argparse
import sys
from pathlib import Path

import pandas as pd

from aortaknn._base.tables import as_records
from aortaknn.results.evaluating import evaluate
from aortaknn.results.outputs import Outputs
from aortaknn.results.report.wording import counted, interval, number

_HEADLINES = {"aac24_icc": "ICC", "aac24_mean_absolute_error": "mean absolute error", "aac24_bias": "bias"}
_OF_MASKS = {"pixel_auc": "pixel AUC", "pixel_average_precision": "average precision", "dice": "Dice"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="what `predict` or a study wrote")
    parser.add_argument(
        "truth",
        metavar="TRUTH",
        type=Path,
        nargs="*",
        help="a table of readings, or a sheet with masks or grades (default: the folder's own readings)",
    )
    parser.add_argument(
        "--category-cutoffs",
        metavar=("MODERATE", "HIGH"),
        type=int,
        nargs=2,
        help="the lowest AAC-24 of each category (default: as the films were scored)",
    )
    parser.add_argument("--calcium-label", metavar="LABEL", help="which label of the masks is calcium")
    parser.add_argument(
        "--missing",
        metavar="CODE",
        type=lambda codes: codes.split(","),
        action="extend",
        default=[],
        help="what the tables have for a grade that is missing, such as 99; several as 99,UNK",
    )


def run(arguments: argparse.Namespace) -> int:
    found = evaluate(
        arguments.folder,
        arguments.truth,
        category_cutoffs=arguments.category_cutoffs,
        calcium_label=arguments.calcium_label,
        missing=arguments.missing,
        progress=True,
    )
    for warning in found.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    for (rater, against), rows in found.agreement.groupby(["rater", "against"], sort=False):
        caution = "" if "independent" not in rows or rows["independent"].all() else " (not independent)"
        print(f"{rater} against {against}{caution}: {_quoted(rows, _HEADLINES)}")
    if found.masks is not None:
        caution = "" if found.masks["independent"].all() else ", which began as predictions (not independent)"
        print(f"The maps against the masks{caution}: {_quoted(found.masks, _OF_MASKS)}")
    outputs = Outputs(arguments.folder)
    print(f"Read {outputs.report}. The numbers are in {outputs.reader_agreement}.")
    return 0


def _quoted(table: pd.DataFrame, titles: dict[str, str]) -> str:
    rows = {row["measure"]: row for row in as_records(table)}
    parts = [
        f"{title} {number(row['value'], 2)}"
        + ("" if row["low"] is None else f" ({interval(row['low'], row['high'], 2)})")
        for name, title in titles.items()
        for row in [rows[name]]
    ]
    said = f"{', '.join(parts)}; {counted(rows[next(iter(titles))]['films'], 'film')}."
    return said.replace("−", "-")  # any terminal shows it, and R and Excel read it
