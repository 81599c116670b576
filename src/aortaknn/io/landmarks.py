"""The sixteen vertebral corners, from a table or from an annotation tool's points."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, write_text
from aortaknn.film import CORNERS, VERTEBRAE
from aortaknn.film.turning import spine_turns
from aortaknn.io import markups
from aortaknn.io.belonging import Target
from aortaknn.io.corner_names import NAMES, corner_named, vertebra_named
from aortaknn.io.documents import labelme_warnings, load_json, load_xml
from aortaknn.io.guards import MAX_SHEET_BYTES, check_limit, reading
from aortaknn.io.kinds import kind_of
from aortaknn.io.markups import Point
from aortaknn.io.projecting import ADULT_SPINE_MM, fit_better_transposed, in_image, project, spine_length
from aortaknn.io.radiograph import Radiograph
from aortaknn.io.spreadsheet import read_spreadsheet

_GROUPED = re.compile(r"[+-]?\d{1,3}([., '’\xa0\u202f])\d{3}(?!\1)[.,]\d+")  # 1,234.5 or 1.234,5
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][.,]\d{3}")
_SPINE_MM = (30.0, 400.0)


def read_landmarks(
    path: Path, radiograph: Radiograph, spacing_mm: tuple[float, float] | None
) -> tuple[np.ndarray, list[str]]:
    """Read the 16 corners of L1-L4.

    Parameters
    ----------
    path : Path
        A table with the columns `vertebra,corner,x,y`; or the points of labelme, CVAT, COCO or 3D Slicer
        (.mrk.json or .fcsv), named `L1 anterior_superior`, or `L1_AS` for short. A skeleton may be named for
        its vertebra and its points for their corners. Other points are ignored.
    radiograph : Radiograph
        Their image. A file that names its image, or gives its size, must agree with it.
    spacing_mm : (float, float) or None
        The pixel size in use, as (row, column).

    Returns
    -------
    landmarks : (4, 4, 2) array
        (vertebra, corner, (x, y)). x is the column, and the first pixel's centre is (0, 0). Some corners may
        lie outside the image.
    warnings : list of str

    Raises
    ------
    InputError
        For missing or swapped corners, x and y that are clearly swapped, or an impossible length. A
        coordinate such as `1,010` is refused unless the file's other numbers settle what it means.

    Notes
    -----
    Slicer's millimetres are projected on the image where ITK lays it: at ImagePositionPatient, along
    ImageOrientationPatient, with ImagerPixelSpacing for CR and DX and otherwise PixelSpacing, or 1 mm if that
    tag is absent. A user may have typed another size into Slicer, so `spacing_mm` and the header's others are
    tried too. One of them is taken if it alone gives a spine of a likely length, or clearly puts the corners
    on edges of bone. A warning names the sizes between which the files do not decide.
    """
    with reading(path):
        points, warnings = _points(path, replace(Target.of(radiograph), annotation=path))
        landmarks = _arrange(points)
        if landmarks.shape[-1] == 3:
            landmarks, warnings = project(landmarks, radiograph, spacing_mm)
        check_landmarks(landmarks, radiograph, spacing_mm)
    return landmarks, [f"{path}: {warning}" for warning in warnings]


def check_landmarks(
    landmarks: np.ndarray, radiograph: Radiograph, spacing_mm: tuple[float, float] | None
) -> None:
    shape = radiograph.pixels.shape
    if landmarks.shape != (len(VERTEBRAE), len(CORNERS), 2) or not np.isfinite(landmarks).all():
        raise InputError("give (x, y) for the four corners of each of L1 to L4: an array of shape (4, 4, 2).")
    _check_order(landmarks)
    if not in_image(landmarks, shape).any():
        raise InputError(f"all landmarks lie outside the image of {shape[0]} × {shape[1]} pixels.")
    if spine_turns(landmarks) % 2 and fit_better_transposed(landmarks, radiograph.pixels):
        raise InputError(
            "the spine runs across the image, and misses its vertebrae. Are x (the column) and y (the row) "
            "swapped?"
        )
    if spacing_mm and not _SPINE_MM[0] <= (length := spine_length(landmarks, spacing_mm)) <= _SPINE_MM[1]:
        raise InputError(
            f"L1 to L4 would be {length:.0f} mm long, and an adult's are about {ADULT_SPINE_MM:.0f}. "
            "Check spacing_mm, and that x and y are this image's pixels."
        )


def write_landmarks(path: StrPath, landmarks: np.ndarray) -> None:
    """As the table that `read_landmarks` takes. Two decimals could never be read as thousands."""
    lines = [
        f"{vertebra},{corner},{x:.2f},{y:.2f}\n"
        for vertebra, corners in zip(VERTEBRAE, landmarks, strict=True)
        for corner, (x, y) in zip(CORNERS, corners, strict=True)
    ]
    write_text(path, "vertebra,corner,x,y\n" + "".join(lines))


def _points(path: Path, target: Target) -> tuple[Iterable[Point], list[str]]:
    kind = kind_of(path)
    if kind == "XML":
        return markups.cvat_points(load_xml(path), target), []
    if kind == "Slicer fcsv":
        check_limit(path.stat().st_size, MAX_SHEET_BYTES, "bytes")
        return markups.fcsv_points(path.read_text(encoding="utf-8-sig")), []
    if kind != "JSON":
        return _table_points(path), []
    document = load_json(path)
    if "shapes" in document:
        return markups.labelme_points(document), list(labelme_warnings(document, target))
    if "markups" in document:
        return markups.slicer_points(document), []
    if "annotations" in document:
        return markups.coco_points(document, target), []
    raise InputError("this JSON is not labelme points, COCO keypoints or 3D Slicer markups.")


def _table_points(path: Path) -> list[Point]:
    table = read_spreadsheet(path, ("vertebra", "corner", "x", "y"))
    records = {}
    for number, cells in table.rows:
        try:
            records[number] = table.record(cells)
        except InputError as error:
            raise InputError(f"row {number} {error}") from None
    texts = [record[axis] for record in records.values() for axis in "xy"]
    marks = {
        mark
        for text in texts
        if not _MAYBE_THOUSANDS.fullmatch(text)
        for mark in re.findall("[.,]", text)[-1:]
    }
    return [
        (
            f"{record['vertebra']} {record['corner']}",
            np.array([_coordinate(record[axis], marks, f"row {number}: {axis}") for axis in "xy"]),
        )
        for number, record in records.items()
    ]


def _coordinate(text: str, decimal_marks: set[str], place: str) -> float:
    """`decimal_marks` are those that the file's other numbers use."""
    if _MAYBE_THOUSANDS.fullmatch(text) and (decimal_marks or {"."}) != {text[-4]}:
        raise InputError(f"{place} is {text!r}, which is ambiguous. Write it without a thousands separator.")
    plain = text.replace(grouped[1], "") if (grouped := _GROUPED.fullmatch(text)) else text
    try:
        return float(plain.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise InputError(f"{place} is {text!r}, which is not a number.") from None


def _arrange(points: Iterable[Point]) -> np.ndarray:
    found: dict[str, np.ndarray] = {}
    strangers = []
    for label, position in points:
        name = corner_named(label)
        if name is None:
            strangers += [label] if vertebra_named(label) in (None, *VERTEBRAE) else []
        elif name in found:
            raise InputError(f"{name} is given twice.")
        elif not np.isfinite(position).all():
            raise InputError(f"{name} is not a number.")
        else:
            found[name] = position
    if missing := [name for name in NAMES if name not in found]:
        others = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        hint = f" The name {strangers[0]!r} was not understood." if strangers else ""
        raise InputError(f"it lacks {', '.join(missing[:3])}{others}. All 16 corners are needed.{hint}")
    return np.array([found[name] for name in NAMES]).reshape(len(VERTEBRAE), len(CORNERS), -1)


def _check_order(landmarks: np.ndarray) -> None:
    """Swapped names would bend the spine's frame silently. The film may be stored any way up."""
    centres = landmarks.mean(axis=1)
    down = centres[-1] - centres[0]
    forward = (landmarks[:, :2] - landmarks[:, 2:]).mean(axis=(0, 1))
    for index, (vertebra, corners) in enumerate(zip(VERTEBRAE, landmarks, strict=True)):
        if index and (centres[index] - centres[index - 1]) @ down <= 0:
            raise InputError(f"{VERTEBRAE[index - 1]} and {vertebra} are out of order along the spine.")
        if ((corners[1::2] - corners[::2]) @ down <= 0).any():
            raise InputError(f"the superior and inferior corners of {vertebra} are swapped or coincide.")
        if ((corners[:2] - corners[2:]) @ forward <= 0).any():
            raise InputError(f"the anterior and posterior corners of {vertebra} are swapped or coincide.")
