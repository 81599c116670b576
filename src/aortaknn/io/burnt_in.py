"""Signs that text is burnt into a film. Nothing is read, so a name and the word SUPINE count alike."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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
_THICKEST_STROKE, _BLOCK = 7, 48  # pixels
_LETTER_HEIGHT = 5, 48  # pixels
_TALLEST_LETTER = 0.06  # of the film's longer side. A row of endplates looks like larger letters
_CONTRASTS = (0.04, 0.06, 0.09, 0.13, 0.2, 0.3, 0.45)  # of a letter's outline, as shares of the shown greys
# Much of a letter stands well above both its outline and the film's grain.
_CORE_SHARE, _CORE_OVER_OUTLINE, _CORE_OVER_GRAIN = 0.35, 1.4, 3.5
_FEWEST_LETTERS = 4
_LONGEST_MARKER = 7  # letters, as in LATERAL


class _Line(NamedTuple):
    letters: float
    box: np.ndarray  # its first and last (row, column)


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


def shows_text(pixels: np.ndarray, shown: tuple[slice, slice]) -> bool:
    """Whether there is a word in the part that is to be `shown`, or more than a marker anywhere else."""
    darkest, brightest = np.percentile(pixels[shown], [0.5, 99.5])
    grey = (pixels / ((brightest - darkest) or np.ptp(pixels) or 1)).astype(np.float32)
    window, seen = np.array([(edge.start, edge.stop) for edge in shown]).T, list[np.ndarray]()
    for letters, box in _lines(grey, max(pixels.shape)):
        if letters > _LONGEST_MARKER or _overlap(box, window):
            # Print is found at more than one contrast or size, and a chance pattern seldom is.
            if any(_overlap(box, earlier) for earlier in seen):
                return True
            seen.append(box)
    return False


def _overlap(box: np.ndarray, other: np.ndarray) -> bool:
    return bool((box[0] < other[1]).all() and (other[0] < box[1]).all())


def _lines(grey: np.ndarray, film_side: int) -> Iterator[_Line]:
    """Small, sharp marks of one size that stand in a line: bright or dark, across the film or down it."""
    for step in (shrinking * -(-film_side // _LONGEST_SIDE) for shrinking in _SHRINKINGS):
        small = np.asarray(Image.fromarray(grey).reduce(step))
        tallest = min(_LETTER_HEIGHT[1], _TALLEST_LETTER * film_side / step)
        for signed in (small, -small):
            strokes = ndimage.white_tophat(signed, _THICKEST_STROKE + 2)
            is_clear = strokes > _CORE_OVER_GRAIN * _grain(strokes)
            for marks in (_marks(strokes, is_clear, contrast) for contrast in _CONTRASTS):
                yield from (_Line(count, box * step) for count, box in _lines_across(marks, tallest))
                turned = [(columns, rows, ink.T) for rows, columns, ink in marks]
                yield from (
                    _Line(count, box[:, ::-1] * step) for count, box in _lines_across(turned, tallest)
                )


def _grain(strokes: np.ndarray) -> np.ndarray:
    """The median of each pixel's block, of which letters cover too little to move it."""
    rows, columns = strokes.shape
    padded = np.pad(strokes, ((0, -rows % _BLOCK), (0, -columns % _BLOCK)), "symmetric")
    medians = np.median(padded.reshape(len(padded) // _BLOCK, _BLOCK, -1, _BLOCK), axis=(1, 3))
    return medians.repeat(_BLOCK, 0).repeat(_BLOCK, 1)[:rows, :columns]


def _marks(
    strokes: np.ndarray, is_clear: np.ndarray, contrast: float
) -> list[tuple[slice, slice, np.ndarray]]:
    """Each is (its rows, its columns, its pixels)."""
    labels, count = ndimage.label(inked := strokes > contrast, np.ones((3, 3)))
    areas = np.bincount(owners := labels[inked], minlength=count + 1)
    cores = np.bincount(owners, is_clear[inked] & (strokes[inked] > _CORE_OVER_OUTLINE * contrast), count + 1)
    is_sharp = (cores >= _CORE_SHARE * areas) & (areas >= _LETTER_HEIGHT[0])
    labels[inked] = (np.cumsum(is_sharp) * is_sharp)[owners]
    return [(*box, labels[box] == number) for number, box in enumerate(ndimage.find_objects(labels), 1)]


def _lines_across(marks: list[tuple[slice, slice, np.ndarray]], tallest: float) -> Iterator[_Line]:
    found = [
        (rows.start, rows.stop, columns.start, columns.stop, _letters_in(ink))
        for rows, columns, ink in marks
        if _LETTER_HEIGHT[0] <= len(ink) <= tallest
    ]
    if not found:
        return
    top, bottom, left, right, letters = np.array(found, dtype=float).T
    height = bottom - top
    near = KDTree(np.c_[left, bottom]).query_ball_point(np.c_[right, bottom], 1.3 * height)
    one, other = np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate(near).astype(int)
    taller = np.maximum(height[one], height[other])
    is_beside = left[other] >= right[one] - 0.2 * taller
    is_as_tall = np.minimum(height[one], height[other]) >= 0.62 * taller  # as an o is beside an H
    is_level = np.minimum(abs(top[one] - top[other]), abs(bottom[one] - bottom[other])) <= 0.1 * taller + 0.4
    linked = is_beside & is_as_tall & is_level
    links = coo_array((np.ones(linked.sum()), (one[linked], other[linked])), shape=(len(near),) * 2)
    line_of = connected_components(links, directed=False)[1]
    # A mere bar or dot may be a 1, but a row of them is a ruler or a screw.
    shaped, plain = np.bincount(line_of, letters), np.bincount(line_of, letters == 0)
    counts = shaped + np.minimum(shaped, plain) / 2
    for line in np.flatnonzero(counts >= _FEWEST_LETTERS):
        own = line_of == line
        yield _Line(
            counts[line], np.array([(top[own].min(), left[own].min()), (bottom[own].max(), right[own].max())])
        )


def _letters_in(ink: np.ndarray) -> float:
    """By how many strokes its rows and columns cross. Small letters run together."""
    height, width = ink.shape
    if not 0.2 <= ink.mean() <= 0.85:
        return 0
    across, down = (
        (ink[:, 1:] > ink[:, :-1]).sum(axis=1) + ink[:, 0],
        (ink[1:] > ink[:-1]).sum(axis=0) + ink[0],
    )
    if width > 1.5 * height:
        strokes = np.median(across)
        return min(strokes / 1.5, width / height) if strokes >= 3 and ink.mean() > 0.4 else 0
    return float(max(np.mean(across > 1), np.mean(down > 1)) >= 0.25)
