import numpy as np
import pytest
from scipy import stats

from aortaknn.evaluation.means import mean_with_interval
from aortaknn.scoring.change import Estimate, difference, levels_seem_shifted, readers_estimate


def test_each_end_joins_the_two_margins_that_lead_to_it():
    earlier, later = Estimate(5, 0, 9), Estimate(12, 9, 24)
    assert difference(earlier, later) == (7, 7 - 5, 7 + 13)  # 3-4-5 and 5-12-13
    assert difference(later, earlier) == (-7, -20, -2)


@pytest.mark.parametrize("margins", [(1, 1), (2, 2), (2, 3), (3, 3), (1, 4), (4, 4)])
def test_two_intervals_of_ninety_percent_give_one_of_about_ninety(margins):
    """Errors are normal and rounded, with the spread at which each score's own interval holds 90%."""
    spreads = (np.array(margins) + 0.5) / stats.norm.ppf(0.95)
    scores = 12 + np.rint(np.random.default_rng(0).normal(0, spreads, (4000, 2))).astype(int)
    beyond = [
        difference(*(Estimate(one, one - by, one + by) for one, by in zip(pair, margins, strict=True)))
        for pair in scores.tolist()
    ]
    assert 0.03 < np.mean([one.excludes_zero for one in beyond]) < 0.12


def test_two_readers_scores_are_beyond_error_from_four_apart():
    beyond = [
        difference(readers_estimate(8), readers_estimate(later)).excludes_zero for later in range(3, 14)
    ]
    assert beyond == [abs(later - 8) >= 4 for later in range(3, 14)]


@pytest.mark.parametrize("seed", range(20))
def test_shifted_levels_are_seen_in_any_posture_side_and_scale(seed):
    random = np.random.default_rng(seed)
    bodies = np.array([-14j, 14j, 36 - 14j, 36 + 14j]) + random.normal(0, 2, (6, 4, 2)) @ [1, 1j]

    def film(top):
        bent = (
            bodies[top : top + 4] * np.exp(1j * random.normal(0, 0.2, (4, 1))) + 38j * np.arange(4)[:, None]
        )
        corners = np.stack([bent.real * random.choice([-1, 1]), bent.imag], axis=-1)
        return (corners + random.normal(0, 0.5, corners.shape)) * random.uniform(0.8, 1.3)

    assert [levels_seem_shifted(film(1), film(top)) for top in range(3)] == [True, False, True]
    assert not levels_seem_shifted(same := film(1), same)


def test_the_mean_has_students_interval():
    values = [0, 1, 1, 4, -2, 7]
    assert mean_with_interval(values) == pytest.approx(
        (11 / 6, *stats.ttest_1samp(values, 0).confidence_interval())
    )
    assert mean_with_interval([1, 3]) == mean_with_interval([2, 2, 2]) == (2, None, None)
