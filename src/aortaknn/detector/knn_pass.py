"""One kNN over labelled points: a metric, the references in it, and a vote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aortaknn.metrics import Metric
from aortaknn.neighbors import NeighborIndex
from aortaknn.votes import VOTES, Vote, fit_vote

_NEIGHBOURS_AT_ONCE = 2**22  # of all queries' lists together


@dataclass(frozen=True, eq=False)
class KnnPass:
    components: np.ndarray  # the metric's L
    references: np.ndarray  # already mapped by it
    labels: np.ndarray
    groups: np.ndarray  # patients, as numbers
    vote: str
    k: int

    def neighbors(
        self, features: np.ndarray, groups: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._index.query(Metric(self.components).transform(features), self.k, groups)

    def log_odds(self, features: np.ndarray, skipped: np.ndarray | None = None) -> np.ndarray:
        """Of calcium, at the references' prevalence. Training points name their own group as `skipped`."""
        groups = None if skipped is None else np.broadcast_to(skipped, len(features))
        step = max(1, _NEIGHBOURS_AT_ONCE // self.k)
        parts = (slice(start, start + step) for start in range(0, len(features), step))
        lists = (self.neighbors(features[part], None if groups is None else groups[part]) for part in parts)
        return np.concatenate([self._vote.log_odds(*found) for found in lists])

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.references, self.groups)

    @cached_property
    def _vote(self) -> Vote:
        lists = self._index.query_self(self.k)[1] if VOTES[self.vote].needs_lists else None
        return fit_vote(self.vote, self.labels, lists, n_classes=2)
