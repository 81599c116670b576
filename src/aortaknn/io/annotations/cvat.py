"""The XML of "CVAT for images 1.1": many images in one file."""

from pathlib import Path
from typing import Any

import numpy as np

from aortaknn.io.annotations.labels import (
    Annotation,
    Painter,
    Shape,
    Unreadable,
    drawn_elsewhere,
    outline,
    patch,
    runs,
)
from aortaknn.io.belonging import Target
from aortaknn.io.documents import cvat_image, load_xml
from aortaknn.io.guards import check_pixels
from aortaknn.io.polygons import ellipse, rectangle, rotated

_ERASER = "background"  # as in CVAT's own export of masks
_AREAS = ("polygon", "box", "ellipse", "mask")


def read(path: Path, target: Target) -> Annotation:
    root = load_xml(path)
    own = sorted(_drawn(cvat_image(root, target)), key=lambda item: int(item.get("z_order", 0)))
    everywhere = [item for image in root.findall("image") for item in _drawn(image)]
    others = (
        _shape(item, outline([]) if item.tag in _AREAS else Unreadable(item.tag)) for item in everywhere
    )
    return Annotation(
        [*(_shape(item, _painter(item)) for item in own), *drawn_elsewhere(others)],
        declared=[name.text for name in root.iterfind("meta//label/name")],
    )


def _drawn(image: Any) -> list[Any]:
    return [item for item in image if item.tag != "tag"]


def _shape(item: Any, paint: Painter) -> Shape:
    return Shape(item.get("label"), paint, erases=item.get("label") == _ERASER)


def _painter(item: Any) -> Painter:
    def numbers(*names: str) -> list[float]:
        return [float(item.get(name)) for name in names]

    degrees = float(item.get("rotation", 0))
    if item.tag == "polygon":
        return outline([np.array(item.get("points").replace(";", ",").split(","), dtype=float)])
    if item.tag == "box":
        return outline([rotated(rectangle(*numbers("xtl", "ytl", "xbr", "ybr")), degrees)])
    if item.tag == "ellipse":
        return outline([rotated(ellipse(numbers("cx", "cy"), numbers("rx", "ry")), degrees)])
    if item.tag == "mask":
        top, left, height, width = map(int, numbers("top", "left", "height", "width"))
        check_pixels(height, width)
        return patch(lambda: runs(list(map(int, item.get("rle").split(","))), (height, width)), top, left)
    return Unreadable(item.tag)
