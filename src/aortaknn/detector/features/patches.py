"""Small pictures round chosen pixels, to show which training examples a vote came from."""

import numpy as np

from aortaknn.detector.features.strip import interpolate
from aortaknn.film import Film

PATCH_SIDE = 28  # samples
PATCH_MM = 14.0  # without a pixel size, one sample for each pixel


def patches(film: Film, pixels: np.ndarray) -> np.ndarray:
    """(points, side, side) bytes, facing left, each stretched to its own contrast."""
    step = np.ones(2) if film.spacing_mm is None else PATCH_MM / PATCH_SIDE / np.array(film.spacing_mm)
    step[1] *= -1 if film.anterior == "right" else 1
    offsets = (np.indices((PATCH_SIDE, PATCH_SIDE)).reshape(2, -1).T - (PATCH_SIDE - 1) / 2) * step
    places = (pixels[:, None] + offsets).reshape(-1, 2)
    grey = interpolate(film.pixels, places).reshape(len(pixels), PATCH_SIDE**2)
    grey = (grey - grey.mean(axis=1, keepdims=True)) / np.maximum(grey.std(axis=1, keepdims=True), 1e-20)
    return np.rint(128 + 42 * grey).clip(0, 255).astype(np.uint8).reshape(-1, PATCH_SIDE, PATCH_SIDE)
