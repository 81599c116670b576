"""A tube that tapers and wanders in front of the spine, with calcium on its wall, seen from the side."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from aortaknn.film import SpineFrame
from aortaknn.simulate.plaque import OFFSETS, ROW_MM, plaque_shadow

VISIBLE_PATH_MM = 2.5  # a ray that crosses this much calcium is annotated; thinner calcium is only imaged
USUAL_REACH_MM, FURTHEST_REACH_MM = 32.0, 45.0  # of the front wall, from the anterior vertebral line

_BEYOND_MM = 20.0  # the tube continues above L1 and below L4
_SPECK_MM2 = 2.0
_DEEPEST_OVERLAP_MM = 3.0  # with the vertebrae, which an aorta beside them has


@dataclass(frozen=True, eq=False)
class Aorta:
    """Tabulated along the spine, in the spine's frame."""

    along_mm: np.ndarray
    axis_mm: np.ndarray  # how far ahead of the anterior vertebral line
    radius_mm: np.ndarray
    path_mm: np.ndarray  # (along, offset): the calcium that a ray crosses

    def path_at(self, along: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        axis, radius = (np.interp(along, self.along_mm, values) for values in (self.axis_mm, self.radius_mm))
        row = np.interp(along, self.along_mm, np.arange(len(self.along_mm)), left=-1, right=-1)
        column = ((ahead - axis) / radius - OFFSETS[0]) / (OFFSETS[1] - OFFSETS[0])
        return ndimage.map_coordinates(self.path_mm, [row, column], order=1)

    def path_in_image(self, frame: SpineFrame, shape: tuple[int, ...]) -> np.ndarray:
        """`path_at` every pixel. The frame is smooth, so it is interpolated from a coarse grid."""
        rows, columns = (np.linspace(0, size - 1, max(size // 8, 2)) for size in shape)
        zoom = shape[0] / len(rows), shape[1] / len(columns)
        coarse = frame.to_frame(rows[:, None], columns)
        return self.path_at(*(ndimage.zoom(values, zoom, order=1, mode="nearest") for values in coarse))

    def reframed(self, old: SpineFrame, new: SpineFrame) -> "Aorta":
        """The same tube, in the frame that other corners give."""
        along, axis = new.to_frame(*old.to_image(self.along_mm, self.axis_mm))
        return replace(self, along_mm=along, axis_mm=axis)

    def cells(self, level_edges_mm: np.ndarray) -> np.ndarray:
        """The true AAC-24 cells, (level, (anterior, posterior)), with the walls split at the true axis."""
        visible = self.path_mm >= VISIBLE_PATH_MM
        walls = np.stack([visible[:, OFFSETS > 0].any(axis=1), visible[:, OFFSETS <= 0].any(axis=1)], axis=1)
        level = np.digitize(self.along_mm, level_edges_mm) - 1
        return np.array([np.ceil(3 * walls[level == i].mean(axis=0)) for i in range(4)], dtype=int)


def grow_aorta(
    frame: SpineFrame,
    burden: float,
    shift_mm: float,
    rng: np.random.Generator,
    reach_mm: float = USUAL_REACH_MM,
) -> Aorta:
    """`burden` is the share of the wall over L1-L4 that bears plaque. `shift_mm` adds to the reach."""
    length = frame.level_edges_mm[-1]
    along = np.arange(-_BEYOND_MM, length + _BEYOND_MM, ROW_MM)
    axis, radius = aortic_course(along / length, reach_mm, rng)
    path = plaque_shadow(along / length, float(radius.mean()), burden, rng)
    fading = np.clip(np.minimum(along - along[0], along[-1] - along) / (_BEYOND_MM / 2), 0, 1)
    return Aorta(along, axis + shift_mm, radius, _without_specks(path * fading[:, None], radius.mean()))


def aortic_course(
    down: np.ndarray, reach_mm: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The axis and the radius in mm, at places from 0 at the top of L1 to 1 at the foot of L4."""

    def wave(height_mm: float, cycles: tuple[float, float]) -> np.ndarray:
        return rng.uniform(0, height_mm) * np.sin(2 * np.pi * (rng.uniform(*cycles) * down + rng.random()))

    middle = rng.triangular(7.5, 9.5, 0.38 * reach_mm)
    radius = middle * (1 - rng.uniform(0.04, 0.3) * (down - 0.5)) + wave(0.8, (1, 3)) + wave(0.3, (4, 9))
    gap = rng.triangular(-2, 4, 0.38 * reach_mm) + rng.normal(0, 5) * (down - 0.5)
    gap += wave(3, (0.5, 1.3)) + wave(1, (2, 4)) + wave(0.4, (5, 11))
    lumbar = (down >= 0) & (down <= 1)
    gap -= max((gap + 2 * radius)[lumbar].max(initial=0) - reach_mm, 0)
    return np.maximum(gap, -_DEEPEST_OVERLAP_MM) + radius, radius


def _without_specks(path_mm: np.ndarray, radius_mm: float) -> np.ndarray:
    """Thin the islands that no one would outline, until they stay out of the mask."""
    islands, _ = ndimage.label(path_mm >= VISIBLE_PATH_MM)
    areas = np.bincount(islands.ravel()) * ROW_MM * (OFFSETS[1] - OFFSETS[0]) * radius_mm
    return np.where(areas[islands] < _SPECK_MM2, 0.95 * VISIBLE_PATH_MM, path_mm)
