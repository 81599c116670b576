"""A learnt metric as a scikit-learn transformer."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from aortaknn._base.errors import InputError, unknown
from aortaknn._base.runtime import serial_blas
from aortaknn.metrics import METRICS, WITHOUT_LABELS, fit_metric
from aortaknn.metrics.base import inverse_deviation, varies

AS_POINTS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}
_MOST_DENSIFIED_CELLS = 2**26  # half a gigabyte


class MetricTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Map points so that Euclidean distance between them is one of Chen et al.'s metrics [1]_.

    Parameters
    ----------
    metric : "euclidean", "theoretical", "normalized", "empirical" or "optimized"
        The function of that name in `aortaknn.metrics.METRICS` defines each. `normalized` learns each
        column's variance, `empirical` the covariance, and `optimized` learns from `y` and any `groups`.
    n_neighbors : int
        The k at which `optimized` judges its checkpoints.
    scales : sequence of float, optional
        The Gaussian σ of aortaknn's derivative features. `theoretical` needs them, and those features'
        30 or 52 columns in order.
    random_state : int, RandomState or None
        For `optimized` and `theoretical`.

    Attributes
    ----------
    components_ : (outputs, features) array, sparse where it is diagonal
        `transform(X)` is `X @ components_.T`.

    Notes
    -----
    d(x, y)² = (x − y)ᵀM(x − y), with M = `components_.T @ components_`. `euclidean` and `normalized` keep
    sparse input sparse. The others are fitted to a dense copy, of at most 2²⁶ cells.

    References
    ----------
    .. [1] Chen C, Chernoff K, Karemore G, Lo P, Nielsen M, Lauze F. Novel classification using adaptive
       metric k-NN. 1st IEEE Workshop on Kernels and Distances for Computer Vision (ICCV), 2011.
    """

    def __init__(
        self,
        metric: str = "empirical",
        *,
        n_neighbors: int = 15,
        scales: Sequence[float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.scales = scales
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn the linear map.

        Parameters
        ----------
        X : (n, d) array, DataFrame or sparse matrix
            The training points.
        y : (n,) array, optional
            Their labels, which `optimized` needs.
        groups : (n,) array, optional
            Such as patients. `optimized` then takes a point's neighbours from other groups.

        Returns
        -------
        self
        """
        if not isinstance(self.metric, str) or self.metric not in METRICS:
            raise unknown("metric", self.metric, METRICS)
        check_neighbor_count(self.n_neighbors)
        if self.metric not in WITHOUT_LABELS:
            X, labels = validate_data(self, X, y, ensure_min_samples=2, **AS_POINTS)
            check_classification_targets(labels)
            check_consistent_length(X, groups)
        else:
            X, labels = validate_data(self, X, **AS_POINTS), None
        # A dense diagonal matrix for 20,000 words would take 3 GB.
        if self.metric == "euclidean":
            self.components_ = sparse.eye_array(X.shape[1], format="csr")
        elif self.metric == "normalized":
            self.components_ = sparse.diags_array(_inverse_deviation(X), format="csr")
        else:
            self.components_ = fit_metric(
                self.metric,
                self._dense(X),
                labels,
                None if groups is None else np.asarray(groups),
                scales=self.scales,
                k=self.n_neighbors,
                seed=self._seed(),
            ).components.T
        self._n_features_out = self.components_.shape[0]
        return self

    def transform(self, X: Any) -> Any:
        """Apply the linear map.

        Parameters
        ----------
        X : (m, d) array, DataFrame or sparse matrix
            New points.

        Returns
        -------
        (m, outputs) array or sparse matrix
            `X @ components_.T`. There may be fewer outputs than columns; `optimized` gives at most 16.
        """
        check_is_fitted(self)
        with serial_blas():
            return validate_data(self, X, reset=False, **AS_POINTS) @ self.components_.T

    def _dense(self, X: Any) -> np.ndarray:
        if sparse.issparse(X) and X.shape[0] * X.shape[1] > _MOST_DENSIFIED_CELLS:
            raise InputError(
                f"The {self.metric} metric needs a dense copy, and a sparse {X.shape} matrix is too large "
                "for that. Reduce it first, as with TruncatedSVD, or use 'normalized' or 'cosine'."
            )
        return X.toarray() if sparse.issparse(X) else X

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = self.metric not in WITHOUT_LABELS
        return tags


def check_neighbor_count(k: object) -> None:
    if isinstance(k, bool) or not isinstance(k, Integral) or int(k) < 1:
        raise InputError(f"n_neighbors must be a whole number of at least 1, not {k!r}.")


def _inverse_deviation(X: Any) -> np.ndarray:
    if not sparse.issparse(X):
        return inverse_deviation(X)
    deviation, (least, most) = np.sqrt(mean_variance_axis(X, axis=0)[1]), min_max_axis(X, axis=0)
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=varies(least, most))
