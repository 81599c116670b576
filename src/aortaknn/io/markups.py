"""Named points from labelme and 3D Slicer."""

from typing import Any

import numpy as np

from aortaknn.errors import InputError

Point = tuple[str, float, float]  # name, x, y


def labelme_points(document: dict[str, Any], shape: tuple[int, ...]) -> list[Point]:
    """labelme counts from the image's corner, and landmarks from the first pixel's centre."""
    size = document.get("imageHeight") or shape[0], document.get("imageWidth") or shape[1]
    if size != shape:
        raise InputError(
            f"it was drawn on an image of {size[0]} × {size[1]} pixels, not {shape[0]} × {shape[1]}."
        )
    return [
        (item["label"], item["points"][0][0] - 0.5, item["points"][0][1] - 0.5)
        for item in document["shapes"]
        if item.get("shape_type") == "point"
    ]


def slicer_points(document: dict[str, Any]) -> list[Point]:
    """In Slicer's millimetres. It lays a radiograph out with x to the left and y to the back (LPS)."""
    points, depths = [], []
    for markup in document["markups"]:
        sign = -1 if markup.get("coordinateSystem") == "RAS" else 1
        for point in markup.get("controlPoints", ()):
            if point.get("positionStatus", "defined") == "defined":
                x, y, z = point["position"]
                points.append((point.get("label", ""), sign * x, sign * y))
                depths.append(z)
    if depths and np.ptp(depths) > 2:
        raise InputError(
            "its points are not in one axial slice, so their pixels are unknown. "
            "In Slicer, load the radiograph without a transform or a position in space."
        )
    return points
