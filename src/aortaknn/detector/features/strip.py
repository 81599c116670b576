"""A film resampled into the spine's frame: rows run down the spine, columns toward the belly."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from aortaknn.detector.features.kernels import derivative_kernels
from aortaknn.film import Film, SpineFrame, bounding_window

ALONG_MM, AHEAD_MM = 1.0, 0.5  # a cell: calcium streaks are long and thin
# How far a strip reaches beyond L1-L4, and behind and in front of the anterior vertebral line.
REACH_BEYOND_MM, REACH_BEHIND_MM, REACH_AHEAD_MM = 60.0, 20.0, 80.0
_MARGIN_MM = 10.0  # round the region, for the filters
_ANTIALIAS_MM = 0.2
_OUTLINE_PIXELS = 20_000


@dataclass(frozen=True, eq=False)
class Strip:
    grey: np.ndarray  # standardised inside the region
    inside: np.ndarray  # the cells that the region touches
    along_mm: np.ndarray  # of each row
    ahead_mm: np.ndarray  # of each column
    level_edges_mm: np.ndarray
    front_edge_mm: np.ndarray | None = None  # of each row: how far ahead the vertebrae's own edge lies

    def cells(self, along_mm: np.ndarray, ahead_mm: np.ndarray) -> np.ndarray:
        """Fractional (row, column) positions, of shape (points, 2)."""
        return np.column_stack(
            [(along_mm - self.along_mm[0]) / ALONG_MM, (ahead_mm - self.ahead_mm[0]) / AHEAD_MM]
        )

    @property
    def down_the_spine(self) -> np.ndarray:
        """Of each cell: 0 at the top of L1, 1 at the foot of L4."""
        share = (self.along_mm / self.level_edges_mm[-1]).clip(0, 1).astype(np.float32)
        return np.broadcast_to(share[:, None], self.grey.shape)


def within_reach(
    frame: SpineFrame, along_mm: np.ndarray, ahead_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest place that a strip can cover."""
    along_mm = along_mm.clip(-REACH_BEYOND_MM, frame.level_edges_mm[-1] + REACH_BEYOND_MM)
    return along_mm, ahead_mm.clip(-REACH_BEHIND_MM, REACH_AHEAD_MM)


def straighten(film: Film) -> Strip:
    from scipy import ndimage

    frame, spacing = film.frame, film.spacing_mm
    if frame is None or spacing is None:
        raise ValueError(f"{film.id!r} has no spine frame")
    pixels = np.flatnonzero(film.region)
    some = np.unravel_index(pixels[:: len(pixels) // _OUTLINE_PIXELS + 1], film.region.shape)
    outline = within_reach(frame, *frame.to_frame(*some))
    along, ahead = (
        np.arange(np.floor(places.min()) - _MARGIN_MM, np.ceil(places.max()) + _MARGIN_MM, step)
        for places, step in zip(outline, (ALONG_MM, AHEAD_MM), strict=True)
    )

    # Three samples along each cell, from a lightly blurred crop, so that the pixel size does not show.
    samples = np.array(
        frame.to_image(along[:, None, None] + np.array([[-1], [0], [1]]) * ALONG_MM / 3, ahead)
    )
    needed = film.region.copy()
    needed[
        tuple(np.rint(at).astype(int).clip(0, n - 1) for at, n in zip(samples, needed.shape, strict=True))
    ] = True
    window = bounding_window(needed)
    blurred = ndimage.gaussian_filter(
        film.pixels[window], _ANTIALIAS_MM / np.array(spacing), output=np.float32
    )
    origin = np.array([window[0].start, window[1].start])[:, None, None, None]
    grey = ndimage.map_coordinates(blurred, samples - origin, order=1, mode="reflect").mean(axis=1)

    inside = ndimage.map_coordinates(film.region, samples[:, :, 1], order=0)
    strip = Strip(grey, inside, along, ahead, frame.level_edges_mm, frame.front_edge_mm(along))
    inside[tuple(np.rint(strip.cells(*outline)).astype(int).T)] = True
    grey -= grey[inside].mean(dtype=np.float64)
    grey /= grey[inside].std() or 1
    return strip


def smooth(
    plane: np.ndarray, along_mm: float, ahead_mm: float, orders: tuple[int, int] = (0, 0)
) -> np.ndarray:
    """A scale-normalised Gaussian derivative of a plane, with its own σ and order in each direction."""
    down = filter_matrix(plane.shape[0], along_mm / ALONG_MM, orders[0])
    return down @ plane @ filter_matrix(plane.shape[1], ahead_mm / AHEAD_MM, orders[1]).T


@lru_cache(maxsize=128)
def filter_matrix(size: int, sigma: float, order: int = 0) -> np.ndarray:
    """The (size, size) matrix that filters a line, reflected at its ends."""
    kernel = derivative_kernels(sigma)[order]
    sources = np.pad(np.arange(size), len(kernel) // 2, mode="symmetric")
    cells = np.lib.stride_tricks.sliding_window_view(sources, len(kernel)) + size * np.arange(size)[:, None]
    return (
        np.bincount(cells.ravel(), np.tile(kernel, size), size * size).reshape(size, size).astype(np.float32)
    )


def interpolate(planes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Bilinear values of (..., rows, columns) planes at (points, 2) cells, as (points, ...)."""
    if planes.ndim == 2:
        from scipy.ndimage import map_coordinates

        return map_coordinates(planes, cells.T, output=np.float32, order=1, mode="nearest")
    # SciPy takes one plane at a time, which measured two to seven times slower on stacks of 20 to 96.
    cells = cells.clip(0, np.array(planes.shape[-2:]) - 1.000001)
    (row, column), (down, across) = cells.astype(int).T, (cells % 1).astype(np.float32).T
    upper = planes[..., row, column] * (1 - across) + planes[..., row, column + 1] * across
    lower = planes[..., row + 1, column] * (1 - across) + planes[..., row + 1, column + 1] * across
    return np.moveaxis(upper * (1 - down) + lower * down, -1, 0)
