import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from aortaknn.evaluation.bootstrap import patient_draws
from aortaknn.evaluation.roc import curve, map_histogram, ranking, score_histogram


def films(seed, count, decimals=1):
    random = np.random.default_rng(seed)
    labels = (np.arange(count * 200) % 5 == 0).reshape(count, 200)
    scores = random.normal(labels * random.uniform(0, 2, (count, 1))).round(decimals)
    weights = random.uniform(0.1, 30, labels.shape)
    return (
        scores,
        labels,
        weights,
        [score_histogram(*film) for film in zip(scores, labels, weights, strict=True)],
    )


@given(st.integers(0, 999), st.integers(1, 5), st.integers(0, 1))
def test_auc_and_average_precision_equal_scikit_learns(seed, count, decimals):
    scores, labels, weights, histograms = films(seed, count, decimals)
    found = ranking(histograms)
    for ours, theirs in ((found.auc, roc_auc_score), (found.average_precision, average_precision_score)):
        assert ours[0] == pytest.approx(theirs(labels.ravel(), scores.ravel(), sample_weight=weights.ravel()))


def test_binning_a_maps_probabilities_costs_under_a_thousandth():
    random = np.random.default_rng(0)
    calcium = random.random(50_000) < 0.03
    probability = 1 / (1 + np.exp(5 - random.normal(3 * calcium, 1.5)))
    found = ranking([map_histogram(probability, calcium)])
    assert found.auc[0] == pytest.approx(roc_auc_score(calcium, probability), abs=1e-4)
    assert found.average_precision[0] == pytest.approx(
        average_precision_score(calcium, probability), abs=1e-3
    )


def test_a_resampling_repeats_whole_patients():
    scores, labels, weights, histograms = films(0, 5)
    patients = ["a", "b", "a", "c", "d"]
    draws, found = patient_draws(patients, 0), ranking(histograms, patients, 0)
    assert (draws[:, 0] == draws[:, 2]).all() and (draws[:, [0, 1, 3, 4]].sum(axis=1) == 4).all()
    for counts, auc in zip(draws[:5], found.auc[1:], strict=False):
        repeated = [np.repeat(values, counts, axis=0).ravel() for values in (labels, scores, weights)]
        assert auc == pytest.approx(roc_auc_score(*repeated[:2], sample_weight=repeated[2]))


def test_two_patients_give_no_interval():
    assert np.isnan(ranking(films(0, 2)[3], ["a", "b"]).columns()["auc_low"])


def test_the_drawn_curve_encloses_the_auc():
    histograms = films(0, 3)[3]
    drawn = curve(histograms)
    area = np.trapezoid(drawn["true_positive_rate"], drawn["false_positive_rate"])
    assert area == pytest.approx(ranking(histograms).auc[0], abs=1e-4)
