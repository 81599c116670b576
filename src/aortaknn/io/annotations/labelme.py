"""labelme's JSON: one image, and shapes in the order in which they were drawn."""

import base64
import math
from io import BytesIO
from typing import Any

import numpy as np

from aortaknn.io.annotations.labels import Annotation, Painter, Shape, Target, outline, patch, unreadable
from aortaknn.io.guards import check_pixels
from aortaknn.io.landmarks import names_a_corner
from aortaknn.io.polygons import ellipse, rectangle


def read(document: dict[str, Any], target: Target) -> Annotation:
    target.check_size(
        document.get("imageHeight") or target.shape[0], document.get("imageWidth") or target.shape[1]
    )
    shapes = [
        Shape(item["label"], _painter(item), erases=item["label"] == "_background_")
        for item in document["shapes"]
        if not names_a_corner(item["label"])
    ]
    drawn_on = document.get("imagePath")
    if drawn_on and not target.is_named(drawn_on):
        return Annotation(shapes, warnings=("its imagePath names another image. Is it in the right row?",))
    return Annotation(shapes)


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
    return unreadable(kind)


def _embedded_png(text: str) -> np.ndarray:
    from PIL import Image

    image = Image.open(BytesIO(base64.b64decode(text)), formats=["PNG"])
    check_pixels(image.height, image.width)
    return np.asarray(image.convert("L")) > 0
