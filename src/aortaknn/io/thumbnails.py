"""A small copy of a film, cropped round its region, for drawing."""

import numpy as np

from aortaknn.film import Film

_MARGIN = 0.08  # of the crop's longer side


def thumbnail(film: Film, size: int = 400) -> dict[str, np.ndarray]:
    """Arrays of at most `size` square pixels a side. `extent` and `landmarks` stay in the film's pixels."""
    from PIL import Image

    spacing = np.array(film.spacing_mm or (1.0, 1.0))
    (top, left), (bottom, right) = _crop(film, spacing)
    sides = np.array([bottom - top, right - left]) * spacing
    height, width = np.maximum(1, np.round(sides / max(sides.max() / size, spacing.min()))).astype(int)

    def shrunk(array: np.ndarray) -> np.ndarray:
        image = Image.fromarray(array[top:bottom, left:right].astype(np.float32))
        return np.asarray(image.resize((width, height), Image.Resampling.BOX))

    grey = shrunk(film.pixels)
    darkest, brightest = np.percentile(grey, [0.5, 99.5])
    grey = np.clip((grey - darkest) / (brightest - darkest or 1), 0, 1)
    mask = np.zeros_like(film.region) if film.mask is None else film.mask
    mask_pixels = -1 if film.mask is None else np.count_nonzero(mask)
    return {
        "grey": np.round(255 * grey).astype(np.uint8),
        "region": shrunk(film.region) >= 0.5,
        "mask": shrunk(mask) > 0,  # the smallest deposit stays in sight
        "landmarks": np.empty((0, 4, 2)) if film.landmarks is None else film.landmarks,
        "extent": np.array([left, right, bottom, top]) - 0.5,
        "spacing_mm": np.array(film.spacing_mm or ()),
        "counts": np.array([*film.pixels.shape, np.count_nonzero(film.region), mask_pixels]),
    }


def _crop(film: Film, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = (np.flatnonzero(film.region.any(axis=axis))[[0, -1]] for axis in (1, 0))
    points = np.c_[rows, columns]
    if film.landmarks is not None:
        points = np.r_[points, film.landmarks.reshape(-1, 2)[:, ::-1]]
    margin = _MARGIN * (np.ptp(points, axis=0) * spacing).max() / spacing
    start, stop = points.min(axis=0) - margin, points.max(axis=0) + margin + 1
    return np.clip(start, 0, None).astype(int), np.minimum(stop, film.pixels.shape).astype(int)
