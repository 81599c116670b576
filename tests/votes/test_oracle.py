from pathlib import Path

import numpy as np
import pytest

from aortaknn import NeighborIndex
from aortaknn.votes import VOTES, fit_vote

ORACLE = Path(__file__).parent / "oracle"
CASES = {name: (name, {}, 5e-3 if name == "anhbnn" else 1e-5) for name in VOTES} | {
    "dwhfnn_local_t2": ("dwhfnn", {"threshold": 2, "fallback": "local"}, 2e-4),
    "dwhfnn_localf_t2": ("dwhfnn", {"threshold": 2, "fallback": "local_fuzzy"}, 2e-4),
    "anhbnn_backoff5": ("anhbnn", {"backoff": 5}, 1e-5),
}


def read(dataset, name):
    return np.loadtxt(ORACLE / dataset / f"{name}.csv", delimiter=",", skiprows=1)


def predict(case, train, test, k):
    vote, options, _ = CASES[case]
    index = NeighborIndex(train[:, 1:])
    if "fallback" in options:
        options = {**options, "closest": index.query_self(10)[1]}
    fitted = fit_vote(vote, train[:, 0].astype(int), index.query_self(k)[1], **options)
    return fitted.predict_proba(*index.query(test[:, 1:], k))


@pytest.fixture(scope="module", params=["gauss3", "imbalanced2"])
def dataset(request):
    return request.param, read(request.param, "train"), read(request.param, "test")


@pytest.mark.parametrize("k", [5, 10])
@pytest.mark.parametrize("case", CASES)
def test_probabilities_match_the_reference(dataset, case, k):
    name, train, test = dataset
    expected, found = read(name, f"{case}_k{k}"), predict(case, train, test, k)
    np.testing.assert_allclose(found, expected, rtol=0, atol=CASES[case][2])
    np.testing.assert_array_equal(found.argmax(axis=1), expected.argmax(axis=1))


@pytest.mark.parametrize("case", CASES)
def test_the_order_of_training_rows_does_not_matter(dataset, case):
    _, train, test = dataset
    ordered = predict(case, train, test, 10)
    shuffled = predict(case, np.random.default_rng(0).permutation(train), test, 10)
    np.testing.assert_allclose(shuffled, ordered, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(shuffled.argmax(axis=1), ordered.argmax(axis=1))
