"""What the network should say in each cell of a crop, and which of its answers count."""

from typing import NamedTuple

import numpy as np

from aortaknn.detector.spine import layout, shapes

NO_LEVEL = -1

_BODY_RADII = (
    0.5,
    0.95,
)  # in half-sides: a cell is wholly the body's middle within one, and not beyond the other
_UNLABELLED_WIDTH, _UNLABELLED_FLARE = 1.6, 0.3  # of the cone above the top label, where vertebrae may lie
_NEXT_BODIES = 1.6, 3.8, 6.3  # where each starts, in half-heights above the top label's middle


class Targets(NamedTuple):
    """Each has a row for every cell."""

    body: np.ndarray
    body_weight: np.ndarray
    level: np.ndarray
    offsets: np.ndarray  # (cell, corner, (x, y))
    offset_weight: np.ndarray  # (cell, corner)


def cell_targets(corners: np.ndarray, levels: np.ndarray, inside: np.ndarray) -> Targets:
    """With no corners, nothing in the crop is a vertebra to be found."""
    visible = inside[layout.CELL // 2 :: layout.CELL, layout.CELL // 2 :: layout.CELL]
    cells, visible = layout.cell_centres(*visible.shape).reshape(-1, 2), visible.ravel()
    count = len(cells)
    if not len(corners):
        nothing = np.zeros((count, 4, 2))
        return Targets(np.zeros(count), np.ones(count), np.full(count, NO_LEVEL), nothing, nothing[..., 0])

    local = shapes.body_coordinates(corners, cells)
    owner = np.abs(local).max(axis=-1).argmin(axis=0)
    own = local[owner, np.arange(count)]
    owned = visible & (np.abs(own).max(axis=-1) <= layout.OWNED_REACH)
    inner, outer = _BODY_RADII
    body = visible * np.clip((outer - np.linalg.norm(own, axis=-1)) / (outer - inner), 0, 1)

    aside, above = np.abs(local[0, :, 0]), -local[0, :, 1]
    unlabelled = visible & (above > 1) & (aside < _UNLABELLED_WIDTH + _UNLABELLED_FLARE * above)
    level = np.where(owned, levels[owner], NO_LEVEL)
    for steps, start in enumerate(_NEXT_BODIES, start=1):
        level[unlabelled & (aside < 1) & (above > start)] = max(levels[0] - steps, layout.ABOVE_T12)

    offsets = (corners[owner] - cells[:, None]) / layout.CELL
    weight = owned[:, None] / (1 + (offsets**2).sum(axis=-1) / 9)
    weight[levels[owner] == layout.S1, 1::2] *= 0.25  # nobody marked S1's lower corners
    return Targets(body, 1.0 - unlabelled, level, offsets, weight)
