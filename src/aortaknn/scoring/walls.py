"""The line between the aorta's two walls, from the landmarks and the deposits found.

The aorta is invisible, but its calcium lies on two nearly parallel lines. Every plausible tube is weighed
by how well it holds the calcium, and by how usual it is. The line is the weighted median of their axes, which
one speck moves far less than it moves the best tube.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.runtime import serial_blas
from aortaknn.film.aorta import SCORING_PRIOR

_SLANT_SD, _BOW_SD = 3.5, 2.0  # of the axis, in mm: see WallLine

# The tubes that are tried.
_GAPS, _RADII = np.array(list(product(np.arange(-1, 30.1, 0.5), SCORING_PRIOR.widths_mm(1.0) / 2))).T
_SLANTS, _BOWS = np.array(list(product(np.arange(-12, 12.1, 1.5), np.arange(-4, 4.1, 2.0)))).T

_BIN_MM = 0.5
_AHEAD_MM = np.arange(-20, 75, _BIN_MM)
_BANDS = 32  # calcium is pooled in this many bands along the spine
_WALL_SD_MM, _WALL_INSET_MM = 1.5, 0.5
_EDGE_ON = 2.0  # how much more calcium shows at a wall than between the walls, where it is seen face-on
_FALSE_ALARMS = 0.12  # their density, beside about 1 inside the tube. So a few cannot drag the tube
_USUAL_BINS = 50  # across a tube
_EVIDENCE, _FULL_MM2 = (
    1.2,
    70.0,
)  # a band's evidence grows as its area of calcium, and beyond this as the root
_KNOTS = np.linspace(
    -0.9, 0.9, 7
)  # where the median is taken, from -1 at the top of L1 to 1 at the foot of L4


@dataclass(frozen=True)
class WallLine:
    """A parabola in the spine's frame, over L1-L4. Calcium ahead of it is on the anterior wall."""

    length_mm: float
    middle_mm: float = SCORING_PRIOR.axis_mm  # how far ahead of the anterior vertebral line, halfway down
    slant_mm: float = 0.0  # added at the foot of L4, and taken away at the top of L1
    bow_mm: float = 0.0  # added at both ends

    @classmethod
    def through(cls, along_mm: np.ndarray, ahead_mm: np.ndarray, length_mm: float) -> "WallLine":
        """The one through three points."""
        bow, slant, middle = np.polyfit(2 * along_mm / length_mm - 1, ahead_mm, 2).tolist()
        return cls(float(length_mm), middle, slant, bow)

    def ahead_mm(self, along_mm: ArrayLike) -> np.ndarray:
        down = np.clip(2 * np.asarray(along_mm) / self.length_mm - 1, -1, 1)
        return self.middle_mm + self.slant_mm * down + self.bow_mm * down**2


def fit_wall_line(along_mm: np.ndarray, ahead_mm: np.ndarray, pixel_mm2: float, length_mm: float) -> WallLine:
    """Estimate the aorta's axis, which divides its anterior wall from its posterior.

    Parameters
    ----------
    along_mm, ahead_mm : 1-D arrays
        The calcium pixels' places in the spine's frame.
    pixel_mm2 : float
        The area of each.
    length_mm : float
        The length of L1-L4.

    Returns
    -------
    WallLine
        With no calcium, it is 14 mm in front of the vertebrae.

    Notes
    -----
    A line at a fixed distance from the spine would merge the two walls of an aorta that lies further
    forward. So every combination of these is tried, with the usual values as a Gaussian prior::

                                                      tried         usual ± SD
        gap from the vertebrae to the posterior wall  −1 to 30 mm   5 ± 6 mm
        radius                                        6.5 to 14 mm  9 ± 1.5 mm
        slant, from the middle to each end            ±12 mm        0 ± 3.5 mm
        bow, at both ends                             ±4 mm         0 ± 2 mm

    Calcium is taken to be three times as likely on a tube's wall as between its walls, and rare outside. The
    line is the posterior median of the axis at each height, smoothed by a parabola, so each pixel goes to its
    more probable wall. A plaque that crosses the axis counts on both walls, and a false alarm outside the
    tube counts on the nearer one.

    A lone streak stays whole, and is called posterior when it lies within about 14 mm of the vertebrae.
    """
    edges = np.linspace(0, length_mm, _BANDS + 1), np.r_[_AHEAD_MM, _AHEAD_MM[-1] + _BIN_MM] - _BIN_MM / 2
    area = np.histogram2d(along_mm, ahead_mm, edges)[0] * pixel_mm2
    evidence = _EVIDENCE * area / np.sqrt(area.sum(axis=1, keepdims=True) + _FULL_MM2)
    band, column = np.nonzero(evidence)
    down = 2 * (band + 0.5) / _BANDS - 1

    # Straightened by the right slant and bow, the calcium piles up in two peaks.
    shifts = np.round((_SLANTS[:, None] * down + _BOWS[:, None] * down**2) / _BIN_MM).astype(int)
    straightened = np.clip(column - shifts, 0, len(_AHEAD_MM) - 1)
    profiles = np.array(
        [np.bincount(columns, evidence[band, column], len(_AHEAD_MM)) for columns in straightened]
    )

    with serial_blas():
        fit = profiles @ _log_density().T  # (shape, tube)
    fit -= ((_SLANTS / _SLANT_SD) ** 2 + (_BOWS / _BOW_SD) ** 2)[:, None] / 2
    fit -= SCORING_PRIOR.unusualness(_GAPS, 2 * _RADII) / 2
    weights = np.exp(fit - fit.max()).ravel()
    medians = [_weighted_median(bins, weights) for bins in _axes_at_knots()]
    bow, slant, middle = np.polyfit(_KNOTS, medians, 2).round(3).tolist()
    return WallLine(float(length_mm), middle, slant, bow)


def _weighted_median(bins: np.ndarray, weights: np.ndarray) -> float:
    """In mm. Each bin's weight is spread over its width, so that the result moves smoothly."""
    below = np.bincount(bins, weights, len(_AHEAD_MM)).cumsum()
    return float(np.interp(below[-1] / 2, below, _AHEAD_MM + _BIN_MM / 2))


@cache
def _axes_at_knots() -> np.ndarray:
    """(knot, shape and tube): the bin of _AHEAD_MM in which the axis lies."""
    knots = _KNOTS[:, None, None]
    axes = _GAPS + _RADII + _SLANTS[:, None] * knots + _BOWS[:, None] * knots**2
    return np.rint((axes - _AHEAD_MM[0]) / _BIN_MM).astype(np.intp).reshape(len(_KNOTS), -1)


@cache
def _log_density() -> np.ndarray:
    """(tube, ahead): of calcium, across each tube."""
    outside = np.abs(_AHEAD_MM - (_GAPS + _RADII)[:, None]) - _RADII[:, None]
    on_wall = np.exp(-(((outside + _WALL_INSET_MM) / _WALL_SD_MM) ** 2) / 2)
    density = np.where(outside < 0, 1 + _EDGE_ON * on_wall, (1 + _EDGE_ON) * on_wall)
    return np.log(_FALSE_ALARMS + density * _USUAL_BINS / density.sum(axis=1, keepdims=True))
