from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from aortaknn import analyse, load_model
from aortaknn.detector import save_model
from aortaknn.detector.doubts import category_in_doubt, score_interval
from aortaknn.detector.doubts.interval import reaches
from aortaknn.detector.model_file import model_digest
from aortaknn.io import Radiograph
from aortaknn.scoring import score_film
from aortaknn.scoring.conformal import conformal_scale, scaled
from aortaknn.simulate import simulate_film
from aortaknn.training.bundled.interval import covering_weights, quantile_weights
from aortaknn.training.keeping import with_own_interval


@pytest.fixture(scope="module")
def film():
    return simulate_film(1, 0).film


@pytest.fixture(scope="module")
def interval_of(model, film):
    """For a map with two walls over L3-L4, at some multiple of the threshold."""
    prediction = model.predict(film)
    along, ahead = film.frame.to_frame(*np.indices(film.pixels.shape))
    top, _, foot = film.frame.level_edges_mm[2:]
    walls = (along > top + 1) & (along < foot - 1) & (abs(abs(ahead - 14) - 9) < 1.5)

    def of(times):
        probability = walls * np.float32(min(times * prediction.threshold, 1))
        score = score_film(film, probability >= prediction.threshold)
        return score.aac24, *score_interval(film, replace(prediction, probability=probability, score=score))

    return of


def test_a_score_of_zero_reaches_higher_where_calcium_could_hide(interval_of):
    plain, murky = interval_of(0), interval_of(0.9)
    assert plain[:2] == murky[:2] == (0, 0)
    assert 1 <= plain[2] < murky[2]


def test_weakly_called_calcium_reaches_lower_than_plain_calcium(interval_of):
    plain, weak = interval_of(100), interval_of(1.1)
    assert plain[0] == weak[0] == 12
    assert weak[1] < plain[1] < 12 < plain[2]


@pytest.mark.parametrize(
    ("score", "low", "high", "doubt"),
    [(0, 0, 3, False), (0, 0, 4, True), (4, 1, 6, False), (9, 5, 11, True), (9, 6, 14, False)],
)
def test_the_category_is_in_doubt_only_with_more_than_a_touch(score, low, high, doubt):
    assert category_in_doubt(score, low, high, (2, 6)) == doubt
    assert not category_in_doubt(None, None, None, (2, 6))


def test_fitted_weights_hold_nine_new_errors_in_ten():
    rng = np.random.default_rng(0)
    signs = np.column_stack([np.ones(6000), rng.uniform(0, 3, (6000, 4))])
    errors = np.rint(rng.normal(-1, 1 + signs[:, 2]))
    below, above = reaches(signs[3000:].T, covering_weights(signs[:3000], errors[:3000], 0.9))
    assert np.mean((errors[3000:] <= below) & (-errors[3000:] <= above)) == pytest.approx(0.9, abs=0.02)


def test_quantile_regression_finds_the_95th_centile_of_normal_errors():
    rng = np.random.default_rng(0)
    signs = np.column_stack([np.ones(20_000), rng.uniform(0, 3, (20_000, 4))])
    weights = quantile_weights(signs, rng.normal(0, 2 + signs[:, 2]), tail=0.05)
    np.testing.assert_allclose(weights, 1.645 * np.array([2, 0, 1, 0, 0]), atol=0.3)


@pytest.mark.parametrize("error_sd", [0.7, 2, 5])
def test_conformal_intervals_hold_nine_new_patients_in_ten(error_sd):
    rng, held = np.random.default_rng(1), []
    for _ in range(150):
        scores = rng.integers(0, 25, 40)
        lows, highs = (
            (scores - rng.integers(2, 6, 40)).clip(0),
            (scores + rng.integers(2, 6, 40)).clip(max=24),
        )
        truths = np.rint(scores + rng.normal(0, error_sd, 40)).clip(0, 24)
        scale = conformal_scale(scores[:20], lows[:20], highs[:20], truths[:20])
        for score, low, high, truth in zip(scores[20:], lows[20:], highs[20:], truths[20:], strict=True):
            low, high = scaled(score, (low, high), scale)
            assert low < high
            held.append(low <= truth <= high)
    assert 0.89 <= np.mean(held) <= (0.98 if error_sd < 1 else 0.95)  # whole numbers cannot be cut finer


def held_out(patients, error):
    """Two films for each patient, each scored 10 with an interval of 8 to 12."""
    ids = [f"{patient}_{visit}" for patient in range(patients) for visit in (1, 2)]
    scores = pd.DataFrame({"id": ids, "aac24": 10, "aac24_low": 8, "aac24_high": 12})
    return scores, pd.DataFrame({"id": ids, "patient": [id[:-2] for id in ids], "disagreement": error})


def test_a_model_keeps_the_scale_of_enough_held_out_patients(model, film, tmp_path):
    assert with_own_interval(model, *held_out(19, error=6)) is model
    save_model(tmp_path / "model.npz", with_own_interval(model, *held_out(20, error=6)))
    own = load_model(tmp_path / "model.npz")
    assert own.interval_patients == 20 and scaled(10, (8, 12), own.interval_scale) == (4, 16)
    assert model_digest(own) != model_digest(model)
    image = Radiograph(film.pixels, film.spacing_mm)
    usual, wider = (analyse(image, model=one, corners=film.landmarks) for one in (model, own))
    assert usual.aac24 == wider.aac24
    assert wider.aac24_low < usual.aac24_low and usual.aac24_high < wider.aac24_high
