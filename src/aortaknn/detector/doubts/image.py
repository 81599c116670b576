"""Flags from the image itself: blanks, noise, negatives, metal, and a band that is cut off."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from aortaknn.film import Film, SpineFrame, bounding_window

_SAMPLE_MM = 0.5
_SPINE_MM, BAND_MM = -30.0, (0.0, 34.0)  # ahead of the anterior vertebral line
_GRAIN_MM, _ANATOMY_MM = (0.5, 1.2), (2.5, 20.0)  # each is what lies between two blurs
_THICKEST_METAL_MM = 9.0
_ROUND_METAL = 13  # samples: its outline leaves room round it, and joins letters into a word
_SIDE_WITHOUT_FRAME = 300  # samples

_MOST_FLAT = 0.5  # of the band at one grey value
_NOISY, _ONLY_NOISE = 0.5, 1.5  # grain over anatomy
_LEAST_SHOWN = 0.7  # of the band
_MOST_HIDDEN = 0.01  # of the band: a box that hides no whole cell may still hide a deposit
_METAL_STEP = 0.25  # its edge, as a share of the film's greys within a millimetre
_METAL_MM2 = 3.0


class Measures(NamedTuple):
    flat: float  # the share of the band at its commonest grey value
    grain: float  # fine detail in the band, over the contrast of the anatomy
    shown: float  # the share of the band that is in the region
    metal_mm2: float
    hidden: float = 0.0  # the share of the band under a border or a painted box


def image_flags(film: Film) -> set[str]:
    found = measure(film)
    if found.flat > _MOST_FLAT:
        return {"blank"}
    if found.grain > _ONLY_NOISE:
        return {"noise"}
    raised = {
        "negative": film.looks_inverted,
        "noisy": found.grain > _NOISY,
        "cut_off": found.hidden > _MOST_HIDDEN
        or (found.shown < _LEAST_SHOWN and film.origins.region != "given"),
        "metal": found.metal_mm2 >= _METAL_MM2,
    }
    return {flag for flag, is_raised in raised.items() if is_raised}


def measure(film: Film) -> Measures:
    grey, band, region, hidden = _whole_region(film) if film.frame is None else _along_spine(film, film.frame)
    seen = band & region
    if not seen.any():
        return Measures(0.0, 0.0, 0.0, 0.0)
    flat = np.unique(grey[seen], return_counts=True)[1].max() / seen.sum()
    grain, anatomy = (_between_blurs(grey, *sigmas) for sigmas in (_GRAIN_MM, _ANATOMY_MM))
    contrast = np.median(np.abs(anatomy)) or np.inf
    metal = 0.0 if film.frame is None else np.count_nonzero(_metal(grey, seen, film.pixels)) * _SAMPLE_MM**2
    graininess = float(np.median(np.abs(grain[seen])) / contrast)
    return Measures(flat, graininess, region[band].mean(), metal, hidden[band].mean())


def troubled_parts(film: Film, frame: SpineFrame) -> dict[str, list[np.ndarray]]:
    """The outlines of what raises `metal` and `cut_off`, as points (along, ahead) in mm."""
    from skimage.measure import approximate_polygon, find_contours  # a second, for scipy.signal

    grey, band, region, hidden = _along_spine(film, frame)
    causes = {
        "metal": ndimage.maximum_filter(_metal(grey, band & region, film.pixels), _ROUND_METAL),
        "cut_off": ndimage.binary_opening(band & (hidden | ~region), iterations=2),  # less the region's rim
    }
    return {
        flag: [
            (approximate_polygon(ring, 1) - 1) * _SAMPLE_MM + (0, _SPINE_MM)
            for ring in find_contours(np.pad(cause, 1))
        ]
        for flag, cause in causes.items()
    }


def _along_spine(film: Film, frame: SpineFrame) -> tuple[np.ndarray, ...]:
    """(grey, band, region, hidden) of the vertebrae and the band, straightened."""
    assert film.spacing_mm is not None
    along, ahead = (
        np.arange(0, frame.level_edges_mm[-1], _SAMPLE_MM),
        np.arange(_SPINE_MM, BAND_MM[1], _SAMPLE_MM),
    )
    places = np.array(frame.to_image(along[:, None], ahead))
    steps = np.maximum(_SAMPLE_MM // np.array(film.spacing_mm), 1).astype(
        int
    )  # averaged, so that grain does not alias
    small = np.asarray(Image.fromarray(film.pixels).reduce((int(steps[1]), int(steps[0]))))
    grey = ndimage.map_coordinates(
        small, (places + 0.5) / steps[:, None, None] - 0.5, order=1, mode="reflect"
    )
    band = ahead >= BAND_MM[0] + frame.front_edge_mm(along)[:, None].clip(0)
    hidden = (
        np.zeros_like(band) if film.hidden is None else ndimage.map_coordinates(film.hidden, places, order=0)
    )
    return grey, band, ndimage.map_coordinates(film.region, places, order=0), hidden


def _whole_region(film: Film) -> tuple[np.ndarray, ...]:
    box = bounding_window(film.region)
    step = max(1, min(film.region[box].shape) // _SIDE_WITHOUT_FRAME)
    region = film.region[box][::step, ::step]
    return np.asarray(Image.fromarray(film.pixels[box]).reduce(step)), region, region, ~region


def _between_blurs(grey: np.ndarray, finer_mm: float, coarser_mm: float) -> np.ndarray:
    finer, coarser = (
        ndimage.gaussian_filter(grey, size / _SAMPLE_MM, truncate=2.5) for size in (finer_mm, coarser_mm)
    )
    return finer - coarser


def _metal(grey: np.ndarray, seen: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Metal and letters are brighter than their surroundings, with sharper edges than tissue or calcium."""
    darkest, brightest = np.percentile(pixels[:: len(pixels) // 200 + 1], [1, 99.9])
    step = _METAL_STEP * (brightest - darkest)
    excess = grey - ndimage.grey_opening(grey, size=round(_THICKEST_METAL_MM / _SAMPLE_MM))
    sharp = grey - ndimage.minimum_filter(grey, 3) > step
    return seen & sharp & (excess > step)
