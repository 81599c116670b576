"""Outlines → pixels. A pixel is inside if its centre is.

Points are (x, y) from the image's top left corner, so the first pixel's centre is (0.5, 0.5). A centre
exactly on a left or top edge is inside and one on a right or bottom edge is not, so neighbours never overlap.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError
from aortaknn.io.guards import MAX_VERTICES, check_limit

_MAX_CROSSINGS = 10 * MAX_VERTICES


def fill_rings(
    rings: Iterable[ArrayLike], shape: Sequence[int], onto: np.ndarray | None = None
) -> np.ndarray:
    """Add the inside of closed rings to `onto`, by the even-odd rule: a ring within a ring is a hole."""
    inside = np.zeros(shape, dtype=bool) if onto is None else onto
    points = [np.asarray(ring, dtype=float).reshape(-1, 2) for ring in rings]
    check_limit(sum(map(len, points)), MAX_VERTICES, "vertices")
    if not points:
        return inside
    x0, y0 = np.concatenate(points).T
    x1, y1 = np.concatenate([np.roll(ring, -1, axis=0) for ring in points]).T
    if not np.isfinite([x0, y0]).all():
        raise InputError("an outline has a point that is not a number.")

    # Each edge crosses the centre lines of some rows, and flips every pixel to the right of a crossing.
    first, stop = (_first_centre(end(y0, y1), shape[0]) for end in (np.minimum, np.maximum))
    counts = stop - first
    check_limit(int(counts.sum()), _MAX_CROSSINGS, "pixels of outline")
    if not counts.any():
        return inside
    edge = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(edge)) + (stop - np.cumsum(counts))[edge]
    crossings = x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    columns = _first_centre(crossings, shape[1])
    top, bottom, left, right = rows.min(), rows.max() + 1, columns.min(), columns.max()
    flips = np.zeros((bottom - top, right - left + 1), dtype=bool)
    np.logical_xor.at(flips, (rows - top, columns - left), True)
    inside[top:bottom, left:right] |= np.logical_xor.accumulate(flips, axis=1)[:, :-1]
    return inside


def fill_ellipse(centre: Sequence[float], radii: Sequence[float], shape: Sequence[int]) -> np.ndarray:
    return fill_rings([ellipse(centre, radii)], shape)


def ellipse(centre: Sequence[float], radii: Sequence[float]) -> np.ndarray:
    """A ring within 0.01 pixel of the curve, for radii up to 500."""
    angles = np.linspace(0, 2 * np.pi, 512, endpoint=False)
    return np.asarray(centre, dtype=float) + np.asarray(radii) * np.c_[np.cos(angles), np.sin(angles)]


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], dtype=float)


def rotated(ring: np.ndarray, degrees: float) -> np.ndarray:
    """Clockwise on the screen, about the ring's centre."""
    cosine, sine, centre = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), ring.mean(axis=0)
    return centre + (ring - centre) @ np.array([[cosine, sine], [-sine, cosine]])


def _first_centre(position: np.ndarray, size: int) -> np.ndarray:
    """The first pixel whose centre is at or beyond `position`."""
    return np.clip(np.ceil(position - 0.5), 0, size).astype(np.intp)
