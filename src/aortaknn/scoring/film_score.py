"""Everything that is scored on one film, from an annotation or a thresholded map alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from aortaknn._base.errors import InputError
from aortaknn.film import VERTEBRAE, Film, SpineFrame, bounding_window
from aortaknn.film.aorta import SCORING_PRIOR
from aortaknn.scoring.deposits import (
    CONNECTIVITY,
    MIN_DEPOSIT_MM2,
    Deposit,
    PixelGroups,
    label_deposits,
)
from aortaknn.scoring.grades import CATEGORY_CUTOFFS, CELLS, WALLS, category, measure_walls
from aortaknn.scoring.walls import WallLine

_PROBES_PER_LEVEL = 50
_WALLS_MM = SCORING_PRIOR.gap_mm + np.array([SCORING_PRIOR.width_mm, 0.0])  # as usual, in the order of WALLS
# A region may be drawn tightly round an aorta that is narrow or lies forward, so it need only reach these.
_REACHES_MM = np.stack([np.linspace(16, 45, 30), np.linspace(0, 20, 30)])


@dataclass(frozen=True, eq=False)
class FilmScore:
    """None means that a value could not be measured. It never stands for zero."""

    id: str
    cells: dict[str, int | None]  # by the names in CELLS
    aac24: int | None
    aac24_continuous: float | None  # the same cells, without rounding up to thirds
    aac8: int | None
    category: str | None
    reason: str | None  # why AAC-24 is missing
    deposits: tuple[Deposit, ...]
    labels: np.ndarray  # on the film's grid: 0, or the number of the deposit there
    line: WallLine | None  # between the walls, in the film's frame
    region_pixels: int
    min_deposit_mm2: float | None  # None without a pixel size, when no deposit is dropped

    def as_row(self) -> dict[str, Any]:
        """Give the film's row of the scores table.

        Returns
        -------
        dict
            Column → value, in types that JSON holds. docs/scoring.md defines the columns.
        """
        areas = [deposit.area_mm2 or 0.0 for deposit in self.deposits]
        in_mm = {
            "area_mm2": sum(areas, 0.0),
            "total_length_mm": sum((deposit.length_mm or 0.0 for deposit in self.deposits), 0.0),
            "largest_deposit_mm2": max(areas, default=0.0),
        }
        return {
            "id": self.id,
            "aac24": self.aac24,
            "aac24_continuous": self.aac24_continuous,
            "aac8": self.aac8,
            **self.cells,
            "category": self.category,
            "reason": self.reason,
            "deposits": len(self.deposits),
            "area_share": sum(deposit.pixels for deposit in self.deposits) / self.region_pixels,
            **(dict.fromkeys(in_mm) if self.min_deposit_mm2 is None else in_mm),
            "connectivity": CONNECTIVITY,
            "min_deposit_mm2": self.min_deposit_mm2,
        }


def score_film(
    film: Film,
    calcium: np.ndarray,
    *,
    min_deposit_mm2: float = MIN_DEPOSIT_MM2,
    category_cutoffs: Sequence[int] = CATEGORY_CUTOFFS,
    probability: np.ndarray | None = None,
    line: WallLine | None = None,
) -> FilmScore:
    """Score one film's calcium, whether annotated or predicted: AAC-24 [1]_, AAC-8 and the deposits.

    Parameters
    ----------
    film : Film
        From `aortaknn.io.load_film`. Only calcium inside its region counts.
    calcium : (rows, columns) array of bool
        Such as `film.mask` or `probability >= threshold`.
    min_deposit_mm2 : float
        Smaller deposits are dropped before anything is measured. Without a pixel size none is.
    category_cutoffs : (int, int)
        The lowest AAC-24 that is moderate, and the lowest that is high.
    probability : (rows, columns) array, optional
        It only places each deposit's peak.
    line : WallLine, optional
        The line between the walls, such as an earlier score's. By default it is fitted to this calcium. While
        it is held, removing calcium never raises a grade, and adding calcium never lowers one.

    Returns
    -------
    FilmScore
        `as_row()` gives the columns of docs/scoring.md. `deposits` has each one's area, length, level, wall
        and peak pixel, and `labels` is their label image. What cannot be measured is None, with a `reason`.

    Raises
    ------
    InputError
        If `calcium` is not boolean and of the film's shape, or the cut-offs do not rise within 1 to 24.

    Notes
    -----
    All is measured in millimetres in the spine's frame, so mirroring, tilt and pixel size do not matter
    beyond the rounding to pixels. Length runs along the anterior vertebral line, not the image's rows;
    without landmarks, along each deposit's long axis. Levels meet at the middle of the discs, and L1 begins
    and L4 ends half a disc beyond their corners. `fit_wall_line` divides the two walls.

    A cell is unreadable if more than half of its wall's length is outside the image, or under a border,
    padding or a painted box. The walls are taken to lie 5 and 23 mm in front of the vertebrae. It is also
    unreadable if for that length the region ends within 16 mm of them (anterior), or begins beyond 20 mm
    (posterior). A cell that is cut by less is graded against its whole length.

    References
    ----------
    .. [1] Kauppila LI, et al. New indices to classify location, severity and progression of calcific
       lesions in the abdominal aorta: a 25-year follow-up study. Atherosclerosis 1997;132(2):245-250.
    """
    if calcium.shape != film.region.shape or calcium.dtype != bool:
        raise InputError(
            f"{film.id}: calcium is {calcium.dtype} of shape {calcium.shape}. Give a boolean image of the "
            f"film's shape, {film.region.shape}, such as `probability >= threshold`."
        )
    box, pixel_mm2 = bounding_window(film.region), film.pixel_mm2
    cropped, _ = label_deposits(calcium[box] & film.region[box], pixel_mm2, min_deposit_mm2)
    rows, columns = np.nonzero(cropped)
    groups = PixelGroups(cropped[rows, columns] - 1)
    rows, columns = rows + box[0].start, columns + box[1].start
    along, ahead, extent = _lengthwise(film, rows, columns, groups)

    cells: dict[str, int | None] = dict.fromkeys(CELLS)
    aac24 = continuous = aac8 = None
    places: list[tuple[str | None, str | None]] = [(None, None)] * len(groups.sizes)
    if film.frame is None or pixel_mm2 is None:
        reason, line = "no landmarks" if film.landmarks is None else "no pixel size", None
    else:
        edges = film.frame.level_edges_mm
        walls = measure_walls(along, ahead, extent, pixel_mm2, edges, line)
        line, unreadable = walls.line, _unreadable_cells(film, film.frame)
        for name, grade in zip(CELLS, walls.cells().ravel().tolist(), strict=True):
            cells[name] = None if name in unreadable else grade
        reason = "; ".join(
            f"more than half of the aorta's wall is {why} at "
            + ", ".join(name for name in unreadable if unreadable[name] == why)
            for why in dict.fromkeys(unreadable.values())
        )
        if not unreadable:
            aac24, aac8 = int(walls.cells().sum()), walls.aac8(film.frame.vertebral_heights_mm.mean())
            continuous = round(float(walls.thirds().sum()), 2)
        places = _places(groups.mean(along), groups.mean(ahead), line, edges)

    off_centre = np.hypot(groups.centred(rows), groups.centred(columns))
    peaks = groups.least(*([] if probability is None else [-probability[rows, columns]]), off_centre)
    lengths = groups.span(along, extent)
    order = np.argsort(groups.mean(along if film.frame else rows), kind="stable")
    deposits = tuple(
        Deposit(
            number,
            int(groups.sizes[i]),
            (int(rows[peaks[i]]), int(columns[peaks[i]])),
            None if pixel_mm2 is None else float(groups.sizes[i] * pixel_mm2),
            None if pixel_mm2 is None else float(lengths[i]),
            *places[i],
        )
        for number, i in enumerate(order, start=1)
    )
    labels = np.zeros(calcium.shape, dtype=np.int32)
    labels[rows, columns] = np.argsort(order)[groups.owner] + 1
    return FilmScore(
        id=film.id,
        cells=cells,
        aac24=aac24,
        aac24_continuous=continuous,
        aac8=aac8,
        category=category(aac24, category_cutoffs),
        reason=reason or None,
        deposits=deposits,
        labels=labels,
        line=line,
        region_pixels=int(np.count_nonzero(film.region[box])),
        min_deposit_mm2=None if pixel_mm2 is None else float(min_deposit_mm2),
    )


def _lengthwise(
    film: Film, rows: np.ndarray, columns: np.ndarray, groups: PixelGroups
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's place along and across the direction in which length is measured, and its own length."""
    height, width = film.spacing_mm or (1.0, 1.0)
    if film.frame is None:
        y, x = rows * height, columns * width
        dy, dx = groups.long_axis(y, x)
        along, across = y * dy + x * dx, x * dy - y * dx
    else:
        along, across = film.frame.to_frame(rows, columns)
        step_rows, step_columns = np.diff(film.frame.to_image([along - 0.5, along + 0.5], 0.0), axis=1)[:, 0]
        dy, dx = step_rows * height, step_columns * width
    return along, across, np.abs(dy) * height + np.abs(dx) * width


def _places(
    along: np.ndarray, ahead: np.ndarray, line: WallLine, level_edges_mm: np.ndarray
) -> list[tuple[str | None, str | None]]:
    names = (None, *VERTEBRAE, None)
    levels, behind = np.digitize(along, level_edges_mm), ahead <= line.ahead_mm(along)
    return [(names[level], WALLS[int(wall)]) for level, wall in zip(levels, behind, strict=True)]


def _unreadable_cells(film: Film, frame: SpineFrame) -> dict[str, str]:
    """Each one's main cause. It depends on the film, never on the calcium found."""
    steps = (np.arange(_PROBES_PER_LEVEL) + 0.5) / _PROBES_PER_LEVEL
    along = frame.level_edges_mm[:-1, None, None] + np.diff(frame.level_edges_mm)[:, None, None] * steps
    walls = np.array(frame.to_image(along, _WALLS_MM[:, None]))  # (row or column, level, wall, probe)
    reaches = frame.to_image(along[..., None], _REACHES_MM[:, None])
    shape = np.reshape(film.region.shape, (2, 1, 1, 1))
    causes = {"outside the image": ((walls < -0.5) | (walls > shape - 0.5)).any(axis=0)}
    if film.hidden is not None:
        causes["under a border or a painted box"] = ndimage.map_coordinates(film.hidden, walls, order=0)
    causes["outside the region"] = ~ndimage.map_coordinates(film.region, reaches, order=0).any(axis=-1)
    unseen = np.reshape(list(causes.values()), (len(causes), len(CELLS), -1))
    return {
        name: list(causes)[np.bincount(probes.argmax(axis=0)[probes.any(axis=0)]).argmax()]
        for name, probes in zip(CELLS, unseen.swapaxes(0, 1), strict=True)
        if probes.any(axis=0).mean() > 0.5
    }
