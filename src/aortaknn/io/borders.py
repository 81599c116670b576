"""Parts of a film that show no patient."""

from itertools import product

import numpy as np

from aortaknn.film import bounding_window

_SAMPLES_A_LINE = 256
_FLAT = 0.03  # of the film's contrast
_LEAST_KEPT = 0.25  # if less would be left, these were no borders
_LEAST_BLANK = 0.005  # of the film
_SAMPLE_MM, _RIM_MM = 0.5, 3.0
_MOST_RAGGED = 0.01  # of a border, between parts of the film
_LEAST_STEP = 0.05  # of the film's contrast, from a border to the film beside it
_MOST_HIDDEN = 0.85  # of the band: no one collimates up to the vertebrae
_THINNEST_BOX_MM, _LEAST_BOX_MM2 = 3.0, 50.0
_SIDE_MM, _LEAST_STRAIGHT = 6.0, 0.75  # a box's shortest side, and the share of its outline in such sides


def inside_borders(pixels: np.ndarray) -> np.ndarray:
    """False on flat black or white margins, such as a collimator, a scanner or a rotation leaves."""
    inside = np.zeros(pixels.shape, dtype=bool)
    inside[_kept_lines(pixels), _kept_lines(pixels.T)] = True
    trimmed = inside & ~_blank_corners(pixels)
    return trimmed if trimmed.mean() >= _LEAST_KEPT else inside


def band_inside_borders(pixels: np.ndarray, band: np.ndarray, spacing_mm: tuple[float, float]) -> np.ndarray:
    """The band less any border. Tissue that a window has clipped to black, as in DXA scans, is none."""
    from skimage.segmentation import clear_border

    outside = ~inside_borders(pixels)
    blank = band & outside
    if not blank.any():
        return band
    darkest, brightest = np.percentile(pixels[:: len(pixels) // _SAMPLES_A_LINE + 1], [0.5, 99.5])
    step = max(1, int(_SAMPLE_MM / max(spacing_mm)))
    box = tuple(slice(side.start, side.stop, step) for side in bounding_window(band))
    rim = max(1, round(_RIM_MM / (step * max(spacing_mm))))
    is_dark = pixels < (darkest + brightest) / 2

    def is_border(part: np.ndarray) -> bool:
        return _is_border(pixels[box], part[box], (band & ~blank)[box], rim, brightest - darkest)

    black, white = blank & is_dark, blank & ~is_dark
    if is_border(black):
        band_left = band & ~black
    else:  # what is bright amid clipped tissue is calcium or bone
        band_left, white = band, white & ~clear_border(outside & ~is_dark)
    return band_left & ~white if is_border(white) else band_left


def painted_boxes(pixels: np.ndarray, band: np.ndarray, spacing_mm: tuple[float, float]) -> np.ndarray:
    """Areas of one grey with straight sides, such as an anonymiser paints. Clipped tissue is ragged."""
    from scipy import ndimage

    if not band.any():
        return band
    boxes, window = np.zeros_like(band), bounding_window(band)
    step = max(1, int(_SAMPLE_MM / max(spacing_mm)))
    grey, sample_mm = pixels[window][::step, ::step], step * max(spacing_mm)
    size = max(3, round(_THINNEST_BOX_MM / sample_mm) | 1)
    is_flat = ndimage.minimum_filter(grey, size) == ndimage.maximum_filter(grey, size)
    areas = ndimage.maximum_filter(ndimage.label(is_flat)[0], size)
    least_jump = _LEAST_STEP * np.ptp(pixels[:: len(pixels) // _SAMPLES_A_LINE + 1])
    for number in np.flatnonzero(np.bincount(areas.ravel())[1:] * sample_mm**2 >= _LEAST_BOX_MM2) + 1:
        area = ndimage.binary_fill_holes(areas == number)
        rim, above = ndimage.maximum_filter(area, 2 * size + 1) & ~area, grey - np.median(grey[area])
        if above[area].max() > 0:
            continue  # calcium shows through clipped tissue, and not through paint
        jump = np.median(abs(above[rim])) if rim.any() else np.inf
        if jump < least_jump and (grey == np.roll(grey, 1, axis=1))[rim].mean() > 0.5:
            continue  # the film beside it is flat too, from clipping or compression
        with_ringing = area | (rim & (abs(above) < jump / 2))  # of a JPEG
        if _has_straight_sides(area, sample_mm) or _has_straight_sides(with_ringing, sample_mm):
            boxes[window] |= area[np.ix_(*(np.arange(length) // step for length in boxes[window].shape))]
    return boxes


def _has_straight_sides(area: np.ndarray, sample_mm: float) -> bool:
    from scipy.ndimage import binary_opening

    edges = np.diff(area, axis=1), np.diff(area.T, axis=1)
    side = np.ones((max(3, round(_SIDE_MM / sample_mm)), 1))
    straight = sum(binary_opening(edge, side).sum() for edge in edges)
    return bool(straight >= _LEAST_STRAIGHT * sum(edge.sum() for edge in edges))


def _is_border(pixels: np.ndarray, blank: np.ndarray, film: np.ndarray, rim: int, contrast: float) -> bool:
    """A border leaves a convex field, and meets it with a step. Clipped tissue is ragged, or fades out."""
    from scipy.ndimage import binary_dilation
    from skimage.morphology import convex_hull_image

    beside = film & binary_dilation(blank, iterations=rim)
    if not beside.any():
        return True
    return bool(
        blank.sum() <= _MOST_HIDDEN * (blank | film).sum()
        and (blank & convex_hull_image(film)).sum() <= _MOST_RAGGED * blank.sum() + sum(blank.shape) / 4
        and abs(np.median(pixels[beside]) - np.median(pixels[blank])) >= _LEAST_STEP * contrast
    )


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
