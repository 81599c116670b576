"""Hubness-weighted kNN."""

import numpy as np

from aortaknn.votes.base import SumVote
from aortaknn.votes.training import Training


class HwKNN(SumVote):
    """A neighbour votes for its own label, the more weakly the more often other classes list it."""

    def __init__(self, training: Training) -> None:
        bad = training.occurrences - training.by_class[training.own_class]
        weights = np.exp(-(bad - bad.mean()) / (bad.std() or 1.0))
        super().__init__(training, training.own_class * weights[:, None])
