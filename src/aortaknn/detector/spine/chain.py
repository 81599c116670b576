"""Candidate bodies → the likeliest spine: a chain of them with successive levels, by Viterbi's method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from aortaknn.detector.spine import shapes
from aortaknn.detector.spine.bodies import Bodies
from aortaknn.detector.spine.layout import ABOVE_T12, L1, L4, LEVELS, S1, T12

_EVEN_PRESENCE = 0.05  # a body this faint neither helps nor harms a chain
_EVEN_LEVEL = 0.2  # nor does a level this likely
_LEVEL_WEIGHT = 0.7
# In the bodies' depths: a disc's usual height, and how far its height and its slip stray.
_DISC, _DISC_SPREAD, _SLIP_SPREAD = 0.25, 0.2, 0.25
_LOG_DEPTH_SPREAD = 0.2
_SHIFTS = np.array([-len(LEVELS), -1, 0, 1])  # the first puts every body in the chest
_BELOW_S1 = -2.0  # added to the log-probability of S1, for a body that a count would put below it
_COUNT_WEIGHT = 0.2  # neighbours' levels are read from the same signs, so they are not separate witnesses


@dataclass(frozen=True, eq=False)
class Chain:
    bodies: Bodies  # from the head down
    levels: np.ndarray  # always with L1-L4
    score: float

    @property
    def lumbar(self) -> Bodies:
        return self.bodies.chosen((self.levels >= L1) & (self.levels <= L4))


def best_chain(bodies: Bodies) -> Chain | None:
    """It starts at T12 or L1, and ends at L4, L5 or S1."""
    if len(bodies.corners) < L4 - L1 + 1:
        return None
    presence = np.log(bodies.presence[:, None] / _EVEN_PRESENCE + 1e-3)
    gains = presence + _LEVEL_WEIGHT * (bodies.levels - np.log(_EVEN_LEVEL))
    links = _link_scores(bodies.corners)

    scores, previous = {T12: gains[:, T12]}, {}
    for level in range(L1, S1 + 1):
        ways = scores[level - 1][:, None] + links
        previous[level], reached = ways.argmax(axis=0), ways.max(axis=0)
        if level == L1:
            previous[level][reached < 0], reached = -1, np.maximum(reached, 0)
        scores[level] = reached + gains[:, level]

    last = max(range(L4, S1 + 1), key=lambda level: scores[level].max())
    score = float(scores[last].max())
    if score <= 0:
        return None
    level, rows = last, [int(scores[last].argmax())]
    while level > T12 and previous[level][rows[0]] >= 0:
        rows.insert(0, previous[level][rows[0]])
        level -= 1
    return Chain(bodies.chosen(np.array(rows)), np.arange(level, last + 1), score)


def count_probability(bodies: Bodies, levels: np.ndarray) -> float:
    """That these bodies have these levels, against a count that is one off, or a thoracic spine."""
    counts = levels + _SHIFTS[:, None]
    evidence = bodies.levels[np.arange(len(levels)), np.clip(counts, ABOVE_T12, S1)] + _BELOW_S1 * (
        counts > S1
    )
    return float(softmax(_COUNT_WEIGHT * evidence.sum(axis=1))[_SHIFTS == 0][0])


def _link_scores(corners: np.ndarray) -> np.ndarray:
    """(upper, lower): the log-likelihood that one disc joins the two."""
    depths = shapes.depth(corners) + 1e-12
    floors, roofs = corners[:, None, 1::2], corners[None, :, ::2]
    back = floors[..., 1, :] - floors[..., 0, :] + roofs[..., 1, :] - roofs[..., 0, :]
    back /= np.linalg.norm(back, axis=-1, keepdims=True) + 1e-12
    gap = (roofs - floors).mean(axis=-2) / ((depths[:, None] + depths) / 2)[..., None]
    slip, disc = (gap * back).sum(axis=-1), gap[..., 1] * back[..., 0] - gap[..., 0] * back[..., 1]
    growth = np.log(depths / depths[:, None])
    strain = (
        ((disc - _DISC) / _DISC_SPREAD) ** 2 + (slip / _SLIP_SPREAD) ** 2 + (growth / _LOG_DEPTH_SPREAD) ** 2
    )
    np.fill_diagonal(strain, np.inf)
    return -strain / 2
