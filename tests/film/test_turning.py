import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aortaknn.film import Film, anterior_side
from aortaknn.film.turning import spine_turns, turned_image, turned_points

BODY = np.array([(20, 0), (20, 25), (55, 0), (55, 25)], dtype=float)  # the belly is on the left
SPINE = BODY + np.array([(0, 10), (-3, 45), (-3, 80), (0, 115)])[:, None]


def test_a_turn_is_clockwise():
    assert turned_image(np.array([[1, 2], [3, 4]]), 1).tolist() == [[3, 1], [4, 2]]


@given(st.integers(1, 6), st.integers(1, 6), st.integers(-5, 5))
def test_points_go_where_their_pixels_do(height, width, turns):
    image = np.arange(height * width).reshape(height, width)
    points = turned_points(np.stack(np.indices(image.shape)[::-1], axis=-1), turns, image.shape)
    assert np.array_equal(turned_image(image, turns)[points[..., 1], points[..., 0]], image)


@pytest.mark.parametrize(("turns", "side"), [(0, "left"), (1, "left"), (2, "right"), (3, "left")])
def test_a_stored_film_is_set_upright_with_all_its_parts(turns, side):
    pixels = np.random.default_rng(0).random((160, 70), dtype=np.float32)
    landmarks = turned_points(SPINE, -turns, pixels.shape)
    assert (spine_turns(landmarks), anterior_side(landmarks)) == (turns, side)
    stored, spacing = np.rot90(pixels, turns), (1.0, 0.8) if turns % 2 else (0.8, 1.0)
    parts = {"mask": stored > 0.9, "hidden": stored < 0.1, "landmarks": landmarks, "anterior": side}
    film = Film("a", stored, spacing, stored > 0.5, turns=turns, **parts).upright()
    assert (film.spacing_mm, film.anterior, film.turns) == ((0.8, 1.0), "left", 0)
    assert np.array_equal(film.landmarks, SPINE) and np.array_equal(film.pixels, pixels)
    assert np.array_equal([film.region, film.mask, film.hidden], [pixels > 0.5, pixels > 0.9, pixels < 0.1])
