"""Parts of a film that show no patient."""

from itertools import product

import numpy as np

_SAMPLES_A_LINE = 256
_FLAT = 0.03  # of the film's contrast
_LEAST_KEPT = 0.25  # if less would be left, these were no borders
_LEAST_BLANK = 0.005  # of the film


def inside_borders(pixels: np.ndarray) -> np.ndarray:
    """False on flat black or white margins, such as a collimator, a scanner or a rotation leaves."""
    inside = np.zeros(pixels.shape, dtype=bool)
    inside[_kept_lines(pixels), _kept_lines(pixels.T)] = True
    trimmed = inside & ~_blank_corners(pixels)
    return trimmed if trimmed.mean() >= _LEAST_KEPT else inside


def _blank_corners(pixels: np.ndarray) -> np.ndarray:
    """Areas of exactly the darkest or brightest value that reach a corner, whatever their outline."""
    from scipy.ndimage import label

    blank = np.zeros(pixels.shape, dtype=bool)
    extremes = pixels.min(), pixels.max()
    for corner in product(*((0, size - 1) for size in pixels.shape)):
        if pixels[corner] in extremes and not blank[corner]:
            areas = label(pixels == pixels[corner])[0]
            area = areas == areas[corner]
            if area.mean() >= _LEAST_BLANK:
                blank |= area
    return blank


def _kept_lines(pixels: np.ndarray) -> slice:
    lines = pixels[:, :: max(1, pixels.shape[1] // _SAMPLES_A_LINE)]
    darkest, brightest = np.percentile(lines, [0.5, 99.5])
    tolerance = _FLAT * (brightest - darkest)
    # Either extreme will do, for a white border may cross a black one; a few pixels may be a burnt-in letter.
    blank = ((lines <= darkest + tolerance) | (lines >= brightest - tolerance)).mean(axis=1) >= 0.98
    kept = np.flatnonzero(~blank)
    if len(kept) < _LEAST_KEPT * len(lines):
        return slice(None)
    return slice(int(kept[0]), int(kept[-1]) + 1)


def fill_padding(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Give each invalid pixel the nearest valid one's value, so that filters see no edge there."""
    from scipy.ndimage import distance_transform_edt

    rows, columns = distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return pixels[rows, columns]
