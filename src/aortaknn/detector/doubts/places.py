"""Where on a film each of its flags has its cause."""

from collections.abc import Collection
from typing import Any

import numpy as np

from aortaknn.detector.doubts.image import BAND_MM, troubled_parts
from aortaknn.film import Film, SpineFrame

_OF_THE_SPINE = ("corners", "levels", "side", "size")
_OF_THE_BAND = ("blank", "noise", "noisy", "unfamiliar", "cut_off")
_ROUND_A_BODY = [0, 1, 3, 2]  # its corners
_POINTS_A_SIDE = 8  # the band bends with the spine


def flag_outlines(film: Film, flags: Collection[str]) -> dict[str, list[Any]]:
    """Flag → polygons of (x, y) in the image's pixels. A flag that is about no one place has none."""
    if (frame := film.frame) is None or film.landmarks is None:
        return {}
    down = np.linspace(0, frame.level_edges_mm[-1], _POINTS_A_SIDE)
    band = np.column_stack([np.r_[down, down[::-1]], np.repeat(BAND_MM, _POINTS_A_SIDE)])
    parts = {flag: [band] for flag in _OF_THE_BAND}
    if "metal" in flags or "cut_off" in flags:
        parts |= {flag: found for flag, found in troubled_parts(film, frame).items() if found}
    outlines = {flag: [_in_image(frame, part) for part in parts[flag]] for flag in flags if flag in parts}
    bodies = film.landmarks[:, _ROUND_A_BODY].tolist()
    return outlines | {flag: bodies for flag in flags if flag in _OF_THE_SPINE}


def _in_image(frame: SpineFrame, points_mm: np.ndarray) -> list[Any]:
    return np.column_stack(frame.to_image(*points_mm.T)[::-1]).round(1).tolist()
