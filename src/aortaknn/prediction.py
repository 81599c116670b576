"""Applying a model to films and writing what it finds: for `aortaknn predict`, Python and the workflow."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from aortaknn.detector import Model, load_model
from aortaknn.detector.model import Prediction
from aortaknn.errors import InputError
from aortaknn.figures.explanations import write_explanations
from aortaknn.figures.overlay import write_overlay
from aortaknn.geometry import Film
from aortaknn.io import SheetRow, file_token, load_film, read_radiograph, read_sheet, write_map
from aortaknn.io.loading import NO_SPACING
from aortaknn.io.names import MAX_TOKEN_LENGTH, folded
from aortaknn.io.sheet import format_spacing, parse_spacing
from aortaknn.storage import StrPath

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
EXPLANATION_COLUMNS = (
    *("id", "deposit", "row", "column", "probability", "calcium_neighbors", "neighbors"),
    *("rank", "training_id", "training_row", "training_column"),
)
_FILM_FILES = ("maps/{}.tif", "overlays/{}.png", "explanations/{}.png")
_NO_SPACING = "has no pixel size. Give it with --spacing-mm, or in a sheet's spacing_mm column."
_IMAGE_SUFFIX = re.compile(r"\.(nii\.gz|nii|nrrd|dcm|dicom|png|tiff?|jpe?g|bmp|gif)$", re.IGNORECASE)

Row = dict[str, Any]


@dataclass
class Outcome:
    scores: list[Row] = field(default_factory=list)  # the rows of tables/scores.csv
    explanations: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # id → why


def predict(
    model: Model | StrPath,
    inputs: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    spacing_mm: float | str | None = None,
    anterior: str | None = None,
    progress: bool = False,
) -> Outcome:
    """Map and score every film of `inputs`, which are sample sheets or images, into the folder `out`.

    A film that cannot be read is listed in the outcome's `failures`, and the rest go on.
    `spacing_mm` and `anterior` serve the films that do not give their own.
    """
    import pandas as pd
    from tqdm import tqdm

    from aortaknn.tables import write_table

    model = model if isinstance(model, Model) else load_model(model)
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    spacing = None if spacing_mm is None else parse_spacing(str(spacing_mm))
    rows, out = _rows(paths, anterior), Path(out)
    if out.is_file():
        raise InputError(f"{out} is a file. Name a folder to write to.")
    note = f"Model trained on: {model.note}" if model.note else ""
    outcome = Outcome()
    for row in tqdm(rows, unit="film", disable=not progress):
        try:
            film = _load(row, model, spacing)
            prediction = model.predict(film)
        except InputError as error:
            outcome.failures[row.id] = str(error).replace(NO_SPACING, _NO_SPACING)
            for name in _FILM_FILES:  # an earlier prediction's would pass for this one's
                (out / name.format(file_token(row.id))).unlink(missing_ok=True)
            continue
        score, explanations = write_prediction(out, film, prediction, note)
        outcome.scores.append(score)
        outcome.explanations += explanations
        outcome.warnings += [f"Row {row.id!r}: {text}" for text in (*_assumptions(row), *prediction.warnings)]
    scores = pd.DataFrame(outcome.scores or {"id": [], "aac24": [], "aac8": [], "map": []})
    explained = pd.DataFrame(outcome.explanations, columns=EXPLANATION_COLUMNS)
    write_table(out / "tables/scores.csv", scores, note)
    write_table(out / "tables/explanations.csv", explained, note)
    return outcome


def write_prediction(out: Path, film: Film, prediction: Prediction, note: str) -> tuple[Row, list[Row]]:
    """Write a film's map and pictures under `out`. Returns its score, and its explanations' rows."""
    map_name, overlay, explanations = (name.format(file_token(film.id)) for name in _FILM_FILES)
    write_map(out / map_name, prediction.probability)
    write_overlay(out / overlay, film, prediction.probability, prediction.score, note)
    write_explanations(out / explanations, prediction.explanations, note)
    cells = []
    for one in prediction.explanations:
        deposit = film.id, one.deposit.number, *one.deposit.peak
        vote = one.probability, one.calcium_neighbors, one.neighbors
        cells += [(*deposit, *vote, voter.rank, voter.film, *voter.pixel) for voter in one.voters]
    score = prediction.as_row() | {"map": map_name}
    return score, [dict(zip(EXPLANATION_COLUMNS, row, strict=True)) for row in cells]


def _load(row: SheetRow, model: Model, spacing: tuple[float, float] | None) -> Film:
    """`spacing` is for a film that has none of its own. Prediction reads no mask."""
    row = replace(row, mask=None)
    own = spacing and (row.spacing_mm or read_radiograph(row.image).spacing_mm)
    film = load_film(row if own or not spacing else replace(row, spacing_mm=spacing), model.read_options)
    if own and own != spacing:
        kept = f"Its own pixel size, {format_spacing(own)} mm, was kept. Only a sheet overrides that."
        return replace(film, warnings=(*film.warnings, kept))
    return film


def _rows(paths: Sequence[Path], anterior: str | None) -> list[SheetRow]:
    if anterior not in (None, "left", "right"):
        raise InputError(f"anterior is {anterior!r}. Write left or right.")
    rows: dict[str, SheetRow] = {}
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give its files, as {path / '*'}, or a sheet.")
        is_sheet = path.suffix.lower() in SHEET_SUFFIXES
        for row in read_sheet(path) if is_sheet else [SheetRow(_bare_id(path), str(path))]:
            if (twin := rows.get(folded(row.id))) is not None:
                raise InputError(
                    f"{twin.image} and {row.image} would both be {row.id!r}. Name them apart in a sheet."
                )
            side = row.anterior or (None if row.landmarks else anterior)
            rows[folded(row.id)] = replace(row, anterior=side)
    return list(rows.values())


def _bare_id(path: Path) -> str:
    """The file's name, less a known suffix: the dots of a DICOM named by its UID are no suffix."""
    name = _IMAGE_SUFFIX.sub("", path.name) or path.name
    if len(file_token(name)) > MAX_TOKEN_LENGTH:
        raise InputError(f"The name of {path} is too long for an id. Give it a shorter one in a sheet.")
    return name


def _assumptions(row: SheetRow) -> list[str]:
    assumed = []
    if not row.landmarks and not row.anterior:
        assumed.append("The belly is assumed to be on the left. If it is not, give --anterior right.")
    if not row.landmarks and not row.region:
        assumed.append(
            "With no landmarks or region, the whole image is assumed to be the region: expect false alarms."
        )
    return assumed
