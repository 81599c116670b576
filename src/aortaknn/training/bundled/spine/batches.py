"""Endless batches of crops: mostly spines to find, and some images to turn down."""

from dataclasses import dataclass

import numpy as np

from aortaknn.detector.spine import layout
from aortaknn.detector.spine.contrast import even_contrast
from aortaknn.training.bundled.spine.clutter import degraded, split_detail
from aortaknn.training.bundled.spine.examples import Example
from aortaknn.training.bundled.spine.targets import Targets, cell_targets
from aortaknn.training.bundled.spine.warps import CROP, warped_crop

_SPINES = 7  # in a batch, beside one image to turn down
_SOURCE_SHARES = (
    0.4,
    0.27,
    0.27,
    0.06,
)  # of real films, their splices, simulated trunks and the simulated cohort
_REFUSALS = {
    "mirrored": 0.3,
    "frontal": 0.24,
    "upside down": 0.15,
    "on its side": 0.08,
    "negative": 0.15,
    "wrong size": 0.08,
}
_LOG_ZOOM = 0.22
_WIDENED, _CUT_AT_FOOT, _CUT_AT_HEAD = 0.6, 0.3, 0.15  # shares of the crops


@dataclass(frozen=True)
class Sources:
    real: list[Example]
    splices: list[Example]
    trunks: list[Example]
    cohort: list[Example]
    frontal: list[Example]


def draw_batch(sources: Sources, rng: np.random.Generator) -> tuple[np.ndarray, Targets]:
    crops = [_spine(sources, rng) for _ in range(_SPINES)] + [_refusal(sources, rng)]
    planes, targets = zip(*crops, strict=True)
    return np.stack(planes)[:, None], Targets(*map(np.stack, zip(*targets, strict=True)))


def _spine(sources: Sources, rng: np.random.Generator) -> tuple[np.ndarray, Targets]:
    example = _any_lateral(sources, rng)
    grey, inside, corners = warped_crop(example, _zoom(rng), rng)
    grey, shown = _widened(grey, inside, sources, rng)
    shown = shown & _field_of_view(corners, example.levels, rng)
    plane = even_contrast(degraded(grey, _ghost(sources, rng), corners, rng), shown)
    return plane, cell_targets(corners, example.levels, inside & shown)


def _refusal(sources: Sources, rng: np.random.Generator) -> tuple[np.ndarray, Targets]:
    kind = rng.choice(list(_REFUSALS), p=list(_REFUSALS.values()))
    example = _one_of(sources.frontal, rng) if kind == "frontal" else _any_lateral(sources, rng)
    if kind == "on its side":
        example = Example(np.rot90(example.grey, rng.choice([1, 3])), example.corners[:0], example.levels[:0])
    zoom = _zoom(rng) * {"wrong size": rng.choice([0.4, 2.4]), "frontal": rng.uniform(0.6, 1.2)}.get(kind, 1)
    grey, inside, corners = warped_crop(example, zoom, rng)
    grey, inside = _widened(grey, inside, sources, rng)
    grey = degraded(grey, _ghost(sources, rng), corners, rng)
    if kind == "mirrored" or rng.random() < 0.4:
        grey, inside = np.fliplr(grey), np.fliplr(inside)
    if kind == "upside down":
        grey, inside = np.flipud(grey), np.flipud(inside)
    plane = even_contrast(-grey if kind == "negative" else grey, inside)
    return plane, cell_targets(corners[:0], example.levels[:0], inside)


def _widened(
    grey: np.ndarray, inside: np.ndarray, sources: Sources, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Most of the real films are narrow, and their edges must not be what gives the spine away."""
    if inside.all() or not inside.any() or rng.random() > _WIDENED:
        return grey, inside
    (background, detail), filling = split_detail(grey), split_detail(_ghost(sources, rng))[1]
    filling *= np.abs(detail[inside]).mean() / (np.abs(filling).mean() + 1e-6)
    return np.where(inside, grey, background + filling), np.ones_like(inside)


def _field_of_view(corners: np.ndarray, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At times the film ends near the top of the sacrum, or near the top of the lumbar spine."""
    rows, heights = np.arange(CROP[0])[:, None], corners[..., 1].mean(axis=1)
    bottom = heights[-1] + rng.uniform(-10, 40) if rng.random() < _CUT_AT_FOOT else np.inf
    top = heights[levels >= layout.L1][0] - rng.uniform(10, 60) if rng.random() < _CUT_AT_HEAD else -np.inf
    return (rows > top) & (rows < bottom)


def _ghost(sources: Sources, rng: np.random.Generator) -> np.ndarray:
    """Part of a real film, upside down so that it holds nothing to find."""
    grey = np.flipud(_one_of(sources.real + sources.frontal, rng).grey)
    grey = np.pad(
        grey, [(0, max(need - has, 0)) for need, has in zip(CROP, grey.shape, strict=True)], "reflect"
    )
    top, left = rng.integers(0, np.subtract(grey.shape, CROP) + 1)
    return grey[top : top + CROP[0], left : left + CROP[1]]


def _any_lateral(sources: Sources, rng: np.random.Generator) -> Example:
    groups = sources.real, sources.splices, sources.trunks, sources.cohort
    return _one_of(groups[rng.choice(len(groups), p=_SOURCE_SHARES)], rng)


def _one_of(examples: list[Example], rng: np.random.Generator) -> Example:
    return examples[rng.integers(len(examples))]


def _zoom(rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(-_LOG_ZOOM, _LOG_ZOOM)))
