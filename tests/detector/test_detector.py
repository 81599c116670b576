from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from aortaknn.detector import Model
from aortaknn.detector.calibration import area_threshold, platt_scaling
from aortaknn.detector.context import wall_probabilities
from aortaknn.detector.features import extract_examples
from aortaknn.detector.features.strip import straighten
from aortaknn.detector.training import fit_detectors
from aortaknn.io import load_film, read_sheet
from aortaknn.simulate import simulate_film


def auc(model, film, truth=None):
    truth = truth or film
    return roc_auc_score(truth.mask[truth.region], model.predict(film).probability[truth.region])


def mirrored(film):
    return replace(
        film,
        pixels=film.pixels[:, ::-1],
        region=film.region[:, ::-1],
        landmarks=film.landmarks * [-1, 1] + [film.pixels.shape[1] - 1, 0],
        anterior={"left": "right", "right": "left"}[film.anterior],
    )


def brighter(film):
    return replace(film, pixels=1.4 * film.pixels + 200)


def resampled(film, factor=1.5):
    pixels, region = (
        ndimage.zoom(image, factor, order=order) for image, order in ((film.pixels, 3), (film.region, 0))
    )
    ratio = np.subtract(pixels.shape, 1) / np.subtract(film.pixels.shape, 1)
    spacing, landmarks = tuple(film.spacing_mm / ratio), film.landmarks * ratio[::-1]
    return replace(film, pixels=pixels, region=region, spacing_mm=spacing, landmarks=landmarks, mask=None)


@pytest.mark.slow
def test_probabilities_are_at_the_regions_prevalence(model):
    films = [simulate_film(number, 0).film for number in range(9, 14)]
    expected_area = sum(model.predict(film).probability.sum() for film in films)
    assert expected_area / sum(film.mask.sum() for film in films) == pytest.approx(1, abs=0.25)


@pytest.mark.slow
def test_a_film_without_calcium_scores_at_most_one(model):
    films = [simulate_film(number, 0, calcified=False).film for number in range(9, 14)]
    assert max(model.predict(film).as_row()["aac24"] for film in films) <= 1


@pytest.mark.parametrize("change", [mirrored, brighter, resampled])
@pytest.mark.slow
def test_a_copy_scores_within_one(model, film, change):
    original = model.predict(film).as_row()["aac24"]
    assert original > 3 and abs(model.predict(change(film)).as_row()["aac24"] - original) <= 1


@pytest.mark.slow
def test_it_bears_wrong_landmarks_and_a_forward_aorta(model, film):
    jitter = np.random.default_rng(0).normal(0, 2, film.landmarks.shape) / film.spacing_mm[0]
    exact = auc(model, film)
    assert exact > 0.95
    assert auc(model, replace(film, landmarks=film.landmarks + jitter)) > exact - 0.01
    assert auc(model, simulate_film(11, 0, aorta_shift_mm=10).film) > 0.95


@pytest.mark.slow
def test_without_landmarks_it_uses_the_papers_features_and_says_so(model, film):
    bare = replace(film, landmarks=None)
    prediction = model.predict(bare)
    assert prediction.feature_set == "all" and "no landmarks" in prediction.warnings[0]
    assert 0.8 < auc(model, bare) < auc(model, film)


@pytest.mark.parametrize("vote", ["hiknn", "nhbnn", "anhbnn"])
@pytest.mark.slow
def test_a_hubness_aware_vote_is_calibrated_too(training, recipe, film, vote):
    chosen = replace(recipe, vote=vote, neighbors=15)
    model = Model(fit_detectors(training, chosen, fallback=False, seed=0), recipe.feature_set)
    assert auc(model, film) > 0.9
    assert 0.5 < model.predict(film).probability.sum() / film.mask.sum() < 2


def test_every_deposit_is_explained_by_annotated_training_pixels(model, film):
    prediction = model.predict(film)
    assert len(prediction.explanations) == len(prediction.score.deposits) > 0
    masks = {f"sim{number:04d}": simulate_film(number, 0).film.mask for number in range(1, 9)}
    for explanation in prediction.explanations:
        assert explanation.voters and all(masks[one.film][tuple(one.pixel)] for one in explanation.voters)


def test_the_walls_are_traced_across_a_gap_in_the_calcium(film):
    strip = straighten(film)
    walls = (np.abs(strip.ahead_mm - 9) < 1) | (np.abs(strip.ahead_mm - 28) < 1)
    gap = (strip.along_mm > 60) & (strip.along_mm < 90)
    log_odds = np.where(walls & ~gap[:, None], 2, -5).astype(np.float32)
    for wall, place in zip(wall_probabilities(strip, log_odds), (9, 28), strict=True):
        assert wall[gap] @ strip.ahead_mm == pytest.approx(place, abs=1)


def test_calibration_equals_weighted_logistic_regression():
    random = np.random.default_rng(0)
    labels = random.random(5000) < 0.2
    scores, weights = random.normal(40 * labels, 20), np.where(labels, 1.0, 7.0)
    peer = LogisticRegression(C=1e9, tol=1e-9).fit(scores[:, None], labels, sample_weight=weights)
    assert platt_scaling(scores, labels, weights) == pytest.approx(
        (peer.coef_[0, 0], peer.intercept_[0]), rel=0.03
    )


@pytest.mark.parametrize("noise", [0, 1e-15, 1e-7, 1e-3])
def test_scores_that_are_all_alike_keep_their_scale_and_give_the_prevalence(noise):
    labels, scores = np.arange(1000) % 5 == 0, np.random.default_rng(0).normal(-5.7, noise, 1000)
    slope, intercept = platt_scaling(scores, labels, np.ones(1000))
    assert slope == pytest.approx(1, abs=0.1)
    assert -5.7 * slope + intercept == pytest.approx(np.log(1 / 4), abs=0.01)


def test_the_threshold_calls_most_of_the_annotated_area():
    probabilities = np.linspace(0, 1, 1001)
    labels = np.arange(1001) % 5 == 0  # a fifth of the area, and 85% of that is 0.17
    assert area_threshold(probabilities, labels, np.ones(1001)) == pytest.approx(0.83, abs=0.002)


@pytest.mark.parametrize(("feature_set", "films"), [("learnt", 1), ("anatomical", 1), ("anatomical", 8)])
@pytest.mark.slow
def test_one_training_film_is_enough_and_the_anatomical_detector_learns(
    training, recipe, film, feature_set, films
):
    chosen = replace(recipe, feature_set=feature_set)
    assert (
        auc(Model(fit_detectors(training[:films], chosen, fallback=False, seed=0), feature_set), film) > 0.85
    )


@pytest.mark.slow
def test_two_real_films_train_each_others_detector(real_data, recipe):
    recipe = replace(recipe, feature_set="anatomical")
    films = [
        load_film(row) for row in read_sheet(real_data / "lateral/samples.csv") if row.id in ("N14", "N18")
    ]
    truth, found = [], []
    for held_out, other in (films, films[::-1]):
        examples = extract_examples(
            other, other.id, scales=recipe.scales, scale_unit="mm", count=5000, seed=0
        )
        model = Model(fit_detectors([examples], recipe, fallback=False, seed=0), "anatomical")
        truth += held_out.mask[held_out.region].tolist()
        found += model.predict(held_out).probability[held_out.region].tolist()
    assert roc_auc_score(truth, found) >= 0.92
