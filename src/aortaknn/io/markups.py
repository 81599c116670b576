"""Named points from annotation tools. Those that count from the image's corner lose half a pixel here."""

import csv
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.io.belonging import Target
from aortaknn.io.corner_names import corner_named
from aortaknn.io.documents import coco_annotations, cvat_image
from aortaknn.io.world import RAS_TO_LPS

Point = tuple[str, np.ndarray]  # its name, and (x, y) in pixels or its place in the world

_CENTRE = 0.5
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_FCSV_DEFINED = "2"  # the status that follows the named columns, of a point that has been placed


def labelme_points(document: dict[str, Any]) -> Iterator[Point]:
    for item in document["shapes"]:
        if item.get("shape_type") == "point":
            yield item["label"], np.array(item["points"][0], dtype=float) - _CENTRE


def cvat_points(root: Any, target: Target) -> Iterator[Point]:
    """Single points, or those of skeletons."""
    image = cvat_image(root, target)
    for group in (image, *image.findall("skeleton")):
        for item in group.findall("points"):
            if item.get("outside") != "1":
                for point in item.get("points").split(";"):
                    name = _within(group.get("label", ""), item.get("label"))
                    yield name, np.array(point.split(","), dtype=float) - _CENTRE


def coco_points(document: dict[str, Any], target: Target) -> Iterator[Point]:
    categories = {str(category["id"]): category for category in document.get("categories", ())}
    for item in coco_annotations(document, target):
        category = categories.get(str(item["category_id"]), {})
        points = np.array(item.get("keypoints") or (), dtype=float).reshape(-1, 3)
        names = category.get("keypoints") or [""] * len(points)  # a single point goes by its category
        if len(points) and len(names) != len(points):
            raise InputError(f"an annotation has {len(points)} keypoints, and its category {len(names)}.")
        for name, (x, y, is_placed) in zip(names, points, strict=False):
            if is_placed:
                yield _within(category.get("name", ""), name), np.array([x, y]) - _CENTRE


def slicer_points(document: dict[str, Any]) -> Iterator[Point]:
    """Of a .mrk.json, in the world."""
    for markup in document["markups"]:
        for point in markup.get("controlPoints", ()):
            if point.get("positionStatus", "defined") == "defined":
                yield point.get("label", ""), _lps(point["position"], markup.get("coordinateSystem", "LPS"))


def fcsv_points(text: str) -> Iterator[Point]:
    """Of Slicer's older .fcsv, in the world. Before version 4.11 it was RAS, which it called 0."""
    stated = dict(re.findall(r"^#\s*(\w+)\s*=\s*(.*?)[,\s]*$", text, re.MULTILINE))
    system = stated.get("CoordinateSystem", "RAS")
    columns = [*stated.get("columns", _FCSV_COLUMNS).split(","), "status"]
    lines = [line for line in text.splitlines() if line.strip(", ") and not line.startswith("#")]
    for number, row in enumerate(csv.DictReader(lines, columns), 1):
        if (row["status"] or _FCSV_DEFINED) != _FCSV_DEFINED:
            continue
        try:
            name, position = row["label"].strip(), [float(row[axis]) for axis in "xyz"]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"point {number} lacks a label, x, y or z. Save it again in Slicer.") from None
        yield name, _lps(position, {"0": "RAS", "1": "LPS"}.get(system, system))


def _lps(position: list[float], system: str) -> np.ndarray:
    if system.upper() not in ("LPS", "RAS"):
        raise InputError(f"its coordinate system is {system!r}. Save it in Slicer as LPS or RAS.")
    return np.array(position, dtype=float) * (RAS_TO_LPS if system.upper() == "RAS" else 1)


def _within(group: str, name: str) -> str:
    """A skeleton may be one vertebra, whose points are then named only for their corner."""
    return joined if corner_named(joined := f"{group} {name}") or not name else name
