"""Kauppila's AAC-24 and the simplified AAC-8, from calcium in the spine's frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.film import VERTEBRAE
from aortaknn.scoring.deposits import MIN_DEPOSIT_MM2, label_deposits
from aortaknn.scoring.walls import WallLine, fit_wall_line

WALLS = ("anterior", "posterior")
CELLS = tuple(f"{level}_{wall}" for level in VERTEBRAE for wall in WALLS)  # as a (4, 2) array is flattened
MOST_AAC24 = 24
CATEGORIES = ("low", "moderate", "high")
CATEGORY_CUTOFFS = (2, 6)  # the lowest AAC-24 that is moderate, and that is high

_ROUNDING = 1e-6  # so that exactly a third is "up to a third"

Grades = tuple[int | None, ...]  # in the order of CELLS


@dataclass(frozen=True)
class Reading:
    """One rater's grades of one film. None is missing, and never stands for zero."""

    id: str
    reader: str
    aac24: int | None
    cells: Grades = (None,) * len(CELLS)
    blind: bool | None = None  # to the software's result; None if that is not stated
    adjudicates: bool = False  # it settles the film's other readings

    def __post_init__(self) -> None:
        object.__setattr__(self, "cells", tuple(self.cells))  # JSON gives a list

    @classmethod
    def of_row(cls, row: Mapping[str, Any], reader: str) -> "Reading":
        """From a row of scores.csv."""
        return cls(row["id"], reader, row.get("aac24"), tuple(map(row.get, CELLS)))


@dataclass(frozen=True, eq=False)
class WallLengths:
    """How much of each wall is calcified at each level."""

    line: WallLine
    calcified_mm: np.ndarray  # (level, wall)
    level_mm: np.ndarray

    def cells(self) -> np.ndarray:
        """(level, wall): 0 for no calcium, then 1, 2 or 3 by thirds of the level's length."""
        return _steps(self.thirds(), most=3)

    def thirds(self) -> np.ndarray:
        """(level, wall): the calcified share of the level's length, from 0 to 3."""
        return 3 * self.calcified_mm / self.level_mm[:, None]

    def aac8(self, vertebral_height_mm: float) -> int:
        return int(_steps(self.calcified_mm.sum(axis=0) / vertebral_height_mm, most=4).sum())


def measure_walls(
    along_mm: np.ndarray,
    ahead_mm: np.ndarray,
    extent_mm: np.ndarray,
    pixel_mm2: float,
    level_edges_mm: np.ndarray,
    line: WallLine | None = None,
) -> WallLengths:
    """From each calcium pixel's centre, and the length of spine that it covers."""
    line = line or fit_wall_line(along_mm, ahead_mm, pixel_mm2, level_edges_mm[-1])
    levels = np.digitize(along_mm, level_edges_mm) - 1
    walls = ahead_mm <= line.ahead_mm(along_mm)  # an index into WALLS
    spans = np.stack([along_mm - extent_mm / 2, along_mm + extent_mm / 2])
    calcified = np.zeros((len(VERTEBRAE), len(WALLS)))
    for level, wall in np.ndindex(calcified.shape):
        in_cell = spans[:, (levels == level) & (walls == wall)]
        calcified[level, wall] = _union_length(*np.clip(in_cell, *level_edges_mm[level : level + 2]))
    return WallLengths(line, calcified, np.diff(level_edges_mm))


def score_grid(
    calcium: np.ndarray,
    along_mm: np.ndarray,
    ahead_mm: np.ndarray,
    level_edges_mm: np.ndarray,
    *,
    min_deposit_mm2: float = MIN_DEPOSIT_MM2,
) -> np.ndarray:
    """Grade calcium that is already laid out in the spine's frame, by Kauppila's rule [1]_.

    Parameters
    ----------
    calcium : (along, ahead) array of bool
        The calcified cells of the grid.
    along_mm, ahead_mm : 1-D arrays
        Evenly spaced centres of its rows, down the spine from the top of L1's level, and of its columns, in
        front of the anterior vertebral line.
    level_edges_mm : (5,) array
        Where the levels L1 to L4 begin and end along the spine.
    min_deposit_mm2 : float
        Smaller deposits are dropped.

    Returns
    -------
    (4, 2) array of int
        (L1-L4, (anterior, posterior)): 0 for no calcium, and 1, 2 or 3 for up to a third, up to two thirds,
        or more of the level's length. The sum is AAC-24.

    References
    ----------
    .. [1] Kauppila LI, et al. New indices to classify location, severity and progression of calcific
       lesions in the abdominal aorta: a 25-year follow-up study. Atherosclerosis 1997;132(2):245-250.
    """
    return grid_walls(calcium, along_mm, ahead_mm, level_edges_mm, min_deposit_mm2).cells()


def grid_walls(
    calcium: np.ndarray,
    along_mm: np.ndarray,
    ahead_mm: np.ndarray,
    level_edges_mm: np.ndarray,
    min_deposit_mm2: float,
    line: WallLine | None = None,
) -> WallLengths:
    step = abs(along_mm[1] - along_mm[0])
    pixel_mm2 = step * abs(ahead_mm[1] - ahead_mm[0])
    rows, columns = np.nonzero(label_deposits(calcium, pixel_mm2, min_deposit_mm2)[0])
    extent = np.full(len(rows), step)
    return measure_walls(along_mm[rows], ahead_mm[columns], extent, pixel_mm2, level_edges_mm, line)


def category(aac24: int | None, cutoffs: Sequence[int]) -> str | None:
    if len(cutoffs) != 2 or not 0 < cutoffs[0] < cutoffs[1] <= MOST_AAC24:
        raise InputError(
            f"The category cut-offs are {list(cutoffs)}. Give two rising scores from 1 to 24, such as "
            "[2, 6]: the lowest that is moderate, and the lowest that is high."
        )
    return None if aac24 is None else CATEGORIES[sum(aac24 >= cutoff for cutoff in cutoffs)]


def _steps(amount: np.ndarray, most: int) -> np.ndarray:
    return np.minimum(np.ceil(amount - _ROUNDING), most).astype(int)


def _union_length(starts: np.ndarray, ends: np.ndarray) -> float:
    # Starts and ends may be sorted apart: a gap is wherever the next start passes as many ends.
    starts, ends = np.sort(starts), np.sort(ends)
    return float((ends - np.maximum(starts, np.r_[-np.inf, ends[:-1]])).sum())
