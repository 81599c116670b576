"""A small copy of a film, with square pixels, from which views at any scale are cheap to cut."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from aortaknn.film import bounding_window
from aortaknn.film.turning import turned_image, turned_points
from aortaknn.io.radiograph import Radiograph

_LONGEST_SIDE = 1600  # a whole spine is then still finer than the network takes it
_LEAST_PAGE = 1 / 3  # of the image: a narrower margin does not mislead the finder


@dataclass(frozen=True, eq=False)
class Miniature:
    grey: Image.Image
    valid: Image.Image | None
    steps: np.ndarray  # (axis, (x, y)): how far on the film a pixel leads, along a row and down a column
    origin: np.ndarray  # (x, y): where the first pixel's centre lies on the film
    inverted: bool = False

    @classmethod
    def of(
        cls, radiograph: Radiograph, spacing_mm: tuple[float, float] | None, turns: int = 0
    ) -> "Miniature":
        """Only the shape of a pixel is taken from `spacing_mm`, not its size.

        The film gets its quarter `turns` before it is shrunk, so that how it was stored leaves no trace.
        """
        pixels = turned_image(radiograph.pixels, turns)
        valid = None
        if radiograph.valid is None:
            rows, columns = _without_page(pixels)
        else:  # declared padding is ignored as it is
            rows, columns = (slice(0, side) for side in pixels.shape)
            valid = Image.fromarray(turned_image(radiograph.valid, turns)).convert("L")
        grey = Image.fromarray(np.ascontiguousarray(pixels[rows, columns], dtype=np.float32))
        film_size = np.array(grey.size)
        pixel = np.abs(turned_points((spacing_mm or radiograph.pixel_shape)[::-1], turns))
        factor = math.ceil(film_size.max() / _LONGEST_SIDE)
        width, height = np.maximum(np.round(film_size * pixel / pixel.max() / factor), 1).astype(int).tolist()
        grey = grey.resize((width, height), Image.Resampling.BOX, reducing_gap=1.0)
        valid = None if valid is None else valid.resize((width, height), Image.Resampling.NEAREST)
        scale = film_size / (width, height)
        origin = turned_points((scale - 1) / 2 + (columns.start, rows.start), -turns, pixels.shape)
        return cls(grey, valid, turned_points(np.diag(scale), -turns), origin)

    @property
    def size(self) -> np.ndarray:
        """(width, height)"""
        return np.array(self.grey.size)

    @property
    def scale(self) -> np.ndarray:
        """The film's pixels for each of these, along the film's own (x, y)."""
        return np.abs(self.steps).sum(axis=0)

    def mirrored(self) -> "Miniature":
        flip = Image.Transpose.FLIP_LEFT_RIGHT
        return replace(
            self,
            grey=self.grey.transpose(flip),
            valid=None if self.valid is None else self.valid.transpose(flip),
            steps=self.steps * [[-1], [1]],
            origin=self.to_film((self.size - 1) * (1, 0)),
        )

    def negative(self) -> "Miniature":
        return replace(self, grey=Image.fromarray(-np.asarray(self.grey)), inverted=not self.inverted)

    def holds(self, points: np.ndarray) -> bool:
        return bool(((points >= 0) & (points <= self.size - 1)).all())

    def to_film(self, points: np.ndarray) -> np.ndarray:
        return self.origin + points @ self.steps

    def from_film(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) @ np.linalg.inv(self.steps)

    def view(self, start: np.ndarray, stop: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The box between two (x, y) edges in `size` pixels, and where it is not padding or shutter."""
        box, (width, height) = (*start.tolist(), *stop.tolist()), size.tolist()
        grey = np.asarray(self.grey.resize((width, height), Image.Resampling.BILINEAR, box))
        if self.valid is None:
            return grey, np.ones(grey.shape, dtype=bool)
        return grey, np.asarray(self.valid.resize((width, height), Image.Resampling.BILINEAR, box)) == 255


def _without_page(pixels: np.ndarray) -> tuple[slice, slice]:
    """The film inside a wide margin of one grey, as in a screenshot."""
    if (differs := pixels != pixels[0, 0]).any():
        film = bounding_window(differs)
        if pixels[film].size <= (1 - _LEAST_PAGE) * pixels.size:
            return film
    return slice(0, pixels.shape[0]), slice(0, pixels.shape[1])
