import numpy as np
import pytest

from aortaknn.detector import Recipe
from aortaknn.detector.adapting import bundled_detector
from aortaknn.detector.features.strip import straighten
from aortaknn.detector.from_readings import (
    MARGIN_MM,
    GradedFilm,
    clear_walls,
    fit_to_readers,
    inserted_examples,
)
from aortaknn.scoring import CELLS, score_film
from aortaknn.simulate import simulate_film

RECIPE = Recipe("learnt", "optimized", "knn", 150, True, [1], "mm")


@pytest.fixture(scope="module")
def films():
    return [simulate_film(number, 0).film for number in (1, 3, 6)]


def test_walls_graded_zero_hold_none_of_the_calcium_and_are_all_that_is_sampled(films):
    for film in films:
        score = score_film(film, film.mask, min_deposit_mm2=0)
        clear = [score.cells[cell] == 0 for cell in CELLS]
        walls = clear_walls(film, clear, score.line)
        assert not (walls & film.mask).any() and walls.any() == any(clear)
    walls = clear_walls(film, [cell == "L2_posterior" for cell in CELLS], score.line)
    along, ahead = film.frame.to_frame(*np.nonzero(walls))
    assert (along.min(), along.max()) == pytest.approx(
        film.frame.level_edges_mm[1:3] + np.array([1, -1]) * MARGIN_MM, abs=0.2
    )
    assert (score.line.ahead_mm(along) - ahead).min() == pytest.approx(MARGIN_MM, abs=0.2)
    assert walls[tuple(inserted_examples(film, walls, 300, 0).pixels.T)].all()


@pytest.mark.slow
def test_the_threshold_follows_the_reader(films):
    bundled = bundled_detector()
    maps = [bundled.detect(film).probability for film in films]

    def totals(threshold):
        return np.array(
            [score_film(film, one >= threshold).aac24 for film, one in zip(films, maps, strict=True)]
        )

    strict = totals(0.8)
    graded = [GradedFilm(film.id, total, straighten(film)) for film, total in zip(films, strict, strict=True)]
    fitted = fit_to_readers([], [], graded, RECIPE, 1.0, 0)
    assert abs((totals(fitted.threshold) - strict).mean()) < (totals(bundled.threshold) - strict).mean() / 2
    assert fit_to_readers([], [], graded[:1], RECIPE, 1.0, 0).threshold == bundled.threshold
