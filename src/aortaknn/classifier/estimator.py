"""Any metric with any vote, as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from aortaknn._base.errors import InputError, unknown
from aortaknn.classifier.knn import Knn
from aortaknn.classifier.transformer import AS_POINTS, MetricTransformer, check_neighbor_count
from aortaknn.hubness import ReducedIndex, index_by_distance
from aortaknn.metrics import METRICS
from aortaknn.votes import vote_class


class AdaptiveKNNClassifier(ClassifierMixin, BaseEstimator):
    """k nearest neighbours under a learnt metric, with a plain or hubness-aware vote.

    Parameters
    ----------
    n_neighbors : int
        k, for the queries and for the training points' own lists.
    metric : "euclidean", "theoretical", "normalized", "empirical", "optimized" or "cosine"
        The linear map learnt before the search. "cosine" is short for no map and `distance="cosine"`.
    vote : "knn", "hwknn", "hfnn", "dwhfnn", "hiknn", "nhbnn" or "anhbnn"
    distance : "euclidean" or "cosine"
        The distance between mapped points.
    backoff : float
        ANHBNN's back-off; try 5. Other votes ignore it, so that one grid can search over votes.
    vote_options : mapping, optional
        Further options of the vote's class, such as `{"threshold": 2, "fallback": "local"}` for "hfnn".
    reduction : "local_scaling", "nicdm", "mutual_proximity" or "mutual_proximity_empirical", optional
        A secondary distance that reduces hubness.
    reduction_neighbors : int
        The neighbourhood that sets a point's scale in "local_scaling" and "nicdm".
    scales : sequence of float, optional
        The Gaussian σ of aortaknn's derivative features, which "theoretical" needs.
    random_state : int, RandomState or None
        For "optimized" and "theoretical".

    Attributes
    ----------
    classes_ : array of the labels, sorted. The first wins a tie.
    knn_ : the metric, search and vote together, as the workflow runs them
    metric_ : the fitted MetricTransformer
    index_ : the search over the mapped training points
    vote_ : the fitted vote

    Notes
    -----
    It passes scikit-learn's `check_estimator` with every vote. A query is always a new point, so predicting
    the training set is no leave-one-out estimate. `MetricTransformer` describes the metrics [1]_, each class
    in `aortaknn.votes.VOTES` its vote [2]_, and `aortaknn.hubness.ReducedIndex` the reductions.

    References
    ----------
    .. [1] Chen C, Chernoff K, Karemore G, Lo P, Nielsen M, Lauze F. Novel classification using adaptive
       metric k-NN. 1st IEEE Workshop on Kernels and Distances for Computer Vision (ICCV), 2011.
    .. [2] Tomašev N, Mladenić D. Hub co-occurrence modeling for robust high-dimensional kNN
       classification. ECML PKDD, Prague, 2013.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        metric: str = "euclidean",
        vote: str = "knn",
        *,
        distance: str = "euclidean",
        backoff: float = 0.0,
        vote_options: Mapping[str, Any] | None = None,
        reduction: str | None = None,
        reduction_neighbors: int = 10,
        scales: Sequence[float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.vote = vote
        self.distance = distance
        self.backoff = backoff
        self.vote_options = vote_options
        self.reduction = reduction
        self.reduction_neighbors = reduction_neighbors
        self.scales = scales
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the metric, index the mapped points and fit the vote.

        Parameters
        ----------
        X : (n, d) array, DataFrame or sparse matrix
            The training points.
        y : (n,) array
            Their labels, of any type, in two or more classes.
        groups : (n,) array, optional
            Such as patients. A training point then lists only points of other groups, and "optimized"
            leaves a group out.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            For an unknown metric, vote or option, one class, or `n_neighbors` not less than n.
        """
        options: dict[str, Any] = {"backoff": self.backoff} if self.vote == "anhbnn" else {}
        options.update(self.vote_options or {})
        vote_class(self.vote, options)  # a wrong name or option is refused before any work
        if self.metric not in (*METRICS, "cosine"):
            raise unknown("metric", self.metric, (*METRICS, "cosine"))
        X, y = validate_data(self, X, y, **AS_POINTS)
        check_classification_targets(y)
        check_consistent_length(X, groups)
        classes, labels = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                f"y holds only one class, {classes.tolist()[0]!r}. A classifier needs two or more."
            )
        check_neighbor_count(k := self.n_neighbors)
        if k >= len(labels):
            raise InputError(
                f"n_neighbors = {k} must be less than the {len(labels)} training points. Lower it."
            )

        metric = "euclidean" if self.metric == "cosine" else self.metric
        self.metric_ = MetricTransformer(
            metric, n_neighbors=k, scales=self.scales, random_state=self.random_state
        )
        self.metric_.set_output(transform="default")  # whatever scikit-learn's global setting is
        references = self.metric_.fit(X, labels, groups).transform(X)
        distance = "cosine" if self.metric == "cosine" else self.distance
        search = partial(_index, distance=distance, reduction=self.reduction, kappa=self.reduction_neighbors)
        self.knn_ = Knn(self.metric_, references, labels, groups, k, self.vote, options, len(classes), search)
        self.index_, self.vote_ = self.knn_.index, self.knn_.fitted_vote
        self.classes_ = classes
        return self

    def kneighbors(self, X: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Find each row's `n_neighbors` nearest training points, under the learnt metric.

        Parameters
        ----------
        X : (m, d) array, DataFrame or sparse matrix, optional
            New points. Without it, the training points' own lists are given.

        Returns
        -------
        distances, indices : (m, n_neighbors) arrays
            Nearest first.
        """
        check_is_fitted(self, "classes_")
        if X is None:
            return self.index_.query_self(self.n_neighbors)
        X = validate_data(self, X, reset=False, **AS_POINTS)
        return self.knn_.neighbors(X, k=self.n_neighbors)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's probability. Those of "nhbnn" and "anhbnn" are far too confident.

        Parameters
        ----------
        X : (m, d) array, DataFrame or sparse matrix
            New points.

        Returns
        -------
        (m, classes) array
            Columns follow `classes_`.
        """
        lists = self.kneighbors(X)
        return self.vote_.predict_proba(*lists)

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's most probable class.

        Parameters
        ----------
        X : (m, d) array, DataFrame or sparse matrix
            New points.

        Returns
        -------
        (m,) array
            Labels from `classes_`, whose first wins a tie.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def log_odds(self, X: Any) -> np.ndarray:
        """For two classes, give a finite score for ROC curves, which ranks where probabilities saturate.

        Parameters
        ----------
        X : (m, d) array, DataFrame or sparse matrix
            New points.

        Returns
        -------
        (m,) array
            Higher favours `classes_[1]`. `aortaknn.votes.Vote.log_odds` defines it.
        """
        lists = self.kneighbors(X)
        return self.vote_.log_odds(*lists)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _index(points: Any, groups: ArrayLike | None, distance: str, reduction: str | None, kappa: int) -> Any:
    if reduction is None:
        return index_by_distance(points, groups, distance)
    return ReducedIndex(points, reduction, groups, distance=distance, kappa=kappa)
