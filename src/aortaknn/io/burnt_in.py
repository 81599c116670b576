"""Signs that text is burnt into a film. Nothing is read, so a name and the word SUPINE count alike."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from aortaknn.io.guards import reading
from aortaknn.io.kinds import kind_of
from aortaknn.io.tags import text

_LONGEST_SIDE = 2400  # pixels; a larger film is shrunk first
_SHRINKINGS = (1, 2, 4)  # each finds letters twice as large
_THICKEST_STROKE = 7  # pixels
_LETTER_HEIGHT = 5, 48  # pixels
_CONTRASTS = (0.03, 0.06, 0.12, 0.24, 0.48)  # of a letter's outline, as a share of the film's greys
_PEAK_OVER_OUTLINE = 1.5  # print stands well above its outline, and grain only just does
_BLOCK, _OVER_GRAIN = 48, 5.0
_FEWEST_LETTERS = 4  # a side marker has fewer


def header_tells_of_text(image: str) -> bool:
    """It says so, or the image is a scanned film or a copy of a screen and it does not deny it."""
    from aortaknn.io.dicom import header_of

    with reading(path := Path(image)):
        if kind_of(path) != "DICOM":
            return False
        dataset = header_of(path)
    if stated := text(dataset, "BurnedInAnnotation"):
        return stated != "NO"
    return text(dataset, "ConversionType") in ("DF", "DV", "SD", "SI") or "SCREEN" in text(
        dataset, "ImageType"
    )


def shows_text(pixels: np.ndarray) -> bool:
    """Whether small, sharp marks of one size stand in a line: bright or dark, across the film or down it."""
    darkest, brightest = np.percentile(pixels[::4, ::4], [0.5, 99.5])
    image = Image.fromarray((pixels / ((brightest - darkest) or np.ptp(pixels) or 1)).astype(np.float32))
    first = -(-max(pixels.shape) // _LONGEST_SIDE)
    for shrinking in _SHRINKINGS:
        grey = np.asarray(image.reduce(first * shrinking))
        for signed in (grey, -grey):
            strokes = ndimage.white_tophat(signed, _THICKEST_STROKE + 2)
            floor = _OVER_GRAIN * _grain(strokes)
            if any(_has_line(strokes, floor, contrast) for contrast in _CONTRASTS):
                return True
    return False


def _grain(strokes: np.ndarray) -> np.ndarray:
    """The median of each pixel's block, of which letters cover too little to move it."""
    rows, columns = strokes.shape
    padded = np.pad(strokes, ((0, -rows % _BLOCK), (0, -columns % _BLOCK)), "symmetric")
    medians = np.median(padded.reshape(len(padded) // _BLOCK, _BLOCK, -1, _BLOCK), axis=(1, 3))
    return medians.repeat(_BLOCK, 0).repeat(_BLOCK, 1)[:rows, :columns]


def _has_line(strokes: np.ndarray, floor: np.ndarray, contrast: float) -> bool:
    labels, count = ndimage.label(strokes > contrast, np.ones((3, 3)))
    areas = np.bincount(labels.ravel())
    cores = np.bincount(
        labels[(strokes > _PEAK_OVER_OUTLINE * contrast) & (strokes > floor)], minlength=count + 1
    )
    is_sharp = (cores >= 0.45 * areas) & (areas >= _LETTER_HEIGHT[0])
    is_sharp[0] = False
    marks = (np.cumsum(is_sharp) * is_sharp)[labels]
    boxes = ndimage.find_objects(marks)
    across = [
        (rows, columns, marks[rows, columns] == number) for number, (rows, columns) in enumerate(boxes, 1)
    ]
    down = [(columns, rows, ink.T) for rows, columns, ink in across]
    return any(_longest_line(found) >= _FEWEST_LETTERS for found in (across, down))


def _longest_line(marks: list[tuple[slice, slice, np.ndarray]]) -> float:
    """In letters. Each mark is (its rows, its columns, its pixels)."""
    letters = [
        (rows.start, rows.stop, columns.start, columns.stop, count)
        for rows, columns, ink in marks
        if (count := _letters_in(ink))
    ]
    if not letters:
        return 0
    top, bottom, left, right, counts = np.array(letters, dtype=float).T
    height = bottom - top
    near = KDTree(np.c_[left, bottom]).query_ball_point(np.c_[right, bottom], 1.3 * height)
    one, other = np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate(near).astype(int)
    taller = np.maximum(height[one], height[other])
    is_next = (
        (left[other] >= right[one] - 0.2 * taller)
        & (np.minimum(height[one], height[other]) >= 0.62 * taller)
        & (np.minimum(abs(top[one] - top[other]), abs(bottom[one] - bottom[other])) <= 0.12 * taller + 0.3)
    )
    links = coo_array((np.ones(is_next.sum()), (one[is_next], other[is_next])), shape=(len(near),) * 2)
    return np.bincount(connected_components(links, directed=False)[1], counts).max()


def _letters_in(ink: np.ndarray) -> float:
    """Small letters run together. A mere bar or dot, which could be a ruler's or bone's, counts for less."""
    height, width = ink.shape
    if not _LETTER_HEIGHT[0] <= height <= _LETTER_HEIGHT[1] or (width > 0.4 * height and ink.mean() < 0.2):
        return 0
    across, down = ((np.diff(ink, axis=axis, prepend=False) & ink).sum(axis=axis) for axis in (1, 0))
    if width > 1.5 * height:
        return min(np.median(across) / 2, width / height) * (ink.mean() > 0.35 and np.median(across) >= 3)
    return 1 if max(np.mean(across > 1), np.mean(down > 1)) >= 0.25 else 0.4
