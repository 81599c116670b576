"""Neighbour lists → class probabilities. One search serves every vote."""

from collections.abc import Iterable
from inspect import signature
from typing import Any

from numpy.typing import ArrayLike

from aortaknn.errors import InputError, unknown
from aortaknn.votes.anhbnn import ANHBNN
from aortaknn.votes.base import Vote
from aortaknn.votes.hfnn import HFNN, DwHFNN
from aortaknn.votes.hiknn import HIKNN
from aortaknn.votes.hwknn import HwKNN
from aortaknn.votes.knn import KNN
from aortaknn.votes.nhbnn import NHBNN
from aortaknn.votes.training import Training

__all__ = ["VOTES", "Training", "Vote", "fit_vote", "fit_votes", "vote_class"]

VOTES: dict[str, type[Vote]] = {
    "knn": KNN,
    "hwknn": HwKNN,
    "hfnn": HFNN,
    "dwhfnn": DwHFNN,
    "hiknn": HIKNN,
    "nhbnn": NHBNN,
    "anhbnn": ANHBNN,
}


def vote_class(name: str, options: Iterable[str] = ()) -> type[Vote]:
    """The vote of this name, once it is known to take these options."""
    if not isinstance(name, str) or name not in VOTES:
        raise unknown("vote", name, VOTES)
    known = list(signature(VOTES[name]).parameters)[1:]
    for option in options:
        if option not in known:
            raise InputError(
                f"The vote {name} has no option {option!r}. It takes: {', '.join(known) or 'none'}."
            )
    return VOTES[name]


def fit_vote(
    name: str, labels: ArrayLike, neighbors: ArrayLike | None, *, n_classes: int | None = None, **options: Any
) -> Vote:
    """Fit a vote to labels 0..C-1 and the training points' own lists, from `NeighborIndex.query_self(k)`.

    `neighbors` may be None unless `VOTES[name].needs_lists`. A class without points gets probability 0.
    """
    return vote_class(name, options)(Training(labels, neighbors, n_classes), **options)


def fit_votes(
    names: Iterable[str], labels: ArrayLike, neighbors: ArrayLike | None, *, n_classes: int | None = None
) -> dict[str, Vote]:
    """Several votes with their default options, counting the occurrences once."""
    training = Training(labels, neighbors, n_classes)
    return {name: vote_class(name)(training) for name in names}
