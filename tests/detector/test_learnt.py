"""The bundled detector, and its adaptation to a study."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from aortaknn import InputError, load_model
from aortaknn.detector import Model, save_model
from aortaknn.detector.bundled import BUNDLED, FILTERS_FILE, MODEL_FILE
from aortaknn.detector.features import learnt
from aortaknn.detector.features.patches import patches
from aortaknn.detector.training import fit_detectors
from aortaknn.simulate import simulate_film
from aortaknn.training.bundled.references import COHORT_SEED


@pytest.fixture(scope="module")
def adapted(training, recipe):
    return lambda count, **changed: Model(
        fit_detectors(training[:count], replace(recipe, **changed), fallback=False, seed=0), "learnt"
    )


def precision(model, films):
    truth = np.concatenate([film.mask[film.region] for film in films])
    return average_precision_score(
        truth, np.concatenate([model.predict(film).probability[film.region] for film in films])
    )


@pytest.mark.slow
def test_a_studys_films_improve_on_the_bundled_model(adapted):
    films = [simulate_film(number, 0).film for number in (9, 11, 13)]
    bundled, two, eight = (precision(model, films) for model in (load_model(), adapted(2), adapted(8)))
    assert 0.5 < bundled <= two and bundled < eight


@pytest.mark.parametrize("second_pass", [True, False])
def test_a_stored_model_keeps_its_own_filters(adapted, film, tmp_path, monkeypatch, second_pass):
    model = adapted(3, second_pass=second_pass)
    save_model(tmp_path / "model.npz", model)
    monkeypatch.setattr(learnt, "bundled_network", lambda _: b"those of a later version")
    prediction = load_model(tmp_path / "model.npz").predict(film)
    assert np.array_equal(prediction.probability, model.predict(film).probability)
    voters = {voter.film for one in prediction.explanations for voter in one.voters}
    assert voters and all(name.startswith("sim000" if second_pass else "simulated ") for name in voters)


def test_the_bundled_files_are_small_and_their_pictures_are_of_simulated_films():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir() if path.is_file()) <= 10**7
    detector = load_model().detectors["learnt"]
    assert all(name.startswith("simulated ") for name in detector.patch_films)
    first = detector.patch_films == "simulated 1"
    drawn = patches(simulate_film(1, COHORT_SEED, calcified=True).film, detector.patch_pixels[first])
    assert np.abs(drawn - detector.patches[first].astype(int)).mean() < 1


def test_a_model_that_is_stored_without_its_filters_names_them(tmp_path):
    shutil.copy(BUNDLED / MODEL_FILE, tmp_path)
    with pytest.raises(InputError, match=FILTERS_FILE):
        load_model(tmp_path / MODEL_FILE)
