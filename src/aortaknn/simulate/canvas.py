"""The sheet on which a body's projection is summed, and the shapes that organs are made of."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

HEIGHT_MM, WIDTH_MM = 240.0, 168.0

Window = tuple[slice, slice]


def ramp(inside_mm: np.ndarray, width_mm: float) -> np.ndarray:
    """A soft edge: 0 well outside, 1 well inside."""
    return 0.5 + 0.5 * np.tanh(inside_mm / width_mm)


def chord(squared_radius: np.ndarray) -> np.ndarray:
    """The share of a unit ball's diameter that a ray crosses, given its squared distance from the centre."""
    return np.sqrt(np.maximum(1 - squared_radius, 0))


class Canvas:
    """`water` holds, for each ray, the millimetres of water that would attenuate it as the body does.

    x runs from the belly to the back and y from head to foot, both in mm.
    """

    height_mm, width_mm = HEIGHT_MM, WIDTH_MM
    centres_noise = True

    def __init__(self, spacing_mm: float) -> None:
        self.spacing_mm = spacing_mm
        self.shape = round(self.height_mm / spacing_mm), round(self.width_mm / spacing_mm)
        self.y = np.arange(self.shape[0], dtype=np.float32)[:, None] * spacing_mm
        self.x = np.arange(self.shape[1], dtype=np.float32)[None, :] * spacing_mm
        self.water = np.zeros(self.shape, dtype=np.float32)

    def noise(self, rng: np.random.Generator, size_mm: float, stretch: float = 1.0) -> np.ndarray:
        """A smooth field of unit variance with blobs of about `size_mm`, `stretch` times as tall as wide."""
        coarse = int(self.height_mm / (size_mm * stretch)) + 2, int(self.width_mm / size_mm) + 2
        field = ndimage.gaussian_filter(rng.standard_normal(coarse, dtype=np.float32), 0.8, mode="wrap")
        field = (field - field.mean() if self.centres_noise else field) / field.std()
        return np.asarray(Image.fromarray(field).resize(self.shape[::-1], Image.Resampling.BICUBIC))

    def local(
        self, centre: Sequence[float] | np.ndarray, angle: float, reach_mm: float
    ) -> tuple[Window, np.ndarray, np.ndarray]:
        """The pixels near `centre`, and their coordinates (back, down) in axes turned by `angle`."""
        columns, rows = (
            slice(*(max(int((middle + side * reach_mm) / self.spacing_mm), 0) for side in (-1, 1)))
            for middle in centre
        )
        x, y = self.x[:, columns] - float(centre[0]), self.y[rows] - float(centre[1])
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        return (rows, columns), x * cos + y * sin, y * cos - x * sin


def turned(back: float, down: float, angle: float) -> np.ndarray:
    """(x, y) of a step given in the axes of `Canvas.local`."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([back * cos - down * sin, back * sin + down * cos])
