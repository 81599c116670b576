"""COCO instances: many images in one file, as polygons or run lengths."""

from typing import Any

import numpy as np

from aortaknn._base.errors import InputError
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
from aortaknn.io.documents import coco_annotations
from aortaknn.io.polygons import fill_rings, rectangle, rotated


def read(document: dict[str, Any], target: Target) -> Annotation:
    categories = {str(category["id"]): category for category in document.get("categories", ())}

    def shape(item: dict[str, Any], paint: Painter) -> Shape:
        category = str(item["category_id"])
        return Shape(categories.get(category, {}).get("name", ""), paint, (category,))

    shapes = [shape(item, _painter(item, target)) for item in coco_annotations(document, target)]
    others = (shape(item, outline([])) for item in document["annotations"] if not _is_skeleton(item))
    declared = [*(category["name"] for category in categories.values()), *categories]
    return Annotation([*shapes, *drawn_elsewhere(others)], declared)


def _is_skeleton(item: dict[str, Any]) -> bool:
    """The box round keypoints marks no area."""
    return bool(item.get("keypoints")) and not item.get("segmentation")


def _painter(item: dict[str, Any], target: Target) -> Painter:
    segmentation = item.get("segmentation")
    if _is_skeleton(item):
        return Unreadable("skeleton")
    if not segmentation or segmentation == [[]]:
        if not item.get("bbox"):
            return Unreadable("tag")
        left, top, width, height = map(float, item["bbox"])
        degrees = float((item.get("attributes") or {}).get("rotation", 0))  # CVAT's
        return outline([rotated(rectangle(left, top, left + width, top + height), degrees)])
    if isinstance(segmentation, list):
        return outline(segmentation) if len(segmentation) == 1 else _parts(segmentation)
    target.check_size(*segmentation["size"])
    counts = segmentation["counts"]
    return patch(
        lambda: runs(unpack_counts(counts) if isinstance(counts, str) else counts, target.shape[::-1]).T
    )


def _parts(polygons: list[list[float]]) -> Painter:
    """Parts add up; but one wholly within a larger part can only have been meant as a hole."""

    def paint(canvas: np.ndarray) -> None:
        rings = [np.reshape(polygon, (-1, 2)) for polygon in polygons if polygon]
        whole = np.zeros_like(canvas)
        for ring in sorted(rings, key=lambda ring: -np.ptp(ring, axis=0).prod()):
            left, top = np.maximum(ring.min(axis=0), 0).astype(int)
            right, bottom = np.maximum(ring.max(axis=0), 0).astype(int) + 1
            window = whole[top:bottom, left:right]
            part = fill_rings([ring - (left, top)], window.shape)
            window[part] = not window[part].all()
        canvas |= whole

    return paint


def unpack_counts(text: str) -> list[int]:
    """Five bits a character, low bits first; from the fourth, each count adds to the last but one."""
    counts: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - 48
        if not 0 <= bits < 64 or shift > 35:
            raise InputError("a run-length mask is damaged. Export it again.")
        value |= (bits & 0x1F) << shift
        shift += 5
        if not bits & 0x20:
            value -= (bits & 0x10) >> 4 << shift  # the last bit is the sign
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
