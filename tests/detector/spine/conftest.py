import pytest

from aortaknn.simulate import simulate_film


@pytest.fixture(scope="session")
def film():
    return simulate_film(1, 0).film
