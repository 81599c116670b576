"""The XML of "CVAT for images 1.1": many images in one file."""

from pathlib import Path
from typing import Any

import numpy as np

from aortaknn.errors import InputError
from aortaknn.io.annotations.labels import (
    Annotation,
    Painter,
    Shape,
    Target,
    outline,
    patch,
    runs,
    unreadable,
)
from aortaknn.io.documents import load_xml
from aortaknn.io.guards import check_pixels
from aortaknn.io.landmarks import names_a_corner
from aortaknn.io.polygons import ellipse, rectangle

_ERASER = "background"  # as in CVAT's own export of masks


def read(path: Path, target: Target) -> Annotation:
    root = load_xml(path)
    images = root.findall("image")
    if root.tag != "annotations" or not images:
        raise InputError('this XML lists no CVAT images. Export as "CVAT for images 1.1".')
    image = images[target.find_among([image.get("name", "") for image in images])]
    target.check_size(int(image.get("height", target.shape[0])), int(image.get("width", target.shape[1])))
    shapes = [
        Shape(item.get("label"), _painter(item), erases=item.get("label") == _ERASER)
        for item in sorted(_drawn(image), key=lambda item: int(item.get("z_order", 0)))
    ]
    # Listed, so that an image with only the aorta outlined is not taken to have only calcium.
    everywhere = {item.get("label") for other in images for item in _drawn(other)} - {_ERASER}
    shapes += [Shape(label, outline([])) for label in sorted(everywhere)]
    return Annotation(shapes, declared=[name.text for name in root.iterfind("meta//label/name")])


def _drawn(image: Any) -> list[Any]:
    return [item for item in image if item.tag != "tag" and not names_a_corner(item.get("label"))]


def _painter(item: Any) -> Painter:
    def numbers(*names: str) -> list[float]:
        return [float(item.get(name)) for name in names]

    if item.tag == "polygon":
        return outline([np.array(item.get("points").replace(";", ",").split(","), dtype=float)])
    if item.tag == "box":
        return outline([_rotated(rectangle(*numbers("xtl", "ytl", "xbr", "ybr")), item)])
    if item.tag == "ellipse":
        return outline([_rotated(ellipse(numbers("cx", "cy"), numbers("rx", "ry")), item)])
    if item.tag == "mask":
        top, left, height, width = map(int, numbers("top", "left", "height", "width"))
        check_pixels(height, width)
        return patch(lambda: runs(list(map(int, item.get("rle").split(","))), (height, width)), top, left)
    return unreadable(item.tag)


def _rotated(ring: np.ndarray, item: Any) -> np.ndarray:
    """Clockwise on the screen, about the shape's centre."""
    angle = np.radians(float(item.get("rotation", 0)))
    centre = ring.mean(axis=0)
    return centre + (ring - centre) @ np.array(
        [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    )
