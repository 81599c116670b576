"""Labelled data sets for the hubness study: .npz with `X` and `y`, or a table with a label column."""

import re
from pathlib import Path

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath
from aortaknn.io.guards import reading
from aortaknn.io.names import folded
from aortaknn.io.spreadsheet import Table, read_spreadsheet

SUFFIXES = (".npz", ".csv", ".tsv")
LABEL_COLUMNS = ("label", "class", "target", "y")  # `y` is last, as it may well be a coordinate
_ROW_NAME_COLUMNS = ("", "id")  # pandas and R write row numbers under an empty heading


def find_datasets(folder: StrPath) -> dict[str, Path]:
    """Name → file, in order of name. Hidden files and those of other kinds are passed over."""
    if not Path(folder).is_dir():
        raise InputError(f"hubness_data: {folder} is not a folder. Name the folder that holds the data sets.")
    found: dict[str, Path] = {}
    for path in sorted(Path(folder).iterdir()):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            twin = found.setdefault(folded(path.stem), path)
            if twin != path:
                raise InputError(f"{twin} and {path} would be data sets of one name. Rename or remove one.")
    if not found:
        raise InputError(f"hubness_data: {folder} holds no {', '.join(SUFFIXES)} file.")
    return {path.stem: path for path in found.values()}


def read_dataset(path: StrPath) -> tuple[np.ndarray, np.ndarray]:
    """Read one data set of the hubness study.

    Parameters
    ----------
    path : path
        An .npz with arrays `X` (points × features) and `y`, or a CSV or TSV of up to 20 MB and 100,000 rows.
        A table's header names the label column `label`, `class`, `target` or `y`. Columns headed `id` or
        nothing are skipped, and the rest must be numbers.

    Returns
    -------
    points : (n, d) array of finite float64
    labels : (n,) array of numbers or text
    """
    path = Path(path)
    with reading(path):
        return _read_arrays(path) if path.suffix.lower() == ".npz" else _read_table(path)


def _read_arrays(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            points, labels = archive["X"], archive["y"]
    except (KeyError, ValueError):
        raise InputError(
            "this must be an archive with arrays X and y, as from numpy.savez(file, X=X, y=y). "
            "Python objects are never loaded: use X.toarray() if X is sparse, and y.astype(str) for text."
        ) from None
    if points.ndim != 2 or points.size == 0 or points.dtype.kind not in "biuf":
        raise InputError(f"X must be real numbers, a row for each point, not {points.dtype} {points.shape}.")
    if labels.shape not in ((len(points),), (len(points), 1)):
        raise InputError(
            f"y has shape {labels.shape}; it needs one label for each of X's {len(points)} rows."
        )
    labels = labels.ravel()
    faulty = np.flatnonzero(~np.isfinite(points).all(axis=1) | (labels != labels))
    if len(faulty):
        raise InputError(f"row {faulty[0]} (from 0) has NaN or infinity. Remove or fill such rows.")
    return points.astype(np.float64), labels


def _read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    table, label = _labelled_table(path)
    rivals = [name for name in LABEL_COLUMNS[:-1] if name in table.header]
    if len(rivals) > 1:
        raise InputError(f"both {rivals[0]!r} and {rivals[1]!r} could be the label column. Keep one.")
    features = [place for place, name in enumerate(table.header) if name not in (label, *_ROW_NAME_COLUMNS)]
    if not features or not table.rows:
        raise InputError("it needs a row for each point, with columns of numbers beside the label.")
    points, labels, label_place = np.empty((len(table.rows), len(features))), [], table.header.index(label)
    decimal_commas = _has_decimal_commas(table, features)
    for row, (number, cells) in enumerate(table.rows):
        if len(cells) < len(table.header) or any(cells[len(table.header) :]):
            raise InputError(f"row {number} has {len(cells)} cells, but the header has {len(table.header)}.")
        if not cells[label_place]:
            raise InputError(f"row {number} has no {label}. Label or remove it.")
        labels.append(cells[label_place])
        points[row] = [_number(cells[place], decimal_commas) for place in features]
    for row, column in np.argwhere(~np.isfinite(points))[:1]:
        (number, cells), place = table.rows[row], features[column]
        raise InputError(
            f"row {number}, column {table.header[place]!r}: {cells[place]!r} is not a plain, finite number. "
            "Correct it, with a decimal point and no thousands separator, or remove the row or column."
        )
    # Classes 2 and 10 are ordered as they would be in an .npz, since the lower one wins a tied vote.
    counting = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in set(labels))
    return points, np.array(labels).astype(np.int64 if counting else str)


def _labelled_table(path: Path) -> tuple[Table, str]:
    for label in LABEL_COLUMNS:
        try:
            return read_spreadsheet(path, [label]), label
        except InputError as problem:
            if not str(problem).startswith("no column is headed"):
                raise
    raise InputError(f"it needs a header row that names the label column one of: {', '.join(LABEL_COLUMNS)}.")


def _has_decimal_commas(table: Table, features: list[int]) -> bool:
    """`0,5` settles it. `1,234` does not: that is a thousand in one country and one in another."""
    cells = (cell for _, row in table.rows for place in features for cell in row[place : place + 1])
    return any(
        "," in cell and not re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", cell) for cell in cells
    )


def _number(cell: str, decimal_commas: bool) -> float:
    try:
        return float(cell.replace(",", ".") if decimal_commas else cell)
    except ValueError:
        return np.nan
