"""New aortas from the deposits of real ones: stretches are cut out of CT scans, turned and recombined."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from aortaknn._base.errors import InputError
from aortaknn.simulate.plaque import OFFSETS, ROW_MM

VOXEL_MM = 0.5
_CALCIUM_HU = 600.0  # a millimetre of path, as the simulator counts it
_HIDDEN_BY_SCAN = 1.8  # contrast medium and thick slices hide nearly half of a deposit
_STRETCH_MM = 15.0, 90.0
_MOST_STRETCHES = 9
_LEAST_BLUR_MM = 0.3  # or the voxels' grid would show in the shadow


@dataclass(frozen=True, eq=False)
class ScannedAorta:
    """Its calcified voxels."""

    along_mm: np.ndarray
    across_radii: np.ndarray  # complex: toward the belly, and to the side, from the axis
    calcium_mm3: np.ndarray
    deposit: np.ndarray  # numbered from 0

    @property
    def middles_mm(self) -> np.ndarray:
        return np.bincount(self.deposit, self.along_mm) / np.bincount(self.deposit)


def read_aortas(folder: Path) -> list[ScannedAorta]:
    """Each .npz file is one straightened aorta, in voxels of VOXEL_MM.

    `excess_hu` (head to foot, back to front, side to side) is the calcium's HU above the blood, with the axis
    in the middle of each slice. `radius_mm` is each slice's outer radius.
    """
    if not (paths := sorted(folder.glob("*.npz"))):
        raise InputError(f"{folder} is not a folder with aortas (.npz).")
    return [_read_aorta(path) for path in paths]


def _read_aorta(path: Path) -> ScannedAorta:
    try:
        with np.load(path, allow_pickle=False) as file:
            excess, radius = file["excess_hu"], file["radius_mm"]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise InputError(f"{path} is not a NumPy archive with `excess_hu` and `radius_mm`.") from None
    if excess.ndim != 3 or radius.shape != excess.shape[:1] or not (excess > 0).any() or radius.min() <= 0:
        raise InputError(f"{path}: `excess_hu` must be a volume with calcium, with a radius for each slice.")
    deposits = ndimage.label(excess > 0)[0]
    voxels = slices, forward, sideways = np.nonzero(deposits)
    across = (forward - (excess.shape[1] - 1) / 2) + 1j * (sideways - (excess.shape[2] - 1) / 2)
    calcium = excess[voxels] * _HIDDEN_BY_SCAN / _CALCIUM_HU * VOXEL_MM**3
    return ScannedAorta(slices * VOXEL_MM, across * VOXEL_MM / radius[slices], calcium, deposits[voxels] - 1)


def recombined_shadow(
    aortas: list[ScannedAorta], down: np.ndarray, radius_mm: float, rng: np.random.Generator
) -> np.ndarray:
    """As `plaque_shadow`: the calcium that each ray crosses, by (row, offset)."""
    liability = np.exp(rng.uniform(0, 3) * down.clip(0, 1))  # calcium favours L3-L4
    density, kept = rng.lognormal(0, 0.2), rng.uniform(0.3, 1)
    shadow = np.zeros((len(down), len(OFFSETS)))
    for _ in range(1 + int(_MOST_STRETCHES * rng.random() ** 1.5)):
        along, across, calcium = _stretch(aortas[rng.integers(len(aortas))], kept, rng)
        rows = rng.choice(len(down), p=liability / liability.sum()) + along / ROW_MM
        columns = (across.real - OFFSETS[0]) / (OFFSETS[1] - OFFSETS[0])
        added = _splat(rows, columns, density * calcium, shadow.shape)
        shadow = np.hypot(shadow, added) if rng.random() < 0.5 else shadow + added  # merged, or on two sides
    column_mm = radius_mm * (OFFSETS[1] - OFFSETS[0])
    blur_mm = _LEAST_BLUR_MM * rng.uniform(1, 2, 2)
    return ndimage.gaussian_filter(shadow, blur_mm / (ROW_MM, column_mm)) / (ROW_MM * column_mm)


def _stretch(
    aorta: ScannedAorta, kept: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The voxels round one deposit. The stretch turns as a whole, and each deposit a little further."""
    middles = aorta.middles_mm
    centre = rng.choice(middles)
    chosen = (np.abs(middles - centre) < rng.uniform(*_STRETCH_MM) / 2) & (rng.random(len(middles)) < kept)
    voxels = (chosen | (middles == centre))[aorta.deposit]
    deposit = aorta.deposit[voxels]
    scale = rng.lognormal(0, 0.2)
    along = (aorta.along_mm[voxels] - centre) * scale * rng.choice([-1, 1])
    turn = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.4, len(middles))[deposit] + rng.normal(0, 0.02) * along
    density = scale * rng.lognormal(0, 0.35, len(middles))[deposit]
    return along, aorta.across_radii[voxels] * np.exp(1j * turn), density * aorta.calcium_mm3[voxels]


def _splat(rows: np.ndarray, columns: np.ndarray, amounts: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each amount is shared among the four cells round its place."""
    total = np.zeros(shape)
    for row in np.floor(rows), np.floor(rows) + 1:
        for column in np.floor(columns), np.floor(columns) + 1:
            shares = amounts * (1 - np.abs(rows - row)) * (1 - np.abs(columns - column))
            within = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
            np.add.at(total, (row[within].astype(int), column[within].astype(int)), shares[within])
    return total
