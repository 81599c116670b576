"""Hubness-information kNN."""

import numpy as np

from aortaknn.votes.base import SumVote
from aortaknn.votes.training import Training


class HIKNN(SumVote):
    """A seldom-listed point votes strongly for its label, and a hub weakly for the classes that list it.

    Votes are weighted by distance^(−2 / (fuzzifier − 1)), or not at all if `fuzzifier` is None.
    """

    def __init__(self, training: Training, *, fuzzifier: float | None = 2.0) -> None:
        listings = training.occurrences[:, None] + 1
        information = np.log2(training.size / listings)
        rarity = (information - information.min()) / (np.log2(training.size) - information.min() + 1e-4)
        shares = rarity * training.own_class + (1 - rarity) * training.with_self / listings
        super().__init__(training, information * shares, fuzzifier)
