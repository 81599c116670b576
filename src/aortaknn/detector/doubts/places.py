"""Where on a film each of its flags has its cause."""

from collections.abc import Collection
from typing import Any

import numpy as np

from aortaknn.detector.doubts.image import BAND_MM, troubled_boxes
from aortaknn.film import Film, SpineFrame

_OF_THE_SPINE = ("corners", "levels", "side", "size")
_OF_THE_BAND = ("blank", "noise", "noisy", "unfamiliar", "cut_off")
_ROUND_A_BODY = [0, 1, 3, 2]  # its corners
_POINTS_A_SIDE = 8  # a box's long sides bend with the spine


def flag_outlines(film: Film, flags: Collection[str]) -> dict[str, list[Any]]:
    """Flag → polygons of (x, y) in the image's pixels. A flag that is about no one place has none."""
    if (frame := film.frame) is None or film.landmarks is None:
        return {}
    boxes = {flag: [np.array([frame.level_edges_mm[[0, -1]], BAND_MM])] for flag in _OF_THE_BAND}
    if "metal" in flags or "cut_off" in flags:
        boxes |= {flag: found for flag, found in troubled_boxes(film, frame).items() if found}
    outlines = {flag: [_outline(frame, box) for box in boxes[flag]] for flag in flags if flag in boxes}
    return outlines | {
        flag: film.landmarks[:, _ROUND_A_BODY].tolist() for flag in flags if flag in _OF_THE_SPINE
    }


def _outline(frame: SpineFrame, box: np.ndarray) -> list[Any]:
    down = np.linspace(box[0, 0], box[0, 1], _POINTS_A_SIDE)
    rows, columns = frame.to_image(np.r_[down, down[::-1]], np.repeat(box[1], _POINTS_A_SIDE))
    return np.column_stack([columns, rows]).round(1).tolist()
