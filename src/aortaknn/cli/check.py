"""Read every file of a study, train nothing, and list all of its problems."""

import argparse
import csv
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from aortaknn._base.cells import as_text
from aortaknn._base.errors import InputError
from aortaknn.detector import load_model
from aortaknn.detector.doubts.flags import FLAGS, corner_flags
from aortaknn.detector.locating import located
from aortaknn.film import Film
from aortaknn.io import cohort, file_token
from aortaknn.io.names import unseen_character_warnings
from aortaknn.io.options import ReadOptions
from aortaknn.io.patients import UnnamedPatientsError
from aortaknn.io.quality import duplicate_warnings, pixel_digest
from aortaknn.io.raw import NO_SPACING, RawFilm, read_row
from aortaknn.io.sheet import SheetRow, format_spacing, parse_sheet
from aortaknn.pipeline.configuring import absurd_settings, configured
from aortaknn.pipeline.study import Study
from aortaknn.results.figures.films import film_picture, is_film_picture
from aortaknn.settings import stated

_COLUMNS = ("id", "rows", "columns", "spacing_mm", "region_pixels", "mask_pixels")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"It prints the CSV {','.join(_COLUMNS)}, and sends problems to stderr. A missing pixel size and a "
        "study that cannot train are the warnings that --strict counts. Others include one image under two "
        "patients, a mask that lies partly outside its region, an implausible pixel size or setting, a mix "
        "of magnified and true sizes, and a film that looks inverted."
    )
    parser.add_argument("sheet", metavar="SHEET", type=Path, help="the sample sheet: CSV, TSV or xlsx")
    parser.add_argument(
        "--config",
        metavar="KEY=VALUE",
        nargs="+",
        action="extend",
        default=[],
        help="settings, as for a run; such as calcium_label=2, channel=green or scale_unit=px",
    )
    parser.add_argument(
        "--configfile", metavar="FILE", type=Path, help="a file of settings, on top of ./config.yaml if there"
    )
    parser.add_argument("--draw", metavar="DIR", type=Path, help="draw each film as read, in DIR/<id>.png")
    parser.add_argument(
        "--strict", action="store_true", help="also exit with 1 if anything would stop a run or fail a film"
    )


def run(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    sheet = parse_sheet(arguments.sheet)
    rows, problems = sheet.sound_rows, sheet.complaints
    if arguments.draw:
        _refuse_overwriting(arguments.draw, rows)
    warnings, untrainable, stops_a_run = absurd_settings(settings), [], False
    study, model = None, None
    if not problems:  # part of a sheet would mislead
        try:
            study = Study(settings)
            warnings, rows = study.warnings, study.inputs.sheet.rows  # with the patients that it found
        except UnnamedPatientsError as error:
            problems = [f"{arguments.sheet}: {error}"]
        except InputError as error:
            untrainable = [" ".join(str(error).splitlines())]
    if study and study.inputs.applies_model:
        model = load_model(*study.inputs.model_files)
    own = model or load_model().with_settings({"scale_unit": settings["scale_unit"]})
    options = own.with_settings(stated(settings)).read_options

    digests, marks, calcium, planes = [], [], [], []
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(_COLUMNS)
    for row in rows:
        try:
            film = _located(raw := read_row(row, options, find_landmarks=settings["find_landmarks"]), options)
        except InputError as error:
            problems += str(error).splitlines()
            continue
        table.writerow(_summary(film))
        effect = "This stops a run." if row.truth and not model else "A run will fail this film."
        if film.spacing_mm is None and options.scale_unit == "mm":
            stops_a_run = True
            warnings.append(f"Row {row.id!r}: The image {row.image} {NO_SPACING} ({effect})")
        elif film.landmarks is None and (
            model.needs_landmarks if model else study and not study.inputs.has_experiment
        ):
            stops_a_run = True
            warnings.append(f"Row {row.id!r}: It has no corners, and the model needs them. ({effect})")
        warnings += [f"Row {row.id!r}: {warning}" for warning in film.warnings]
        digests.append((row.id, row.patient, digest := pixel_digest(film)))
        marks.append((row.id, digest, cohort.annotation_marks(row, film)))
        planes.append((row.id, raw.spacing_plane))
        calcium += [] if film.mask is None else [film.mask.any()]
        if arguments.draw:
            film_picture(film, _picture_path(arguments.draw, row))
    if calcium and not any(calcium) and (not study or study.inputs.has_experiment):
        untrainable.append("No mask has calcium inside its region.")
    untrainable += cohort.shared_annotations(marks)
    if problems:  # they are what the plan stumbled on, or would make it say something else
        untrainable = []
    warnings += duplicate_warnings(digests) + unseen_character_warnings(row.id for row in rows)
    warnings += cohort.mixed_plane_warnings(planes)
    warnings += [f"{reason} (This stops training, not prediction.)" for reason in untrainable]
    if arguments.strict and (stops_a_run or untrainable) and not problems:
        problems = ["A run would not get through, for the reasons above (--strict)."]
    lines = [*(f"warning: {text}" for text in warnings), *(f"error: {text}" for text in problems)]
    sys.stdout.flush()
    sys.stderr.writelines(f"{line}\n" for line in lines)
    return 1 if problems else 0


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    typed = {}
    for pair in arguments.config:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--config takes KEY=VALUE, not {pair!r}. Put the sheet before --config.")
        typed[key] = value
    files = [*filter(Path.is_file, [Path("config.yaml")]), *filter(None, [arguments.configfile])]
    return configured(typed | {"samples": arguments.sheet}, files)


def _located(raw: RawFilm, options: ReadOptions) -> Film:
    place = located(raw, options)
    flags = corner_flags(place) if raw.finds_landmarks and raw.landmarks is None else ()
    warnings = [f"Flag {flag}: {FLAGS[flag]}." for flag in sorted(flags)]
    return replace(place.film, warnings=(*warnings, *place.film.warnings))


def _summary(film: Film) -> tuple[object, ...]:
    mask_pixels = "" if film.mask is None else film.mask.sum()
    return (
        as_text(film.id),
        *film.pixels.shape,
        format_spacing(film.spacing_mm),
        film.region.sum(),
        mask_pixels,
    )


def _picture_path(folder: Path, row: SheetRow) -> Path:
    return folder / f"{file_token(row.id)}.png"


def _refuse_overwriting(folder: Path, rows: list[SheetRow]) -> None:
    """Images and masks are often named <id>.png too."""
    if folder.is_file():
        raise InputError(f"--draw {folder} is a file. Name a folder.")
    inputs = {
        Path(path).parent.resolve() for row in rows for path in (row.image, row.mask, row.region) if path
    }
    if folder.resolve() in inputs:
        raise InputError(
            f"--draw {folder} holds the study's own files, which it could overwrite. Name another."
        )
    for path in (_picture_path(folder, row) for row in rows):
        if path.exists() and not is_film_picture(path):
            raise InputError(f"--draw would overwrite {path}, which it did not draw. Name another folder.")
