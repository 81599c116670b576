"""Neighbour lists → class probabilities. One search serves every vote.

Each class in `VOTES` gives its formula and options, in the symbols that `Training` defines.

Tomašev and Mladenić's poster defines only ANHBNN. Its rivals follow Hub Miner, the authors' Java library,
and tests/votes/oracle compares every vote with that library's outputs. These faults of Hub Miner are not
reproduced:

- Its ANHBNN looks up a parent's information and entropy by its rank in the query's list, so results depend
  on the order of the training rows. Here they are looked up by the parent.
- It divides the wrong weight by the entropy, and never resets the weights' normaliser, so they do not sum
  to 1. It also adds ε inside the mutual information, which is exact here.
- It has three ANHBNN prediction routes that disagree. Ours is the one that its cross-validation uses.
- It transposes h-FNN's `global` fallback, and indexes priors by order of appearance, so classes get each
  other's numbers. Here both are indexed by class.
- It gives a zero distance the weight 10,000, which depends on the data's units. Here that is the whole vote.
- Its hw-kNN gets 0/0 when bad occurrences are constant. Here the weights are then 1.
"""

from collections.abc import Iterable
from inspect import signature
from typing import Any

from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError, unknown
from aortaknn.votes.anhbnn import ANHBNN
from aortaknn.votes.base import Vote
from aortaknn.votes.nhbnn import NHBNN
from aortaknn.votes.sums import HFNN, HIKNN, KNN, DwHFNN, HwKNN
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
    """Fit one vote.

    Parameters
    ----------
    name : "knn", "hwknn", "hfnn", "dwhfnn", "hiknn", "nhbnn" or "anhbnn"
        `help(VOTES[name])` gives its formula and options.
    labels : (n,) array of int
        Each training point's class, from 0 to C − 1.
    neighbors : (n, k) array of int, or None
        The training points' own lists, from `NeighborIndex.query_self(k)`. It may be None unless
        `VOTES[name].needs_lists`.
    n_classes : int, optional
        C; by default one more than the largest label. A class without points gets probability 0.
    **options
        Those of the vote's class, such as `backoff=5` for "anhbnn".

    Returns
    -------
    Vote
        With `predict_proba`, `log_scores` and `log_odds`.

    Raises
    ------
    InputError
        For an unknown name or option, or fewer than two classes.
    """
    return vote_class(name, options)(Training(labels, neighbors, n_classes), **options)


def fit_votes(
    names: Iterable[str], labels: ArrayLike, neighbors: ArrayLike | None, *, n_classes: int | None = None
) -> dict[str, Vote]:
    """Fit several votes with their default options, counting the occurrences once.

    Parameters
    ----------
    names : iterable of str
        Keys of `VOTES`.
    labels, neighbors, n_classes
        As for `fit_vote`.

    Returns
    -------
    dict
        Name → fitted `Vote`. All can read the same search.
    """
    training = Training(labels, neighbors, n_classes)
    return {name: vote_class(name)(training) for name in names}
