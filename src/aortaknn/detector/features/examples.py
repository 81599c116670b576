"""All that training ever reads of one labelled film, so that no later step opens the film itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import generator
from aortaknn._base.storage import under
from aortaknn.detector.features.patches import patches
from aortaknn.detector.features.sets import FEATURE_SETS
from aortaknn.detector.features.strip import Strip, straighten
from aortaknn.film import Film
from aortaknn.film.film import pixel_weights

CALCIUM_SHARE = 0.2  # against about 0.03 in a region


@dataclass(frozen=True, eq=False)
class Examples:
    """Sampled points in random order, so that any leading part is a fair smaller sample."""

    id: str
    patient: str
    labels: np.ndarray
    weights: np.ndarray  # how many of the region's pixels each point stands for
    pixels: np.ndarray
    tables: Mapping[str, np.ndarray]  # feature set → (points, columns)
    patches: np.ndarray  # one for each calcium point, in order
    strip: Strip | None = None  # with landmarks: the straightened film ...
    cells: np.ndarray | None = None  # ... and where the points lie in it
    pixel_mm2: float | None = None

    def has(self, feature_set: str) -> bool:
        return (FEATURE_SETS[feature_set].part_of or feature_set) in self.tables

    def features(self, feature_set: str, scales: Sequence[float]) -> np.ndarray:
        chosen = FEATURE_SETS[feature_set]
        return self.tables[chosen.part_of or feature_set][:, : len(chosen.names(scales))]

    def subset(self, kept: np.ndarray) -> "Examples":
        """The points where `kept` is true, reweighted to stand for the same pixels."""
        labels = self.labels[kept]
        thinning = np.bincount(self.labels, minlength=2) / np.bincount(labels, minlength=2).clip(1)
        return replace(
            self,
            labels=labels,
            weights=self.weights[kept] * thinning[labels],
            pixels=self.pixels[kept],
            tables={name: table[kept] for name, table in self.tables.items()},
            patches=self.patches[kept[self.labels == 1]],
            cells=None if self.cells is None else self.cells[kept],
        )

    def leading(self, counts: Sequence[float] | np.ndarray) -> "Examples":
        """The first `counts[label]` points of each class."""
        place = np.where(self.labels == 1, np.cumsum(self.labels == 1), np.cumsum(self.labels == 0))
        return self.subset(place <= np.asarray(counts)[self.labels])

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in _PLAIN if getattr(self, name) is not None}
        arrays |= {f"table.{name}": table for name, table in self.tables.items()}
        if self.strip is not None:
            arrays |= {f"strip.{field.name}": getattr(self.strip, field.name) for field in fields(Strip)}
        return arrays

    @classmethod
    def from_arrays(cls, id: str, patient: str, arrays: Mapping[str, np.ndarray]) -> "Examples":
        plain: dict[str, Any] = {name: arrays[name] for name in _PLAIN if name in arrays}
        strip = under("strip.", arrays)
        if "pixel_mm2" in plain:
            plain["pixel_mm2"] = float(plain["pixel_mm2"])
        return cls(
            id, patient, tables=under("table.", arrays), strip=Strip(**strip) if strip else None, **plain
        )


_PLAIN = ("labels", "weights", "pixels", "patches", "cells", "pixel_mm2")


def extract_examples(
    film: Film, patient: str, *, scales: Sequence[float], scale_unit: str, count: int, seed: int
) -> Examples:
    """Every feature set that the film allows, at the same pixels."""
    pixels, labels, weights = draw_pixels(film, count, seed)
    tables = {
        name: chosen.extractor(film, scales, scale_unit).at(*pixels.T)
        for name, chosen in FEATURE_SETS.items()
        if not chosen.part_of and chosen.allows(film)
    }
    pictures = patches(film, pixels[labels == 1])
    examples = Examples(film.id, patient, labels, weights, pixels, tables, pictures, pixel_mm2=film.pixel_mm2)
    if film.frame is None:
        return examples
    strip = straighten(film)
    cells = strip.cells(*film.frame.to_frame(*pixels.T))
    return replace(examples, strip=strip, cells=cells)


def pooled_weights(films: Sequence[Examples]) -> np.ndarray:
    """The area that each of the films' points stands for."""
    areas = pixel_weights([film.pixel_mm2 for film in films])
    return np.concatenate([film.weights * area for film, area in zip(films, areas, strict=True)])


def pooled_labels(films: Sequence[Examples], k: int) -> tuple[np.ndarray, np.ndarray]:
    """(labels, groups) of the films' points together. A point's neighbours come from other groups.

    Groups are patients. Where that leaves fewer than k points, as with one training patient, each
    point is a group of its own.
    """
    labels = np.concatenate([film.labels for film in films]).astype(np.int64)
    if k >= len(labels):
        raise InputError(f"'neighbors' is {k}, but a fold trains on only {len(labels)} points. Lower it.")
    patients = np.unique([film.patient for film in films], return_inverse=True)[1]
    groups = np.repeat(patients, [len(film.labels) for film in films])
    return labels, groups if len(labels) - np.bincount(groups).max() >= k else np.arange(len(labels))


def draw_pixels(film: Film, count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(pixels, labels, weights) of up to `count` different pixels, a fifth calcium if there is enough.

    A weight is the inverse of the sampling probability: the pixels that a point stands for.
    """
    if film.mask is None:
        raise ValueError(f"{film.id!r} has no mask to sample from")
    random = generator(seed, "sample", film.id)
    strata = [np.flatnonzero(film.region & ~film.mask), np.flatnonzero(film.region & film.mask)]
    calcium = min(len(strata[1]), max(round(count * CALCIUM_SHARE), count - len(strata[0])))
    counts = [min(len(strata[0]), count - calcium), calcium]
    chosen = [random.choice(pool, n, replace=False) for pool, n in zip(strata, counts, strict=True)]
    order = random.permutation(sum(counts))
    labels = np.repeat([0, 1], counts).astype(np.int8)[order]
    weights = np.array([len(pool) / max(n, 1) for pool, n in zip(strata, counts, strict=True)])[labels]
    return (
        np.column_stack(np.unravel_index(np.concatenate(chosen)[order], film.region.shape)),
        labels,
        weights,
    )
