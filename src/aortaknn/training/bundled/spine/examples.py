"""The films that the finder learns from, all at one millimetre a pixel and with the belly on the left."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import generator
from aortaknn.detector.spine import layout, shapes
from aortaknn.film import CORNERS, anterior_side
from aortaknn.io.radiograph import read_radiograph
from aortaknn.io.sheet import read_sheet
from aortaknn.io.spreadsheet import read_spreadsheet
from aortaknn.simulate.radiograph import simulate_film
from aortaknn.simulate.skeleton import stack_vertebrae
from aortaknn.simulate.trunk import simulate_trunk

_FRONTAL_HEIGHT_MM = 360.0  # they come with no pixel size
_SACRAL_HEIGHT = 0.7  # of S1's end plate


@dataclass(frozen=True, eq=False)
class Example:
    grey: np.ndarray  # from 0 to 1
    corners: np.ndarray  # (body, corner, (x, y)), from the head down; none in a frontal view
    levels: np.ndarray  # (body,), as layout.LEVELS


def labelled_films(sheet: Path) -> list[Example]:
    """Each row's landmarks are a table of L1-L5 and the top of S1, with T12 where it can be seen."""
    examples = []
    for row in read_sheet(sheet):
        if row.landmarks is None:
            raise InputError(f"{sheet}: {row.id} has no landmarks, and the spine finder learns from them.")
        bodies = _read_bodies(Path(row.landmarks))
        examples.append(_example(read_radiograph(row.image).pixels, bodies))
    return examples


def frontal_views(folder: Path) -> list[Example]:
    images = [read_radiograph(path).pixels for path in sorted(folder.iterdir())]
    if not images:
        raise InputError(f"{folder} is empty. The spine finder needs frontal views, to learn to refuse them.")
    greys = [_resized(pixels, _FRONTAL_HEIGHT_MM / len(pixels)) for pixels in images]
    return [Example(grey, np.empty((0, 4, 2)), np.empty(0, dtype=int)) for grey in greys]


def cohort_film(number: int, seed: int) -> Example:
    """A film of the simulated cohort, with the true corners of all its vertebrae."""
    film = simulate_film(number, seed).film
    assert film.spacing_mm is not None
    pixels = film.pixels if film.anterior == "left" else np.fliplr(film.pixels)
    spine = stack_vertebrae(generator(seed, "simulate", number, "spine"))
    bodies = {layout.L1 + level: body.corners() / film.spacing_mm[0] for level, body in spine.items()}
    return _example(pixels, bodies)


def trunk_film(number: int, seed: int) -> Example:
    trunk = simulate_trunk(number, seed)
    first_level = layout.S1 + 1 - len(trunk.corners)
    return _example(trunk.pixels, dict(enumerate(trunk.corners.values(), start=first_level)))


def _example(pixels: np.ndarray, bodies: dict[int, np.ndarray]) -> Example:
    levels = np.array(sorted(bodies))
    corners = np.array([bodies[level] for level in levels])
    lumbar = corners[(levels >= layout.L1) & (levels <= layout.L4)]
    grey = _resized(pixels, layout.BODY_DEPTH_MM / float(shapes.depth(lumbar).mean()))
    corners = (corners + 0.5) * np.divide(grey.shape, pixels.shape)[::-1] - 0.5
    if anterior_side(lumbar) == "right":
        grey, corners[..., 0] = np.fliplr(grey).copy(), grey.shape[1] - 1 - corners[..., 0]
    if levels[-1] == layout.S1:
        plate = corners[-1, 2] - corners[-1, 0]
        corners[-1, 1::2] = corners[-1, ::2] + _SACRAL_HEIGHT * np.array([-plate[1], plate[0]])
    return Example(grey, corners, np.maximum(levels, layout.ABOVE_T12))


def _resized(pixels: np.ndarray, factor: float) -> np.ndarray:
    size = round(pixels.shape[1] * factor), round(pixels.shape[0] * factor)
    grey = np.asarray(Image.fromarray(np.ascontiguousarray(pixels)).resize(size, Image.Resampling.BICUBIC))
    return (grey - grey.min()) / np.ptp(grey)


def _read_bodies(path: Path) -> dict[int, np.ndarray]:
    table = read_spreadsheet(path, ("vertebra", "corner", "x", "y"))
    bodies: dict[int, np.ndarray] = {}
    for _, cells in table.rows:
        point = table.record(cells)
        body = bodies.setdefault(layout.LEVELS.index(point["vertebra"]), np.full((4, 2), np.nan))
        body[CORNERS.index(point["corner"])] = float(point["x"]), float(point["y"])
    bodies = {
        level: body
        for level, body in bodies.items()
        if np.isfinite(body[::2] if level == layout.S1 else body).all()
    }
    if not set(range(layout.L1, layout.S1 + 1)) <= set(bodies):
        raise InputError(f"{path} must have every corner of L1-L5, and the two upper ones of S1.")
    return bodies
