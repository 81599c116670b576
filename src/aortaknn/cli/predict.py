"""Score films: write their maps, overlays and a table, and flag those in doubt."""

import argparse
import csv
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

from aortaknn._base.archives import is_archive, is_file, unpacked
from aortaknn._base.errors import InputError
from aortaknn.detector.doubts import FLAGS
from aortaknn.io.acquisition import is_dxa
from aortaknn.io.folders import SHEET_SUFFIXES
from aortaknn.io.kinds import kind_of
from aortaknn.io.names import IMAGE_SUFFIX
from aortaknn.results.batch import Outcome
from aortaknn.results.change import CHANGE_FLAGS
from aortaknn.results.outputs import Outputs
from aortaknn.results.predicting import predict

_MOST_NAMED = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [MODEL] INPUT [INPUT ...] --out DIR [options]"
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        type=Path,
        nargs="+",
        help="folders, zips, images or sample sheets; with no MODEL before them, the bundled one is used",
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="the folder to write or add to"
    )
    parser.add_argument(
        "--spacing-mm", metavar="MM", help="pixel size of images that have none: 0.2, or ROWxCOLUMN"
    )
    parser.add_argument(
        "--anterior", choices=("left", "right"), help="where the belly is in images that do not say"
    )
    parser.add_argument(
        "--find-landmarks",
        action=argparse.BooleanOptionalAction,
        help="find the corners of films that have none (default: yes)",
    )
    parser.add_argument(
        "--by", metavar="COLUMN", help="split the mean change between visits by a sheet's column, such as arm"
    )
    parser.add_argument("--cores", metavar="N", type=int, help="films to score at once (default: every core)")
    parser.add_argument(
        "--segmentations",
        action="store_true",
        help="also write the calcium as .seg.nrrd and, for DICOM, as a DICOM SEG, which names the patient",
    )


def run(arguments: argparse.Namespace) -> int:
    first, *rest = arguments.inputs
    model, inputs = (first, rest) if _is_model(first, bool(rest)) else (None, arguments.inputs)
    if not inputs:
        raise InputError(f"{first} is a model. Give the films after it: a folder, images or a sheet.")
    outcome = predict(
        model,
        inputs,
        arguments.out,
        spacing_mm=arguments.spacing_mm,
        anterior=arguments.anterior,
        progress=True,
        find_landmarks=arguments.find_landmarks,
        cores=arguments.cores,
        segmentations=arguments.segmentations,
        by=arguments.by,
    )
    for warning in outcome.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    for reason in outcome.failures.values():
        print(f"error: {reason}", file=sys.stderr)
    print(summary(outcome, arguments.out), file=sys.stderr)
    return 1 if outcome.failures else 0


def summary(outcome: Outcome, out: Path) -> str:
    rows = {row["id"]: row for row in outcome.scores} | outcome.reviewed  # as scores.csv has them
    statuses = dict.fromkeys(outcome.failures, "failed") | {id: row["status"] for id, row in rows.items()}
    outputs, doubted = Outputs(out), [row for row in rows.values() if row["status"] == "check"]
    failed = [id for id, status in statuses.items() if status == "failed"]
    lines = [
        f"{len(statuses) - len(doubted) - len(failed)} ok, {len(doubted)} to check, {len(failed)} failed."
    ]
    if outcome.skipped:
        lines[0] += f" Already done before: {len(outcome.skipped)}."
    if reasons := Counter(name for changed in outcome.redone.values() for name in changed):
        why = ", ".join(f"{name} ({count})" for name, count in reasons.most_common())
        lines.append(f"Scored again: {len(outcome.redone)}, because of {why}.")
    if doubted:
        lines.append(f"To check: {_named([row['id'] for row in doubted])}.")
        flags = Counter(flag for row in doubted for flag in row["flags"].split(";") if flag)
        lines += [f"  {flag} ({count}): {FLAGS[flag]}" for flag, count in flags.most_common()]
    if failed:
        lines.append(f"Failed: {_named(failed)}.")
    if estimated := sum(row["spacing_source"] == "estimated" for row in outcome.scores):
        lines.append(
            f"Pixel sizes estimated from the vertebrae: {estimated}. Their areas and lengths are rough."
        )
    if dxa := sum(is_dxa(row.get("modality")) for row in outcome.scores):
        lines.append(f"DXA scans: {dxa}. Their scores are not validated; the report says what that means.")
    if outcome.left_out:
        lines.append(f"Files left out: {len(outcome.left_out)}. The reasons are in {outputs.left_out}.")
    if outcome.remaining:
        lines.append(f"Other films, from earlier runs, whose rows remain: {len(outcome.remaining)}.")
    if outcome.gone:
        lines.append(
            f"Of those, gone from their source: {_named(outcome.gone)}. They still count in the tables and "
            "the report, until `aortaknn remove` takes them out."
        )
    if not outputs.scores.exists():
        return "\n".join(lines)
    pictures = f", and each film's picture is in {outputs.overlay('film').parent}" if outcome.scores else ""
    lines.append(f"The scores and flags are in {outputs.scores}{pictures}.")
    if outcome.scores:
        lines += [*_over_time(outputs), f"The report is {outputs.report}."]
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join  # cmd has no '...'
        lines.append(f"To check and correct the films: {join(['aortaknn', 'review', str(out)])}")
    return "\n".join(lines)


def _over_time(outputs: Outputs) -> list[str]:
    if not (changes := _rows(outputs.change)):
        scores = _rows(outputs.scores)
        unknown = sum(not (row["patient"] and row["visit"]) for row in scores)
        advice = (
            f"Films whose patient or visit is not known: {unknown}. For change over time, give `patient` and "
            "`visit` in a sheet."
        )
        return [advice] if unknown > 1 else []
    beyond = sum(row["beyond_error"] == "True" for row in changes)
    flags = Counter(flag for row in changes for flag in row["flags"].split(";"))
    return [
        f"Changes between visits: {len(changes)}, and beyond error: {beyond}. They are in {outputs.change}.",
        *(f"  {flag} ({flags[flag]}): {meaning}" for flag, meaning in CHANGE_FLAGS.items() if flags[flag]),
    ]


def _rows(table: Path) -> list[dict[str, str]]:
    if not table.exists():
        return []
    with table.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def _named(ids: list[str]) -> str:
    return ", ".join(ids[:_MOST_NAMED]) + (
        f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
    )


def _is_model(path: Path, has_more: bool) -> bool:
    """A misspelt or damaged model is still taken for one: the bundled model must not stand in for it."""
    if path.is_dir() or path.suffix.lower() in SHEET_SUFFIXES or IMAGE_SUFFIX.search(path.name):
        return False
    if path.suffix.lower() == ".npz":
        return True
    if is_archive(path) and not any(file.suffix == ".npy" for file in unpacked(path)[0]):
        return False
    return has_more and (not is_file(path) or kind_of(path) in ("zip", "unknown"))
