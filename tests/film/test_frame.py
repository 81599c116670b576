import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aortaknn.film import SpineFrame
from aortaknn.simulate import simulate_film


def corners(bend=0.0):
    """In mm: vertebrae 30 high and 35 deep, every 40, with the belly on the left."""
    ends = [[(depth, 40 * level + end) for depth in (0, 35) for end in (25, 55)] for level in range(4)]
    x, y = np.moveaxis(np.array(ends, dtype=float), -1, 0)
    return np.stack([100 + x + bend * (y - 100) ** 2, y], axis=-1)


def test_a_straight_spine_gives_plain_millimetres():
    frame = SpineFrame(corners() / [0.25, 0.5], (0.5, 0.25))
    assert frame.level_edges_mm == pytest.approx([0, 40, 80, 120, 160])
    assert frame.to_frame(100, 360) == pytest.approx((30, 10))
    rows, columns = np.nonzero(frame.region((500, 600), 3.1, 34.1))
    assert (columns.min(), columns.max()) == (264, 412)
    assert (rows.min(), rows.max()) == pytest.approx((40, 360), abs=1)


@given(st.floats(0, 360), st.booleans(), st.floats(-0.002, 0.002), st.floats(-20, 180), st.floats(-20, 60))
def test_the_frame_turns_and_mirrors_with_the_landmarks(degrees, mirrored, bend, along, ahead):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin], [sin, cos]]) * [-1 if mirrored else 1, 1]
    row, column = SpineFrame(corners(bend), (1, 1)).to_image(along, ahead)
    x, y = np.array([column, row]) @ turn
    assert SpineFrame(corners(bend) @ turn, (1, 1)).to_frame(y, x) == pytest.approx((along, ahead), abs=0.01)


def test_the_front_edge_follows_a_slipped_vertebra():
    slipped = corners()
    slipped[2, :, 0] -= 8
    frame = SpineFrame(slipped, (1, 1))
    for row, column in [(80, 100), (120, 92), (160, 100)]:  # the middles of L2's, L3's and L4's front walls
        along, ahead = frame.to_frame(row, column)
        assert frame.front_edge_mm(along) == pytest.approx(ahead, abs=0.3)
    assert frame.to_frame(120, 92)[1] > 3


@pytest.mark.parametrize("spacing", [0.05, 0.11, 0.4])
def test_the_region_is_the_pixels_whose_own_places_lie_in_the_band(spacing):
    film = simulate_film(2, 0).film
    zoom = film.spacing_mm[0] / spacing
    frame, shape = (
        SpineFrame(film.landmarks * zoom, (spacing, spacing)),
        np.multiply(film.pixels.shape, zoom).astype(int),
    )
    rows, columns = np.random.default_rng(0).integers(shape, size=(50_000, 2)).T
    along, ahead = frame.to_frame(rows, columns)
    inside = (along >= 0) & (along <= frame.level_edges_mm[-1]) & (ahead >= -3) & (ahead <= 45)
    assert np.array_equal(frame.region(tuple(shape), 3, 45)[rows, columns], inside)
