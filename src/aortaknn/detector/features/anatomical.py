"""The `anatomical` features: filters that run along the spine, on the straightened film.

Every response is divided by the local contrast and compressed, so that exposure and bowel gas do not set
its size. The distance in front of the spine is left out on purpose: aortas wander, and landmarks err.
"""

from collections.abc import Sequence

import numpy as np

from aortaknn._base.runtime import serial_blas
from aortaknn.detector.features.strip import AHEAD_MM, Strip, smooth

# (σ along, σ ahead, (order along, order ahead)), in mm
_ROUND = [
    (sigma, sigma, (along, order - along))
    for sigma in (0.6, 1.2, 2.4, 4.8)
    for order in (1, 2, 3)
    for along in range(order + 1)
    if order < 3 or along == 0 or sigma in (1.2, 2.4)
]
_LONG = [(along, ahead, (0, order)) for along in (2, 4, 8) for ahead in (0.5, 1, 2) for order in (1, 2, 3)]
_RIDGE_WIDTHS, _RIDGE_LENGTHS = (0.6, 1.2), (3, 7, 16)
_BACKGROUND_WIDTHS, _EXCESS_LENGTHS = (6.5, 14.5), (1, 3, 8)


def names(_scales: Sequence[float] = ()) -> list[str]:
    """The scales are the aorta's own, and no setting."""
    columns = ["contrast", "contrast_nearby", "contrast_along", "grey"]
    columns += [f"J{'l' * m}{'a' * n}@{along:g}x{ahead:g}" for along, ahead, (m, n) in _ROUND + _LONG]
    for width in _RIDGE_WIDTHS:
        columns += [*(f"ridge@{length}x{width}" for length in _RIDGE_LENGTHS), f"clutter@{width}"]
    columns += [f"excess@{length}x{width}" for width in _BACKGROUND_WIDTHS for length in _EXCESS_LENGTHS]
    return [*columns, "down_the_spine"]


def feature_planes(strip: Strip) -> np.ndarray:
    """(columns, rows, columns of the strip), in the order of `names`."""
    grey = strip.grey
    with serial_blas():
        energy = np.abs(smooth(grey, 1, 0.7, (0, 2))) + np.abs(smooth(grey, 1, 0.7, (0, 1))) / 2 + 1e-4
        typical, local = np.median(energy[strip.inside]), smooth(energy, 5, 5)
        contrast = 2 * np.sqrt(typical * local)  # halfway between the film's and the neighbourhood's
        planes = [
            np.log(local / typical),
            np.log(smooth(energy, 2, 2) / local),
            np.log(smooth(np.abs(smooth(grey, 1, 1, (1, 0))), 3, 3) / local + 0.01),
            smooth(grey, 3, 3),
        ]
        planes += [np.arcsinh(smooth(grey, *filter_) / contrast) for filter_ in _ROUND + _LONG]
        for width in _RIDGE_WIDTHS:  # compressed before it is summed, so that one bright spot is no streak
            ridge = np.arcsinh(-smooth(grey, 1, width, (0, 2)) / contrast)
            planes += [
                *(smooth(ridge, length, 0.25) for length in _RIDGE_LENGTHS),
                smooth(np.abs(ridge), 6, 3),
            ]
        for width in _BACKGROUND_WIDTHS:  # a median follows the edge of gas or bone, but not a streak
            excess = np.arcsinh((grey - _median_ahead(grey, round(width / AHEAD_MM))) / (2 * contrast))
            planes += [smooth(excess, length, 0.4) for length in _EXCESS_LENGTHS]
    return np.array([*planes, strip.down_the_spine], dtype=np.float32)


def _median_ahead(plane: np.ndarray, cells: int) -> np.ndarray:
    padded = np.pad(plane, ((0, 0), (cells // 2, cells // 2)), mode="symmetric")
    return np.sort(np.lib.stride_tricks.sliding_window_view(padded, cells, axis=1))[..., cells // 2]
