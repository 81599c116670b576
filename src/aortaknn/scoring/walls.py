"""The line between the aorta's two walls, from the landmarks and the deposits found.

The aorta is invisible, but its calcium lies on two nearly parallel lines. Every plausible tube is tried,
and the winner is the one whose walls hold the most calcium, less a penalty for being unusual. The penalty
decides alone when there is no calcium, and says which wall a lone streak is on.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from aortaknn.film.aorta import SCORING_PRIOR

_SLANT_SD, _BOW_SD = 3.5, 2.0  # of the axis, in mm: see WallLine

# The tubes that are tried.
_GAPS, _RADII = np.array(list(product(np.arange(-1, 30.1, 0.5), SCORING_PRIOR.widths_mm(1.0) / 2))).T
_SLANTS, _BOWS = np.array(list(product(np.arange(-12, 12.1, 1.5), np.arange(-4, 4.1, 2.0)))).T

_BIN_MM = 0.5
_AHEAD_MM = np.arange(-20, 75, _BIN_MM)
_BANDS = 32  # calcium is pooled in this many bands along the spine
_WALL_SD_MM = 1.5
_LUMEN_CREDIT = 0.3  # plaque seen face-on lies between the walls, so that is better than outside them
_EVIDENCE_MM2 = 2.0  # the area on a wall that outweighs one unit of log prior


@dataclass(frozen=True)
class WallLine:
    """A parabola in the spine's frame, over L1-L4. Calcium ahead of it is on the anterior wall."""

    length_mm: float
    middle_mm: float = SCORING_PRIOR.axis_mm  # how far ahead of the anterior vertebral line, halfway down
    slant_mm: float = 0.0  # added at the foot of L4, and taken away at the top of L1
    bow_mm: float = 0.0  # added at both ends

    def ahead_mm(self, along_mm: ArrayLike) -> np.ndarray:
        down = np.clip(2 * np.asarray(along_mm) / self.length_mm - 1, -1, 1)
        return self.middle_mm + self.slant_mm * down + self.bow_mm * down**2


def fit_wall_line(along_mm: np.ndarray, ahead_mm: np.ndarray, pixel_mm2: float, length_mm: float) -> WallLine:
    """Find the aorta's most probable axis, which divides its anterior wall from its posterior.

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

    Each 2 mm² of calcium on a wall earns a tube one unit of log probability, calcium between the walls earns
    0.3 of that, and calcium outside earns nothing, so a few false alarms cannot drag the tube. A plaque that
    crosses the axis counts on both walls, and a false alarm outside the tube counts on the nearer one.

    A lone streak stays whole, and is called posterior when it lies within about 14 mm of the vertebrae.
    """
    edges = np.linspace(0, length_mm, _BANDS + 1), np.r_[_AHEAD_MM, _AHEAD_MM[-1] + _BIN_MM] - _BIN_MM / 2
    counts = np.histogram2d(along_mm, ahead_mm, edges)[0]
    band, column = np.nonzero(counts)
    area = counts[band, column] * pixel_mm2
    down = 2 * (band + 0.5) / _BANDS - 1

    # Straightened by the right slant and bow, the calcium piles up in two peaks.
    shifts = np.round((_SLANTS[:, None] * down + _BOWS[:, None] * down**2) / _BIN_MM).astype(int)
    straightened = np.clip(column - shifts, 0, len(_AHEAD_MM) - 1)
    profiles = np.array([np.bincount(columns, area, len(_AHEAD_MM)) for columns in straightened])

    fit = np.einsum("sa,ta->st", profiles, _wall_credit()) / _EVIDENCE_MM2  # (shape, tube)
    fit -= ((_SLANTS / _SLANT_SD) ** 2 + (_BOWS / _BOW_SD) ** 2)[:, None] / 2
    fit -= SCORING_PRIOR.unusualness(_GAPS, 2 * _RADII) / 2
    shape, tube = np.unravel_index(fit.argmax(), fit.shape)
    middle = _GAPS[tube] + _RADII[tube]
    return WallLine(float(length_mm), float(middle), float(_SLANTS[shape]), float(_BOWS[shape]))


@cache
def _wall_credit() -> np.ndarray:
    """(tube, ahead): 1 on a wall, 0 far outside. It is bounded, so a false alarm cannot drag the tube."""
    outside = np.abs(_AHEAD_MM - (_GAPS + _RADII)[:, None]) - _RADII[:, None]
    on_wall = np.exp(-((outside / _WALL_SD_MM) ** 2) / 2)
    return np.where(outside < 0, _LUMEN_CREDIT + (1 - _LUMEN_CREDIT) * on_wall, on_wall)
