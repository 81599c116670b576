"""What a film teaches when its only truth is a reader's grades.

A wall that was graded 0 holds no calcium. It gives real negatives from the site's own machines, and a
background into which simulated calcium is inserted.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aortaknn.detector.features import Examples
from aortaknn.detector.features.examples import draw_pixels
from aortaknn.detector.features.patches import patches
from aortaknn.detector.features.strip import straighten
from aortaknn.film import Film
from aortaknn.scoring.walls import WallLine
from aortaknn.simulate import insert_calcium

INSERTED = " (inserted)"  # after a film's id, where an explanation shows its simulated calcium
MARGIN_MM = 3.0  # from a cell that is not clear: the reader's borders are not exactly ours


def clear_walls(film: Film, clear: Sequence[bool], line: WallLine) -> np.ndarray:
    """The pixels of the region in the `clear` cells. `line` divides the anterior wall from the posterior."""
    assert film.frame is not None
    rows, columns = np.nonzero(film.region)
    along, ahead = film.frame.to_frame(rows, columns)
    edges, behind_line = film.frame.level_edges_mm, line.ahead_mm(along) - ahead
    is_clear, kept = np.reshape(clear, (-1, 2)), (along >= edges[0]) & (along <= edges[-1])
    for down in (-MARGIN_MM, MARGIN_MM):
        for across in (-MARGIN_MM, MARGIN_MM):
            kept &= is_clear[np.digitize(along + down, edges[1:-1]), (behind_line + across > 0).astype(int)]
    walls = np.zeros_like(film.region)
    walls[rows[kept], columns[kept]] = True
    return walls


def inserted_examples(film: Film, walls: np.ndarray, count: int, seed: int) -> Examples:
    """Points of the clear `walls`, once an aorta has been inserted into the film."""
    film = insert_calcium(replace(film, mask=None), seed)
    assert film.frame is not None
    pixels, labels, weights = draw_pixels(replace(film, region=walls), count, seed)
    strip, pictures = straighten(film), patches(film, pixels[labels == 1])
    cells = strip.cells(*film.frame.to_frame(*pixels.T))
    return Examples(film.id, film.id, labels, weights, pixels, {}, pictures, strip, cells, film.pixel_mm2)
