"""A tube that wanders in front of the spine, with plaques on its wall, seen from the side."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from aortaknn.geometry import SpineFrame

VISIBLE_PATH_MM = 2.5  # a ray that crosses this much calcium is annotated; thinner calcium is only imaged

_ROW_MM = 0.4
_BEYOND_MM = 20.0  # the tube continues above L1 and below L4
_ANGLES = 96
_THICKEST_PLAQUE_MM = 1.05
_SPECK_MM2 = 2.0
_OFFSETS = np.linspace(-1.04, 1.04, 105)  # from the axis, in radii


@dataclass(frozen=True, eq=False)
class Aorta:
    """Tabulated along the spine, in the spine's frame."""

    along_mm: np.ndarray
    axis_mm: np.ndarray  # how far ahead of the anterior vertebral line
    radius_mm: np.ndarray
    path_mm: np.ndarray  # (along, offset): the calcium that a ray crosses

    def path_at(self, along: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        axis, radius = (np.interp(along, self.along_mm, values) for values in (self.axis_mm, self.radius_mm))
        row = (along - self.along_mm[0]) / _ROW_MM
        column = ((ahead - axis) / radius - _OFFSETS[0]) / (_OFFSETS[1] - _OFFSETS[0])
        return ndimage.map_coordinates(self.path_mm, [row, column], order=1)

    def cells(self, level_edges_mm: np.ndarray) -> np.ndarray:
        """The true AAC-24 cells, (level, (anterior, posterior)), with the walls split at the true axis."""
        visible = self.path_mm >= VISIBLE_PATH_MM
        walls = np.stack(
            [visible[:, _OFFSETS > 0].any(axis=1), visible[:, _OFFSETS <= 0].any(axis=1)], axis=1
        )
        level = np.digitize(self.along_mm, level_edges_mm) - 1
        return np.array([np.ceil(3 * walls[level == i].mean(axis=0)) for i in range(4)], dtype=int)


def grow_aorta(frame: SpineFrame, burden: float, shift_mm: float, rng: np.random.Generator) -> Aorta:
    """`burden` is the share of the wall over L1-L4 that bears plaque."""
    length = frame.level_edges_mm[-1]
    along = np.arange(-_BEYOND_MM, length + _BEYOND_MM, _ROW_MM)
    down = along / length - 0.5
    radius = rng.uniform(8, 11) * (1 - rng.uniform(0.04, 0.2) * down)
    wander = rng.uniform(0.3, 1.8) * np.sin(2 * np.pi * (rng.uniform(0.5, 1.2) * down + rng.random()))
    gap = np.maximum(rng.uniform(2, 9) + rng.uniform(-5, 5) * down + wander, 0.5)
    path = _project(_plaques(down, burden, rng), float(radius.mean()))
    return Aorta(along, gap + radius + shift_mm, radius, _without_specks(path, float(radius.mean())))


def _plaques(down: np.ndarray, burden: float, rng: np.random.Generator) -> np.ndarray:
    """Thickness in mm by (along, angle), where angle 0 faces the belly."""

    def blobs(length_mm: float, arc: float) -> np.ndarray:
        white = rng.standard_normal((len(down), _ANGLES))
        field = ndimage.gaussian_filter(
            white, (length_mm / _ROW_MM, arc * _ANGLES / (2 * np.pi)), mode="wrap"
        )
        return field / field.std()

    facing = np.cos(np.arange(_ANGLES) * 2 * np.pi / _ANGLES)
    # Calcium favours the posterior wall and L3-L4.
    liability = blobs(4.5, 0.35) + 0.28 * blobs(1.1, 0.14) + 1.6 * down[:, None] - 0.2 * facing
    onset = np.quantile(liability[np.abs(down) < 0.5], 1 - burden)
    fading = np.clip((down[-1] - np.abs(down)) / 0.08, 0, 1)[:, None]  # towards the tube's two ends
    return _THICKEST_PLAQUE_MM * np.clip((liability - onset) / 0.5, 0, 1) * fading * (burden > 0)


def _project(thickness_mm: np.ndarray, radius_mm: float) -> np.ndarray:
    """Sum the plaque along rays that run from the patient's one side to the other."""
    step = 0.02  # in radii
    side = np.arange(-1 + step / 2, 1, step)
    path = np.zeros((len(thickness_mm), len(_OFFSETS)))
    for column, offset in enumerate(_OFFSETS):
        depth_mm = (1 - np.hypot(offset, side)) * radius_mm
        wall = (depth_mm > 0) & (depth_mm < _THICKEST_PLAQUE_MM)
        angle = np.round(np.arctan2(side[wall], offset) * _ANGLES / (2 * np.pi)).astype(int)
        path[:, column] = (thickness_mm[:, angle] > depth_mm[wall]).sum(axis=1) * step * radius_mm
    return ndimage.gaussian_filter(path, 0.8)


def _without_specks(path_mm: np.ndarray, radius_mm: float) -> np.ndarray:
    """Thin the islands that no one would outline, until they stay out of the mask."""
    islands, _ = ndimage.label(path_mm >= VISIBLE_PATH_MM)
    areas = np.bincount(islands.ravel()) * _ROW_MM * (_OFFSETS[1] - _OFFSETS[0]) * radius_mm
    return np.where(areas[islands] < _SPECK_MM2, 0.95 * VISIBLE_PATH_MM, path_mm)
