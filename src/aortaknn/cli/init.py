"""Start a study: write a config and a sample sheet to edit."""

import argparse
import os
import sys
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn._base.storage import write_text
from aortaknn._base.tables import writing_rows
from aortaknn.io.appending import append_rows, present_sheet
from aortaknn.io.drafting import (
    LEFT_OUT_COLUMNS,
    LEFT_OUT_NAME,
    SHEET_NAME,
    draft_rows,
    fill_patients,
    left_out_rows,
    sheet_text,
)
from aortaknn.io.names import listing
from aortaknn.io.sheet import COLUMNS, Sheet
from aortaknn.settings import default_config_text, read_config

_FOLDERS = {"image": "images", "mask": "masks", "region": "regions", "landmarks": "landmarks"}
_SPACING_ADVICE = "Fill in spacing_mm where the images lack it."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", type=Path, help="the study's folder; made if need be")
    for column, name in _FOLDERS.items():
        shared = "" if column == "image" else ", or one COCO or CVAT file"
        parser.add_argument(
            f"--{name}",
            metavar="FOLDER",
            type=Path,
            help=f"fill the sheet's {column} column from this folder{shared} (default: DIR/{name}, if there)",
        )
    parser.add_argument(
        "--add",
        action="store_true",
        help="add a row for each film that DIR's CSV or TSV sheet lacks, and change nothing else",
    )


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.directory
    config, sheet = folder / "config.yaml", folder / SHEET_NAME
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder.")
    if arguments.add:
        return _add(_sources(arguments), _sheet_of(config, sheet))
    if existing := [str(path) for path in (config, sheet) if os.path.lexists(path)]:
        raise InputError(
            f"Nothing was written, so as not to overwrite {' and '.join(existing)}. "
            "To add new films to the sheet, give --add."
        )
    rows, left_out, notes = draft_rows(_sources(arguments), folder)
    of_patients = fill_patients(rows, folder, Sheet(header=list(COLUMNS)))
    write_text(sheet, sheet_text(rows))
    write_text(config, default_config_text().replace("samples: null", f"samples: {sheet.name}", 1))
    _warn(notes)
    print(f"Wrote {config} and {sheet} ({len(rows)} rows).")
    if left_out and not os.path.lexists(table := folder / LEFT_OUT_NAME):
        with writing_rows(table, LEFT_OUT_COLUMNS) as write:
            write(left_out_rows(left_out, folder))
        print(f"Files left out: {len(left_out)}. The reasons are in {table}.")
    todo = f"{of_patients}\n{_SPACING_ADVICE}" if rows else "Add a row for each radiograph."
    print(f"{todo} Then, in {folder}:")
    print(f"  aortaknn check {sheet.name}                 # lists every problem")
    print(f"  aortaknn predict {sheet.name} --out scored  # scores the films with the bundled model")
    print("  aortaknn run                               # or trains on your masks or readings")
    return 0


def _add(sources: dict[str, Path], sheet: Path) -> int:
    if not sources:
        raise InputError("Give --images: the folder in which to look for new films.")
    present = present_sheet(sheet)
    rows, _, notes = draft_rows(sources, sheet.parent, present.rows)
    _warn(notes)
    if not rows:
        print(f"{sheet} already has every film.")
        return 0
    of_patients = fill_patients(rows, sheet.parent, present)
    append_rows(sheet, rows)
    print(f"Added {len(rows)} rows to {sheet}: {listing([row['id'] for row in rows])}.")
    print(f"{of_patients}\n{_SPACING_ADVICE}")
    return 0


def _sheet_of(config: Path, usual: Path) -> Path:
    named = read_config(config).get("samples") if config.is_file() else None
    return config.parent / str(named) if named else usual


def _warn(notes: list[str]) -> None:
    sys.stderr.writelines(f"warning: {note}\n" for note in notes)


def _sources(arguments: argparse.Namespace) -> dict[str, Path]:
    given = {column: path for column, name in _FOLDERS.items() if (path := getattr(arguments, name))}
    found = {
        column: path for column, name in _FOLDERS.items() if (path := arguments.directory / name).is_dir()
    }
    if "image" in found | given:
        return found | given
    if given:
        raise InputError("Give --images too: the other files are matched to the images by name.")
    return {}
