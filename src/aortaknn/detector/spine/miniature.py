"""A small copy of a film, with square pixels, from which views at any scale are cheap to cut."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from aortaknn.film import bounding_window
from aortaknn.io.radiograph import Radiograph

_LONGEST_SIDE = 1600  # a whole spine is then still finer than the network takes it
_LEAST_PAGE = 1 / 3  # of the image: a narrower margin does not mislead the finder
_CLOCKWISE = Image.Transpose.ROTATE_270


@dataclass(frozen=True, eq=False)
class Miniature:
    grey: Image.Image
    valid: Image.Image | None
    steps: np.ndarray  # (axis, (x, y)): how far on the film a pixel leads, along a row and down a column
    origin: np.ndarray  # (x, y): where the first pixel's centre lies on the film
    inverted: bool = False

    @classmethod
    def of(cls, radiograph: Radiograph, spacing_mm: tuple[float, float] | None) -> "Miniature":
        """Only the shape of a pixel is taken from `spacing_mm`, not its size."""
        rows, columns = _without_page(radiograph)
        grey = Image.fromarray(np.ascontiguousarray(radiograph.pixels[rows, columns], dtype=np.float32))
        film_size = np.array(grey.size)
        valid = None if radiograph.valid is None else Image.fromarray(radiograph.valid).convert("L")
        pixel = np.array(spacing_mm[::-1] if spacing_mm else (1.0, 1.0))
        factor = math.ceil(film_size.max() / _LONGEST_SIDE)
        width, height = np.maximum(np.round(film_size * pixel / pixel.max() / factor), 1).astype(int).tolist()
        grey = grey.resize((width, height), Image.Resampling.BOX, reducing_gap=1.0)
        valid = None if valid is None else valid.resize((width, height), Image.Resampling.NEAREST)
        scale = film_size / (width, height)
        return cls(grey, valid, np.diag(scale), (scale - 1) / 2 + (columns.start, rows.start))

    @property
    def size(self) -> np.ndarray:
        """(width, height)"""
        return np.array(self.grey.size)

    @property
    def scale(self) -> np.ndarray:
        """The film's pixels for each of these, along the film's own (x, y)."""
        return np.abs(self.steps).sum(axis=0)

    def mirrored(self) -> "Miniature":
        top_right = self.to_film((self.size - 1) * (1, 0))
        return self._rearranged(Image.Transpose.FLIP_LEFT_RIGHT, self.steps * [[-1], [1]], top_right)

    def turned(self, turns: int) -> "Miniature":
        """By so many quarter turns clockwise."""
        if not turns:
            return self
        (across, down), bottom_left = self.steps, self.to_film((self.size - 1) * (0, 1))
        return self._rearranged(_CLOCKWISE, np.array([-down, across]), bottom_left).turned(turns - 1)

    def negative(self) -> "Miniature":
        return replace(self, grey=Image.fromarray(-np.asarray(self.grey)), inverted=not self.inverted)

    def _rearranged(self, method: Image.Transpose, steps: np.ndarray, origin: np.ndarray) -> "Miniature":
        valid = None if self.valid is None else self.valid.transpose(method)
        return replace(self, grey=self.grey.transpose(method), valid=valid, steps=steps, origin=origin)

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


def _without_page(radiograph: Radiograph) -> tuple[slice, slice]:
    """The film inside a wide margin of one grey, as in a screenshot. Declared padding is ignored anyway."""
    pixels = radiograph.pixels
    if radiograph.valid is None and (differs := pixels != pixels[0, 0]).any():
        film = bounding_window(differs)
        if pixels[film].size <= (1 - _LEAST_PAGE) * pixels.size:
            return film
    return slice(0, pixels.shape[0]), slice(0, pixels.shape[1])
