import pytest

from aortaknn.detector import Model, Recipe, save_model
from aortaknn.detector.adapting import prepare
from aortaknn.detector.features import extract_examples
from aortaknn.detector.training import fit_detectors
from aortaknn.settings import resolve
from aortaknn.simulate import simulate_film

DEFAULTS = resolve({})


@pytest.fixture(scope="session")
def recipe():
    return Recipe(**DEFAULTS["detector"], scales=DEFAULTS["scales"], scale_unit="mm")


@pytest.fixture(scope="session")
def training(recipe):
    films = [simulate_film(number, 0).film for number in range(1, 9)]
    sampling = {"scales": recipe.scales, "scale_unit": "mm", "count": 4000, "seed": 0}
    return [prepare(extract_examples(film, film.id, **sampling)) for film in films]


@pytest.fixture(scope="session")
def model(training, recipe):
    return Model(fit_detectors(training, recipe, fallback=True, seed=0), recipe.feature_set)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    save_model(path, model)
    return path


@pytest.fixture(scope="session")
def film():
    """Of a new patient."""
    return simulate_film(11, 0).film
