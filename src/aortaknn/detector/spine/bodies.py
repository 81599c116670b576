"""The cells' votes → vertebral bodies."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from aortaknn.detector.spine import shapes
from aortaknn.detector.spine.votes import Votes

_FAINTEST = 0.03
_MOST_BODIES = 40
_SAME_BODY = 0.4  # in depths: between the middles that two cells vote for
_MIDDLE_RADII = 0.35, 0.7  # in half-sides: a cell's say on whether there is a body fades between these
_WHOLE_RADII = 0.8, 1.15  # and its say on the corners and the level


class Bodies(NamedTuple):
    """Each has a row for every body."""

    corners: np.ndarray
    presence: np.ndarray  # from 0 to 1
    levels: np.ndarray  # log-probabilities
    errors: np.ndarray  # of a corner, in the body's depths

    def chosen(self, rows: np.ndarray | slice) -> "Bodies":
        return Bodies(*(part[rows] for part in self))


def candidate_bodies(votes: Votes) -> Bodies:
    """The places that may be vertebral bodies, however faint: the chain decides which are."""
    order = np.argsort(-votes.body, kind="stable")
    guesses = votes.corners[order[votes.body[order] >= _FAINTEST]]
    kept: list[np.ndarray] = []
    while len(guesses) and len(kept) < _MOST_BODIES:
        best, guesses = guesses[0], guesses[1:]
        kept.append(best)
        apart = np.linalg.norm((guesses - best).mean(axis=1), axis=-1)
        guesses = guesses[apart > _SAME_BODY * shapes.depth(best)]
    return bodies_at(votes, bodies_at(votes, np.reshape(kept, (-1, 4, 2))).corners)


def bodies_at(votes: Votes, corners: np.ndarray) -> Bodies:
    """What the cells within each of these outlines say. One that holds no cell stays as it is."""
    local = np.abs(shapes.body_coordinates(corners, votes.places))
    back, down = local[..., 0], local[..., 1]
    middle = _fading(np.hypot(back, down), *_MIDDLE_RADII)
    whole = _fading(np.maximum(back, down), *_WHOLE_RADII)
    is_seen = whole.sum(axis=1) > 0
    middle, whole = (say / (say.sum(axis=1, keepdims=True) + 1e-12) for say in (middle, whole))

    precision = votes.errors**-2.0
    total = whole @ precision + 1e-12
    voted = (whole @ (votes.corners * precision[..., None]).reshape(-1, 8)).reshape(-1, 4, 2)
    corners = np.where(is_seen[:, None, None], voted / total[..., None], corners)
    errors = (total**-0.5).mean(axis=1) / (shapes.depth(corners) + 1e-12)
    return Bodies(corners, middle @ votes.body, log_softmax(whole @ votes.levels, axis=1), errors)


def _fading(radius: np.ndarray, inner: float, outer: float) -> np.ndarray:
    return np.clip((outer - radius) / (outer - inner), 0, 1)
