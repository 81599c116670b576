"""A layer is a picture of one kind of thing. Attenuations add, so a sum of layers looks like a new film."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from aortaknn._base.runtime import compiled

PIXEL_MM = 0.4
_CELL_BLUR_MM = 0.28  # what averaging over a strip's row of 1 mm amounts to


@dataclass(frozen=True, eq=False)
class Layer:
    plane: np.ndarray  # float32 at PIXEL_MM; 0 beyond its edges
    centres_mm: np.ndarray  # (places, (down, across)) on which a cut may be centred

    def cut(
        self, shape_mm: tuple[np.ndarray, np.ndarray], turn_sd: float, rng: np.random.Generator
    ) -> np.ndarray:
        """A randomly placed, turned, bent, scaled and mirrored piece, on a grid of (along, ahead) in mm."""
        scale = rng.lognormal(0, 0.18) * rng.lognormal(0, 0.15, 2) * rng.choice([-1, 1], 2)
        along, ahead = (
            (places - places.mean()) * factor for places, factor in zip(shape_mm, scale, strict=True)
        )
        heading = rng.normal(0, turn_sd) + rng.normal(0, 0.004) * along
        course = np.cumsum([np.cos(heading), np.sin(heading)], axis=1) * (along[1] - along[0])
        course += (rng.choice(self.centres_mm) - course[:, rng.integers(len(along))])[:, None]
        forward = np.array([-np.sin(heading), np.cos(heading)])
        return read_lines(self.plane, course / PIXEL_MM, forward / PIXEL_MM, ahead)


def as_plane(picture: np.ndarray) -> np.ndarray:
    """Blurred down the rows, so that reading it once a millimetre gives what `straighten` would."""
    return ndimage.gaussian_filter1d(picture.astype(np.float32), _CELL_BLUR_MM / PIXEL_MM, axis=0)


@compiled(fastmath=True)
def read_lines(plane: np.ndarray, starts: np.ndarray, steps: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Bilinear values at `starts + distances * steps`, each of which is ((row, column), lines); 0 outside."""
    values = np.zeros((starts.shape[1], len(distances)), dtype=np.float32)
    for line in range(starts.shape[1]):
        for place in range(len(distances)):
            y = starts[0, line] + distances[place] * steps[0, line]
            x = starts[1, line] + distances[place] * steps[1, line]
            if 0 <= y < plane.shape[0] - 1 and 0 <= x < plane.shape[1] - 1:
                row, column = int(y), int(x)
                down, across = y - row, x - column
                upper = plane[row, column] * (1 - across) + plane[row, column + 1] * across
                lower = plane[row + 1, column] * (1 - across) + plane[row + 1, column + 1] * across
                values[line, place] = upper * (1 - down) + lower * down
    return values
