"""A small copy of a film, with square pixels, from which views at any scale are cheap to cut."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from aortaknn.io.radiograph import Radiograph

_LONGEST_SIDE = 1600  # a whole spine is then still finer than the network takes it


@dataclass(frozen=True, eq=False)
class Miniature:
    grey: Image.Image
    valid: Image.Image | None
    scale: np.ndarray  # (x, y): the film's pixels for each of these, negative where it is flipped
    origin: np.ndarray  # (x, y): where the first pixel's centre lies on the film

    @classmethod
    def of(cls, radiograph: Radiograph, spacing_mm: tuple[float, float] | None) -> "Miniature":
        """Only the shape of a pixel is taken from `spacing_mm`, not its size."""
        film_size = np.array(radiograph.pixels.shape[::-1])
        grey = Image.fromarray(np.ascontiguousarray(radiograph.pixels, dtype=np.float32))
        valid = None if radiograph.valid is None else Image.fromarray(radiograph.valid).convert("L")
        pixel = np.array((spacing_mm or radiograph.pixel_shape)[::-1])
        factor = math.ceil(film_size.max() / _LONGEST_SIDE)
        width, height = np.maximum(np.round(film_size * pixel / pixel.max() / factor), 1).astype(int).tolist()
        grey = grey.resize((width, height), Image.Resampling.BOX, reducing_gap=1.0)
        valid = None if valid is None else valid.resize((width, height), Image.Resampling.NEAREST)
        scale = film_size / (width, height)
        return cls(grey, valid, scale, (scale - 1) / 2)

    @property
    def size(self) -> np.ndarray:
        """(width, height)"""
        return np.array(self.grey.size)

    def flipped(self, axis: int) -> "Miniature":
        """Axis 0 is x, as in a mirror, and 1 is y."""
        method = (Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM)[axis]
        chosen = np.arange(2) == axis
        valid = None if self.valid is None else self.valid.transpose(method)
        origin = self.to_film(chosen * (self.size - 1))
        return Miniature(
            self.grey.transpose(method), valid, np.where(chosen, -self.scale, self.scale), origin
        )

    def holds(self, points: np.ndarray) -> bool:
        return bool(((points >= 0) & (points <= self.size - 1)).all())

    def to_film(self, points: np.ndarray) -> np.ndarray:
        return self.origin + points * self.scale

    def from_film(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) / self.scale

    def view(self, start: np.ndarray, stop: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The box between two (x, y) edges in `size` pixels, and where it is not padding or shutter."""
        box, (width, height) = (*start.tolist(), *stop.tolist()), size.tolist()
        grey = np.asarray(self.grey.resize((width, height), Image.Resampling.BILINEAR, box))
        if self.valid is None:
            return grey, np.ones(grey.shape, dtype=bool)
        return grey, np.asarray(self.valid.resize((width, height), Image.Resampling.BILINEAR, box)) == 255
