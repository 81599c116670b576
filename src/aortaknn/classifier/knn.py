"""A metric, a search and a vote together, as the estimator, the detector and the experiment run them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from aortaknn.neighbors import NeighborIndex
from aortaknn.neighbors.index import Lists
from aortaknn.votes import Vote, fit_vote, fit_votes, vote_class
from aortaknn.votes.sums import LOCAL_FALLBACKS, LOCAL_NEIGHBORS

_NEIGHBOURS_AT_ONCE = 2**22  # of all queries' lists together


class LinearMap(Protocol):
    """A fitted `Metric` or `MetricTransformer`."""

    def transform(self, points: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Knn:
    """The search is built, and the vote fitted, when first needed."""

    metric: LinearMap
    references: Any  # the training points, already mapped by the metric
    labels: np.ndarray  # 0 to classes - 1
    groups: Any  # such as patients, or None. A training point takes its neighbours from other groups
    k: int
    vote: str = "knn"
    vote_options: Mapping[str, Any] = field(default_factory=dict)
    classes: int = 2
    search: Callable[[Any, Any], Any] = NeighborIndex  # (references, groups) → an index

    def neighbors(self, points: Any, groups: np.ndarray | None = None, k: int | None = None) -> Lists:
        """A point skips the references of its own group."""
        return self.index.query(self.metric.transform(points), k or self.k, groups)

    def log_odds(self, points: np.ndarray, skipped: np.ndarray | None = None) -> np.ndarray:
        """Of class 1, at the references' prevalence. Training points name their own group as `skipped`."""
        groups = None if skipped is None else np.broadcast_to(skipped, len(points))
        step = max(1, _NEIGHBOURS_AT_ONCE // self.k)
        parts = (slice(start, start + step) for start in range(0, len(points), step))
        lists = (self.neighbors(points[part], None if groups is None else groups[part]) for part in parts)
        return np.concatenate([self.fitted_vote.log_odds(*found) for found in lists])

    def fitted_votes(self, names: Iterable[str]) -> dict[str, Vote]:
        """Several votes, with their default options, that can all read one search."""
        names = list(names)
        return fit_votes(names, self.labels, self._lists_for(names), n_classes=self.classes)

    @cached_property
    def index(self) -> Any:
        return self.search(self.references, self.groups)

    @cached_property
    def own_lists(self) -> np.ndarray:
        """Each reference's neighbours, from which the hubness-aware votes learn."""
        return self.index.query_self(self.k)[1]

    @cached_property
    def fitted_vote(self) -> Vote:
        options = dict(self.vote_options)
        if options.get("fallback") in LOCAL_FALLBACKS and self.k < LOCAL_NEIGHBORS:
            options["closest"] = self.index.query_self(min(LOCAL_NEIGHBORS, len(self.labels) - 1))[1]
        return fit_vote(
            self.vote, self.labels, self._lists_for([self.vote]), n_classes=self.classes, **options
        )

    def _lists_for(self, votes: Iterable[str]) -> np.ndarray | None:
        return self.own_lists if any(vote_class(name).needs_lists for name in votes) else None
