"""labelme's JSON: one image, and shapes in the order in which they were drawn."""

import base64
import math
from io import BytesIO
from typing import Any

import numpy as np

from aortaknn.io.annotations.labels import Annotation, Painter, Shape, Unreadable, outline, patch
from aortaknn.io.belonging import Target
from aortaknn.io.documents import labelme_warnings
from aortaknn.io.guards import check_pixels
from aortaknn.io.polygons import ellipse, rectangle


def read(document: dict[str, Any], target: Target) -> Annotation:
    warnings = labelme_warnings(document, target)
    shapes = [
        Shape(item["label"], _painter(item), erases=item["label"] == "_background_")
        for item in document["shapes"]
    ]
    return Annotation(shapes, warnings=warnings)


def _painter(item: dict[str, Any]) -> Painter:
    kind, points = item.get("shape_type") or "polygon", item["points"]
    if kind == "polygon" or (kind in ("rectangle", "oriented_rectangle") and len(points) == 4):
        return outline([points])
    if kind == "rectangle":
        return outline([rectangle(*points[0], *points[1])])
    if kind == "circle":
        return outline([ellipse(points[0], [math.dist(*points)] * 2)])
    if kind == "mask":
        return patch(lambda: _embedded_png(item["mask"]), top=int(points[0][1]), left=int(points[0][0]))
    return Unreadable(kind)


def _embedded_png(text: str) -> np.ndarray:
    from PIL import Image

    image = Image.open(BytesIO(base64.b64decode(text)), formats=["PNG"])
    check_pixels(image.height, image.width)
    return np.asarray(image.convert("L")) > 0
