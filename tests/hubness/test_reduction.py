import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import norm

from aortaknn import InputError, NeighborIndex
from aortaknn.hubness import REDUCTIONS, CosineIndex, ReducedIndex, hubness_statistics

RANDOM = np.random.default_rng(0)
POINTS, QUERIES = RANDOM.normal(size=(150, 60)), RANDOM.normal(size=(5, 60))


def by_definition(method, own, allowed, between, groups):
    """One query's secondary distance to each point that it may list."""
    found = np.full(len(own), np.inf)
    for z in np.flatnonzero(allowed):
        d, others = own[z], groups != groups[z]
        rows = np.sort(own[allowed]), np.sort(between[z, others])
        if method == "local_scaling":
            found[z] = 1 - np.exp(-(d**2) / (rows[0][9] * rows[1][9]))
        elif method == "nicdm":
            found[z] = d / np.sqrt(rows[0][:10].mean() * rows[1][:10].mean())
        elif method == "mutual_proximity":
            found[z] = 1 - norm.sf([(d - row.mean()) / row.std() for row in rows]).prod()
        else:
            found[z] = 1 - np.sum(allowed & others & (own > d) & (between[z] > d)) / (allowed.sum() - 1)
    return found


@pytest.mark.parametrize("method", REDUCTIONS)
@pytest.mark.parametrize(
    ("distance", "container", "groups"),
    [("euclidean", np.asarray, None), ("cosine", sparse.csr_array, np.arange(150) % 4)],
)
def test_lists_follow_the_definitions(method, distance, container, groups):
    index = ReducedIndex(container(POINTS), method, groups, distance=distance)
    between, skipped = cdist(POINTS, POINTS, distance), np.arange(150) if groups is None else groups
    rows = [(between[row], skipped != skipped[row]) for row in range(3)]
    rows += [(own, np.ones(150, bool)) for own in cdist(QUERIES, POINTS, distance)]
    found = [
        np.vstack([a[:3], b]) for a, b in zip(index.query_self(40), index.query(QUERIES, 40), strict=True)
    ]
    for (own, allowed), distances, indices in zip(rows, *found, strict=True):
        expected = by_definition(method, own, allowed, between, skipped)
        np.testing.assert_array_equal(indices, np.lexsort((own, expected))[:40])
        np.testing.assert_allclose(distances, expected[indices])


@pytest.mark.parametrize("method", REDUCTIONS)
def test_hubness_falls(method):
    before = hubness_statistics(NeighborIndex(POINTS).query_self(5)[1])
    after = hubness_statistics(ReducedIndex(POINTS, method).query_self(5)[1])
    assert after.skewness < before.skewness / 2


@pytest.mark.parametrize("method", REDUCTIONS)
def test_identical_points_give_finite_distances(method):
    distances, indices = ReducedIndex(np.ones((12, 2)), method).query([[1, 1], [3, 3]], 3)
    assert np.isfinite(distances).all()
    assert indices.tolist() == [[0, 1, 2]] * 2


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_an_empty_document_is_no_hub_under_cosine(container):
    distances, indices = CosineIndex(container([[0, 0], [1, 0], [0, 3]])).query(container([[1, 3]]), 3)
    assert indices.tolist() == [[2, 1, 0]]
    np.testing.assert_allclose(distances, [[1 - 3 / 10**0.5, 1 - 1 / 10**0.5, 1]])


def test_limits_are_explained():
    with pytest.raises(InputError, match="at most 5000 points"):
        ReducedIndex(np.zeros((5001, 1)), "mutual_proximity_empirical")
    with pytest.raises(InputError, match="kappa must be a whole number from 1 to 4"):
        ReducedIndex(QUERIES, "nicdm")
    with pytest.raises(InputError, match="Lower k"):
        ReducedIndex(QUERIES).query_self(5)
