import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from scipy.spatial.distance import cdist, pdist

from aortaknn.detector.features import ScaleSpace
from aortaknn.metrics import fit_metric, logo_error, rank_weights
from aortaknn.metrics.optimized import batch_gradient
from aortaknn.metrics.smooth_error import nearest_candidates


@pytest.mark.parametrize(
    ("metric", "scipys", "factor"),
    [
        ("euclidean", "euclidean", 1),
        ("normalized", "seuclidean", 60 / 59),
        ("empirical", "mahalanobis", 60 / 59),
    ],
)
def test_distances_equal_scipys(metric, scipys, factor):
    random = np.random.default_rng(0)
    points = random.standard_normal((60, 5)) @ random.standard_normal((5, 5)) * [1, 1e3, 1, 1e-3, 1]
    found = pdist(fit_metric(metric, points).transform(points))
    np.testing.assert_allclose(found**2, pdist(points, scipys) ** 2 * factor, rtol=1e-6)


def test_the_52_features_have_rank_43():
    image = np.random.default_rng(0).standard_normal((90, 90))
    points = ScaleSpace(image, ((1, 1), (2, 2), (4, 4))).dense().reshape(52, -1).T
    assert fit_metric("empirical", points).components.shape == (52, 43)


def test_rank_weights_have_their_known_values():
    assert rank_weights(70_000, 5) == pytest.approx(
        [0.631529, 0.848107, 0.866303, 0.766821, 0.609224], abs=1e-6
    )


@given(st.integers(1, 200), st.integers(1, 10**6))
def test_rank_weights_are_binomial_probabilities(k, more):
    total = k + more
    binomial = stats.binom(total, np.arange(1, k + 1) / total)
    np.testing.assert_allclose(rank_weights(total, k), binomial.cdf(k) - binomial.pmf(0), rtol=1e-7)


def test_equation_4_weights_ranks_and_averages_the_classes():
    first, second = rank_weights(100, 2)
    error = logo_error(np.array([0, 0, 0, 1]), np.array([[0, 0], [0, 0], [1, 0], [1, 0]]), 100)
    assert error == pytest.approx((first / 3 + second) / (first + second) / 2)


def smoothed_error(anchors, references, linear_map, nearest, wrong):
    """The definition, written plainly."""
    logs = np.log(np.square((anchors[:, None] - references[nearest]) @ linear_map).sum(axis=2))
    ranks = 0.5 + special.expit((logs[:, :, None] - logs[:, None]) / 0.1).sum(axis=2)
    weights = special.gammaincc(16, ranks) - np.exp(-ranks)
    return np.mean((weights * wrong).sum(axis=1) / weights.sum(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_equals_finite_differences(seed):
    random = np.random.default_rng(seed)
    anchors, references, linear_map = (random.standard_normal(shape) for shape in ((9, 6), (200, 6), (6, 4)))
    nearest = cdist(anchors @ linear_map, references @ linear_map).argsort(axis=1)[:, :48]
    wrong = random.random(nearest.shape) < 0.4

    def error_at(change):
        return smoothed_error(anchors, references, linear_map + change, nearest, wrong)

    error, gradient = batch_gradient(anchors, references, linear_map, nearest, wrong)
    differences = [(error_at(step) - error_at(-step)) / 2e-6 for step in 1e-6 * np.eye(24).reshape(24, 6, 4)]
    assert error == pytest.approx(error_at(0))
    np.testing.assert_allclose(gradient.ravel(), differences, atol=1e-7)


@given(st.integers(20, 700), st.integers(1, 10), st.integers(0, 99))
def test_candidates_are_the_nearest_of_other_groups(width, count, seed):
    random = np.random.default_rng(seed)
    distances = random.integers(50, size=(4, width)).astype(np.float32)
    own, groups = np.arange(4, dtype=np.int32), np.arange(width, dtype=np.int32) % 3
    allowed, nearest = np.where(own[:, None] == groups, np.inf, distances), np.empty((4, count), np.int64)
    nearest_candidates(distances, own, groups, nearest)
    assert all(len(set(row)) == count for row in nearest)
    assert (np.sort(np.take_along_axis(allowed, nearest, 1)) == np.sort(allowed)[:, :count]).all()


def test_optimizing_finds_the_one_column_that_matters():
    random = np.random.default_rng(0)
    labels = np.arange(1500) % 2
    points = random.standard_normal((1500, 12))
    points[:, 3] += 2 * labels
    metric = fit_metric("optimized", points, labels, np.arange(1500) // 150)
    assert np.linalg.norm(metric.components, axis=1).argmax() == 3
    (chosen,) = (checkpoint for checkpoint in metric.history if checkpoint.chosen)
    assert chosen.error < 0.9 * metric.history[0].error


@pytest.mark.parametrize("name", ["normalized", "empirical", "optimized"])
def test_a_column_that_only_rounding_varies_gets_no_weight(name):
    random = np.random.default_rng(0)
    points = random.normal(size=(300, 3)).astype(np.float32)
    points[:, 2] = np.float32(0.3) + np.spacing(np.float32(0.3)) * random.integers(-2, 3, 300)
    assert not fit_metric(name, points, points[:, 0] > 0).components[2].any()
