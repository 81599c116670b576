"""Plain kNN."""

from aortaknn.votes.base import SumVote
from aortaknn.votes.training import Training


class KNN(SumVote):
    """Each neighbour casts one vote for its own label."""

    needs_lists = False

    def __init__(self, training: Training) -> None:
        super().__init__(training, training.own_class)
