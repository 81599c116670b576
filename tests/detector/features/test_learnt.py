from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from aortaknn.detector.bundled import FILTERS_FILE, bundled_network
from aortaknn.detector.features import learnt
from aortaknn.detector.features.strip import interpolate, straighten
from aortaknn.simulate import simulate_film


@pytest.fixture(scope="module")
def film():
    return simulate_film(1, 0).film


@pytest.fixture(scope="module")
def network():
    try:
        return bundled_network(FILTERS_FILE)
    except FileNotFoundError:
        pytest.skip("the filters have not been trained")


def test_the_input_does_not_depend_on_the_exposure(film):
    brighter = replace(film, pixels=0.1 * film.pixels + 300)
    planes, other = (learnt.input_planes(straighten(each)) for each in (film, brighter))
    np.testing.assert_allclose(planes, other, atol=0.01)


def test_the_filters_find_simulated_calcium_whatever_the_region(film, network):
    wider = replace(film, region=film.frame.region(film.pixels.shape, 3, 45))
    places = film.frame.to_frame(*np.nonzero(film.region))
    narrow, wide = (
        interpolate(learnt.network_log_odds(strip, network), strip.cells(*places))
        for strip in map(straighten, (film, wider))
    )
    assert roc_auc_score(film.mask[film.region], narrow) > 0.9
    assert np.corrcoef(narrow, wide)[0, 1] > 0.98


def test_a_blank_film_has_no_calcium(film, network):
    strip = straighten(replace(film, pixels=np.zeros_like(film.pixels)))
    assert np.isfinite(learnt.feature_planes(strip, network)).all()
    assert learnt.network_log_odds(strip, network).max() < 0
