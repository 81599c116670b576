"""One radiograph with everything known about it, on the image's own pixel grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aortaknn.film.frame import SpineFrame
from aortaknn.film.turning import turned_image, turned_points, upright_side


@dataclass(frozen=True)
class Origins:
    """Where each part of a film came from. None is a part that it lacks, or a film that was not loaded."""

    spacing: str | None = None  # "sheet", a DICOM tag, "option", or "estimated" from the vertebrae
    landmarks: str | None = None  # "given" or "found"
    region: str | None = None  # "given", "landmarks", or "image" for all of it
    truth: str | None = None  # "mask"


@dataclass(frozen=True, eq=False)
class Film:
    id: str
    pixels: np.ndarray  # (rows, columns) float32, dense is bright
    spacing_mm: tuple[float, float] | None  # (row, column)
    region: np.ndarray  # bool, never empty: the pixels to consider
    mask: np.ndarray | None = None  # bool, inside the region: the annotated calcium
    landmarks: np.ndarray | None = None  # (vertebra, corner, (x, y)) in pixels
    anterior: str = "left"  # where the belly is in the image; in one on its side, once it is upright
    warnings: tuple[str, ...] = ()
    origins: Origins = Origins()
    looks_inverted: bool = False  # its bone seems dark
    hidden: np.ndarray | None = None  # bool: where a border, padding or a painted box covers the band
    turns: int = 0  # the quarter turns clockwise that would put its head at the top
    inverted: bool = False  # the image is a negative, and `pixels` are its positive

    @cached_property
    def frame(self) -> SpineFrame | None:
        """The spine's frame, which needs landmarks and a pixel size."""
        if self.landmarks is None or self.spacing_mm is None:
            return None
        return SpineFrame(self.landmarks, self.spacing_mm)

    @property
    def pixel_mm2(self) -> float | None:
        return None if self.spacing_mm is None else self.spacing_mm[0] * self.spacing_mm[1]

    def upright(self) -> "Film":
        """The film with its head at the top, and so no longer on the image's own grid."""
        turns, shape, spacing = self.turns, self.pixels.shape, self.spacing_mm
        if not turns:
            return self
        return replace(
            self,
            pixels=turned_image(self.pixels, turns),
            spacing_mm=spacing[::-1] if spacing and turns % 2 else spacing,
            region=turned_image(self.region, turns),
            mask=None if self.mask is None else turned_image(self.mask, turns),
            landmarks=None if self.landmarks is None else turned_points(self.landmarks, turns, shape),
            anterior=upright_side(self.anterior, turns),
            hidden=None if self.hidden is None else turned_image(self.hidden, turns),
            turns=0,
        )


def pixel_weights(pixel_mm2: Sequence[float | None]) -> np.ndarray:
    """What a pixel of each film counts for when films are pooled: its area, so that resolution does not.

    A film without a pixel size is taken to have the median of the others'.
    """
    known = [area for area in pixel_mm2 if area is not None]
    usual = np.median(known) if known else 1.0
    return np.array([usual if area is None else area for area in pixel_mm2], dtype=float)


def bounding_window(inside: np.ndarray) -> tuple[slice, slice]:
    """The smallest window that holds every true pixel; there must be one."""
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
