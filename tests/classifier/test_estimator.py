import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from aortaknn import AdaptiveKNNClassifier, InputError, MetricTransformer, NeighborIndex
from aortaknn.hubness import REDUCTIONS, ReducedIndex
from aortaknn.votes import VOTES, fit_vote

RANDOM = np.random.default_rng(0)
X, QUERIES = (RANDOM.normal(size=(rows, 12)) * (RANDOM.random((rows, 12)) < 0.7) for rows in (90, 20))
Y = (X[:, 0] + RANDOM.normal(size=90) > 0).astype(int)


@pytest.mark.parametrize("vote", VOTES)
def test_scikit_learn_checks_pass(vote):
    check_estimator(AdaptiveKNNClassifier(vote=vote), on_skip=None)


@pytest.mark.parametrize("metric", ["normalized", "empirical"])
def test_scikit_learn_checks_pass_for_the_transformer(metric):
    check_estimator(MetricTransformer(metric), on_skip=None)


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("euclidean", {}),
        ("cosine", {"metric": "cosine"}),
        ("normalized", {"metric": "seuclidean", "metric_params": {"V": X.var(axis=0)}}),
        (
            "empirical",
            {"metric": "mahalanobis", "metric_params": {"VI": np.linalg.inv(np.cov(X.T, bias=True))}},
        ),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_plain_knn_equals_scikit_learn(metric, peer, container):
    ours = AdaptiveKNNClassifier(metric=metric).fit(container(X), Y)
    theirs = KNeighborsClassifier(algorithm="brute", **peer).fit(X, Y)
    np.testing.assert_allclose(ours.kneighbors(container(QUERIES))[0], theirs.kneighbors(QUERIES)[0])
    np.testing.assert_array_equal(ours.predict_proba(container(QUERIES)), theirs.predict_proba(QUERIES))


@pytest.mark.parametrize("metric", ["euclidean", "normalized"])
def test_diagonal_metrics_keep_wide_sparse_data_sparse(metric):
    wide = sparse.random_array((40, 200_000), density=1e-4, format="csr", rng=0)
    mapped = MetricTransformer(metric).fit_transform(wide)
    assert sparse.issparse(mapped)
    assert mapped.nnz == wide.nnz


def test_a_grid_search_over_a_pipeline_with_text_labels_and_a_frame():
    points, codes = load_wine(return_X_y=True, as_frame=True)
    names = pd.Series(np.array(["007", "7", "NA"])[codes])
    grid = {"adaptiveknnclassifier__vote": ["knn", "anhbnn"], "adaptiveknnclassifier__backoff": [0, 5]}
    search = GridSearchCV(make_pipeline(StandardScaler(), AdaptiveKNNClassifier()), grid, cv=3)
    with config_context(transform_output="pandas"):
        predicted = search.fit(points, names).predict(points)
    assert search.cv_results_["mean_test_score"].min() > 0.9
    assert set(predicted) == {"007", "7", "NA"}


def test_the_optimized_metric_learns_many_classes_without_groups():
    points, labels = load_wine(return_X_y=True)
    learnt, raw = (
        cross_val_score(AdaptiveKNNClassifier(metric=metric), points, labels, cv=2).mean()
        for metric in ("optimized", "euclidean")
    )
    assert learnt > raw + 0.15


def test_training_points_list_other_groups_only():
    groups = np.array(list("abc") * 30)
    fitted = AdaptiveKNNClassifier(vote="nhbnn").fit(X, Y, groups=groups)
    lists = fitted.kneighbors()[1]
    assert (groups[lists] != groups[:, None]).all()
    expected = fit_vote("nhbnn", Y, lists).log_odds(*NeighborIndex(X).query(QUERIES, 5))
    np.testing.assert_allclose(fitted.log_odds(QUERIES), expected)


@pytest.mark.parametrize(
    ("vote", "settings", "options"),
    [
        ("anhbnn", {"backoff": 5}, {"backoff": 5}),
        (
            "hfnn",
            {"vote_options": {"threshold": 3, "fallback": "local"}},
            {"threshold": 3, "fallback": "local", "closest": NeighborIndex(X).query_self(10)[1]},
        ),
    ],
)
def test_options_reach_the_vote(vote, settings, options):
    index = NeighborIndex(X)
    expected = fit_vote(vote, Y, index.query_self(5)[1], **options).predict_proba(*index.query(QUERIES, 5))
    found = AdaptiveKNNClassifier(vote=vote, **settings).fit(X, Y).predict_proba(QUERIES)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("method", REDUCTIONS)
def test_a_reduction_serves_the_search(method):
    fitted = AdaptiveKNNClassifier(metric="cosine", reduction=method, reduction_neighbors=4).fit(X, Y)
    expected = ReducedIndex(X, method, distance="cosine", kappa=4).query(QUERIES, 5)[1]
    np.testing.assert_allclose(fitted.predict_proba(QUERIES)[:, 1], Y[expected].mean(axis=1))


@pytest.mark.parametrize(
    ("settings", "points", "labels", "message"),
    [
        ({"n_neighbors": 90}, X, Y, "less than the 90 training points"),
        ({"n_neighbors": 2.5}, X, Y, "whole number"),
        ({}, X, np.ones(90), "only one class"),
        ({"vote": "anhbn"}, X, Y, "Did you mean 'anhbnn'"),
        ({"metric": "cosin"}, X, Y, "Did you mean 'cosine'"),
        ({"distance": "manhattan"}, X, Y, "Unknown distance"),
        ({"reduction": "mp"}, X, Y, "Unknown hubness reduction"),
        ({"metric": "theoretical"}, X, Y, "30 or 52"),
        ({"vote_options": {"threshold": 1}}, X, Y, "no option 'threshold'"),
        ({"metric": "empirical"}, sparse.csr_array((90, 10**6)), Y, "too large"),
    ],
)
def test_bad_input_is_explained(settings, points, labels, message):
    with pytest.raises(InputError, match=message):
        AdaptiveKNNClassifier(**settings).fit(points, labels)


def test_nan_is_refused():
    with pytest.raises(ValueError, match="contains NaN"):
        AdaptiveKNNClassifier().fit(np.where(X > 2, np.nan, X), Y)
