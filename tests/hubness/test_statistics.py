from collections import Counter
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import skew

from aortaknn import NeighborIndex
from aortaknn.hubness import (
    class_occurrences,
    cooccurrence,
    cooccurrence_matrix,
    find_hubs,
    hubness_statistics,
    k_occurrences,
    point_types,
)


def test_a_star_by_hand():
    lists, labels = [[1]] + [[0]] * 9, ["a", "a"] + ["b"] * 8  # N = 9, 1, 0, ..., 0
    assert class_occurrences(lists, labels)[:2].tolist() == [[1, 8], [1, 0]]
    assert asdict(hubness_statistics(lists, labels)) == pytest.approx(
        {
            "k": 1,
            "skewness": skew([9, 1] + [0] * 8),
            "robin_hood": 0.8,
            "hub_rate": 0.1,
            "hub_occurrence": 0.9,
            "orphan_rate": 0.8,
            "antihub_rate": 0.8,
            "bad_hubness": 0.8,
            "good_hubness": 0.2,
            "bad_hub_rate": 0.1,
        }
    )


def test_a_ring_has_no_hubness():
    found = hubness_statistics((np.arange(8)[:, None] + [1, 2]) % 8)
    assert (found.skewness, found.robin_hood, found.hub_rate, found.antihub_rate) == (0, 0, 0, 0)
    assert np.isnan(found.bad_hubness)


def test_the_two_hub_rules():
    occurrences = [0, 0, 0, 0, 0, 2, 4, 10]  # k = 2, σ = 3.3
    assert np.flatnonzero(find_hubs(occurrences)).tolist() == [7]
    assert np.flatnonzero(find_hubs(occurrences, "twice_k")).tolist() == [6, 7]


def test_point_types_count_the_five_closest_only():
    lists = (np.arange(12)[:, None] + np.arange(1, 8)) % 12
    expected = ["safe", "safe", "borderline", "borderline", "rare", "outlier"]
    assert point_types(lists, np.arange(12) // 6).tolist() == expected * 2


@given(st.integers(0, 999), st.integers(10, 60), st.integers(1, 8))
def test_cooccurrence_equals_counting_pairs(seed, count, k):
    lists = NeighborIndex(np.random.default_rng(seed).normal(size=(count, 20))).query_self(k)[1]
    pairs = Counter(pair for row in np.sort(lists).tolist() for pair in combinations(row, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aortaknn.hubness.pairs._ROWS_AT_ONCE", 16)
        found = cooccurrence(lists, top=5)
    histogram = np.bincount([pairs[pair] for pair in combinations(range(count), 2)])
    assert found.pair_histogram.tolist() == histogram.tolist()
    assert found.pairs_seen == len(pairs)
    assert found.partners.tolist() == [sum(point in pair for pair in pairs) for point in range(count)]
    ranked = sorted(pairs, key=lambda pair: (-pairs[pair], pair))[:5]
    assert found.frequent_pairs.tolist() == [[*pair, pairs[pair]] for pair in ranked]
    hubs = find_hubs(k_occurrences(lists))
    for link, wanted in (("hub_hub", 2), ("hub_other", 1), ("other_other", 0)):
        total = sum(together for pair, together in pairs.items() if hubs[list(pair)].sum() == wanted)
        assert found.linkage[link] * count * k * (k - 1) / 2 == pytest.approx(total)
    np.testing.assert_array_equal(cooccurrence_matrix(lists).sum(axis=1), (k - 1) * k_occurrences(lists))
