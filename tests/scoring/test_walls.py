import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aortaknn.scoring import score_film, score_grid
from aortaknn.scoring.walls import fit_wall_line
from aortaknn.simulate import simulate_film
from aortaknn.simulate.aorta import VISIBLE_PATH_MM, grow_aorta

ALONG, AHEAD, EDGES = np.arange(0.25, 144, 0.5), np.arange(-3, 48, 0.5), 36.0 * np.arange(5)


def streak(ahead, start=0, stop=144, slant=0.0):
    centre = ahead + slant * (ALONG / 72 - 1)
    return (np.abs(AHEAD - centre[:, None]) <= 1) & ((start < ALONG) & (stop > ALONG))[:, None]


def grades(calcium):
    return score_grid(calcium, ALONG, AHEAD, EDGES).tolist()


@pytest.mark.parametrize(
    ("length", "grade"), [(0, 0), (1, 1), (12, 1), (12.5, 2), (24, 2), (24.5, 3), (36, 3)]
)
def test_thirds_of_a_level(length, grade):
    assert grades(streak(5, 36, 36 + length)) == [[0, 0], [0, grade], [0, 0], [0, 0]]


@pytest.mark.parametrize(("ahead", "cells"), [(3, [0, 3]), (11, [0, 3]), (19, [3, 0]), (32, [3, 0])])
@pytest.mark.parametrize("slant", [0, -3, 3])
def test_one_calcified_wall_is_not_split(ahead, cells, slant):
    assert grades(streak(ahead, slant=slant)) == [cells] * 4


def test_a_slant_that_no_upright_line_could_follow():
    calcium = streak(12, slant=11) | streak(30, slant=11)
    assert grades(calcium) == [[3, 3]] * 4


def test_false_alarms_do_not_move_the_line():
    walls = streak(15, 72, 144) | streak(33, 108, 128)
    alarms = streak(0, 5, 9) | streak(2, 40, 44) | streak(45, 50, 54)
    assert grades(walls | alarms) == [[0, 1], [1, 1], [0, 3], [2, 3]]


def test_one_speck_hardly_moves_the_line():
    rng, moves = np.random.default_rng(0), []
    for _ in range(60):
        flecks = rng.uniform((0, 2), (144, 26), (5, 2))
        along, ahead = (np.repeat(places, [40, 40, 40, 40, 12]) for places in flecks.T)  # 10 mm², and 3 mm²
        lines = [fit_wall_line(along[:count], ahead[:count], 0.25, 144) for count in (160, 172)]
        moves.append(np.abs(np.subtract(*(line.ahead_mm(along[:160]) for line in lines))).max())
    assert np.mean(moves) < 0.5 and max(moves) < 3  # a third of the way from the axis to a wall


@given(
    st.floats(1, 16), st.floats(16, 22), st.floats(-5, 5), st.lists(st.integers(0, 3), min_size=8, max_size=8)
)
def test_any_plausible_tube_gives_back_its_grades(gap, width, slant, drawn):
    expected = np.reshape(drawn, (4, 2))
    expected[3] = np.maximum(expected[3], 2)  # both walls show somewhere, or which is which cannot be known
    calcium = np.zeros((len(ALONG), len(AHEAD)), dtype=bool)
    for (level, wall), grade in np.ndenumerate(expected):
        top = EDGES[level] + 1
        calcium |= streak(gap + abs(slant) + width * (1 - wall), top, top + 10 * grade, slant)
    assert grades(calcium) == expected.tolist()


@pytest.mark.parametrize("shift_mm", [0, 10])
def test_simulated_aortas_score_as_with_their_true_axis(draw, shift_mm):
    frame, rng = draw([]).frame, np.random.default_rng(shift_mm)
    along, edges = np.arange(0.25, 160, 0.5), frame.level_edges_mm
    errors = []
    for burden in np.linspace(0.02, 0.4, 15):
        aorta = grow_aorta(frame, burden, shift_mm, rng)
        calcium = aorta.path_at(*np.meshgrid(along, AHEAD, indexing="ij")) >= VISIBLE_PATH_MM
        axis, radius = (
            np.interp(along, aorta.along_mm, mm)[:, None] for mm in (aorta.axis_mm, aorta.radius_mm)
        )
        for shown in (calcium & (np.abs(AHEAD - axis) > 0.6 * radius), calcium):
            rows = [
                (shown & wall).any(axis=1).reshape(4, 80).sum(axis=1)
                for wall in (axis < AHEAD, axis >= AHEAD)
            ]
            expected = np.ceil(3 * np.array(rows) / 80).sum()
            errors.append(score_grid(shown, along, AHEAD, edges, min_deposit_mm2=0).sum() - expected)
    edge_on, with_face_on = np.abs(errors).reshape(-1, 2).T
    assert not edge_on.any()
    assert with_face_on.mean() < 0.5  # a deposit that is seen face-on can straddle the axis


def test_a_whole_simulated_film_with_a_forward_aorta():
    simulated = simulate_film(6, seed=0, aorta_shift_mm=10)
    score, aorta = score_film(simulated.film, simulated.film.mask), simulated.aorta
    assert list(score.cells.values()) == simulated.cells.ravel().tolist()
    assert np.abs(score.line.ahead_mm(aorta.along_mm) - aorta.axis_mm).max() < 4
