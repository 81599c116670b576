import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score, confusion_matrix, mean_absolute_error, recall_score

from aortaknn.evaluation.jackknife import MINUS_ONE_TO_ONE, UNBOUNDED, interval
from aortaknn.evaluation.raters import model_comparison, rater_tables
from aortaknn.evaluation.readings import Reading
from aortaknn.scoring import CELLS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def tables(grades, patients=None, status=None):
    """`grades` maps each rater to a total, eight cells or None for each film."""
    ratings = [
        Reading(f"f{film:03}", rater, one)
        if np.ndim(one) == 0
        else Reading(f"f{film:03}", rater, total(one), one)
        for rater, films in grades.items()
        for film, one in enumerate(films)
    ]
    ids = sorted({one.id for one in ratings})
    patients, status = patients or ids, status or ["ok"] * len(ids)
    return rater_tables(
        ratings, dict(zip(ids, patients, strict=True)), dict(zip(ids, status, strict=True)), (2, 6), 0
    )


def total(cells):
    return None if None in cells else sum(cells)


def measures(first, second, **options):
    return tables({"aortaknn": first, "reader": second}, **options).agreement.set_index("measure")


def kappa(first, second, grades):
    return cohen_kappa_score(first, second, labels=range(grades), weights="quadratic")


def test_the_weighted_kappa_of_boyds_xeromammograms():
    """Two radiologists' grades of 85 films (Boyd et al. 1982). Stata's manual gives 0.6714."""
    counts = np.array([[21, 12, 0, 0], [4, 17, 1, 0], [3, 9, 15, 2], [0, 0, 0, 1]])
    grades = np.repeat(np.argwhere(counts >= 0), counts.ravel(), axis=0)
    first, second = ([(grade, *[None] * 7) for grade in one] for one in grades.T.tolist())
    found = measures(first, second)
    assert found.loc["L1_anterior_kappa", ["value", "films"]].tolist() == [
        pytest.approx(0.6714, abs=5e-5),
        85,
    ]


def test_bland_and_altmans_peak_flow_meters():
    """The Lancet, 1986: a mean difference of -2.1 with a standard deviation of 38.8."""
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    found = measures(large, mini)["value"]
    assert found["aac24_bias"] == pytest.approx(-2.1, abs=0.05)
    assert (found["aac24_upper_limit"] - found["aac24_lower_limit"]) / 3.92 == pytest.approx(38.8, abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_every_measure_against_scikit_learn(seed):
    random = np.random.default_rng(seed)
    first = random.integers(0, 4, (24, 8)) * (random.random((24, 8)) < np.linspace(0, 1, 24)[:, None] ** 2)
    second = (first + random.choice([-1, 0, 0, 0, 0, 1], (24, 8))).clip(0, 3)
    first[0], second[0], first[-1], second[-1] = 0, 0, 3, 3
    found = tables({"aortaknn": first.tolist(), "reader": second.tolist()})
    value = found.agreement.set_index("measure")["value"]
    ours, theirs = first.sum(axis=1), second.sum(axis=1)
    categories = np.digitize(ours, (2, 6)), np.digitize(theirs, (2, 6))
    expected = {
        "aac24_mean_absolute_error": mean_absolute_error(theirs, ours),
        "category_kappa": kappa(*categories, 3),
        "cell_kappa": kappa(first.ravel(), second.ravel(), 4),
        **{f"{cell}_kappa": kappa(first[:, place], second[:, place], 4) for place, cell in enumerate(CELLS)},
        **{f"sensitivity_at_{cut}": recall_score(theirs >= cut, ours >= cut) for cut in (2, 6)},
        **{f"specificity_at_{cut}": recall_score(theirs < cut, ours < cut) for cut in (2, 6)},
    }
    assert value[list(expected)].to_dict() == pytest.approx(expected)
    assert (
        found.categories["films"].tolist() == confusion_matrix(*categories, labels=range(3)).ravel().tolist()
    )


def test_a_missing_grade_is_left_out_and_never_zero():
    ours = [(3,) * 8, (0,) * 8, (1, 2, 0, 0, 0, 0, 3, 1), (2,) * 8, (1,) * 8]
    theirs = [(None, *(3,) * 7), (0,) * 8, (1, 1, 0, 0, 0, 0, 3, 2), None, 9]
    found = measures(ours, theirs)
    assert found.loc["aac24_bias", ["value", "films"]].tolist() == [pytest.approx(-1 / 3), 3]
    assert found.loc["cell_kappa", "value"] == pytest.approx(
        kappa(np.ravel(ours[:3])[1:], np.ravel(theirs[:3])[1:].astype(int), 4)
    )
    assert found.loc[["cell_kappa", "L1_anterior_kappa"], "films"].tolist() == [3, 2]


def test_each_pair_is_compared_on_its_own_films_and_again_on_those_that_are_ok():
    found = tables(
        {"B": [1, 5, 9, None], "aortaknn": [0, 5, 20, 7], "A": [0, 4, 8, 7], "masks": [0, 0, 0, 0]},
        status=["ok", "ok", "check", "ok"],
    )
    bias = found.agreement.set_index(["measure", "rater", "against"])[["value", "films"]].sort_index()
    assert {pair: tuple(row) for pair, row in bias.loc["aac24_bias"].iterrows()} == {
        ("aortaknn", "A"): (13 / 4, 4),
        ("aortaknn", "B"): (10 / 3, 3),
        ("aortaknn", "masks"): (8, 4),
        ("A", "B"): (-1, 3),
        ("A", "masks"): (19 / 4, 4),
        ("B", "masks"): (5, 3),
    }
    assert bias.loc["aac24_bias_ok", "aortaknn", "A"].tolist() == [1 / 3, 3]
    worst_first = found.scores.drop_duplicates("id")
    assert worst_first[["id", "disagreement"]].to_numpy().tolist()[:2] == [["f002", 11.5], ["f000", -0.5]]


def test_intervals_leave_out_whole_patients():
    random = np.random.default_rng(1)
    theirs = random.integers(0, 10, 24)
    ours, patients = (theirs + random.integers(-3, 4, 24)).clip(0), np.arange(24) // 2
    found = measures(ours.tolist(), theirs.tolist(), patients=list(map(str, patients)))
    called, was = np.digitize(ours, (2, 6)), np.digitize(theirs, (2, 6))
    turns = [kappa(called[patients != left_out], was[patients != left_out], 3) for left_out in range(-1, 12)]
    assert found.loc["category_kappa", ["low", "high"]].tolist() == pytest.approx(
        interval(np.array(turns), MINUS_ONE_TO_ONE)
    )
    alone = measures([9] * 7 + [0] * 3, [9] * 10).loc["sensitivity_at_6", ["low", "high"]]
    assert alone.tolist() == pytest.approx(binomtest(7, 10).proportion_ci(method="wilson"))


def test_two_models_are_compared_in_pairs_against_the_readers_mean():
    random = np.random.default_rng(2)
    first, second, trained, bundled = random.integers(0, 24, (4, 12))
    grades = {"A": first, "B": second, "aortaknn": trained, "bundled": bundled}
    found = model_comparison(tables({rater: one.tolist() for rater, one in grades.items()}).scores, 0)
    row = found.set_index("measure").loc["aac24_mean_absolute_error"]
    errors = np.abs(np.array([trained, bundled]) - (first + second) / 2)
    leads = errors[0] - errors[1]
    turns = [leads.mean(), *(np.delete(leads, film).mean() for film in range(12))]
    assert row[["trained", "bundled", "low", "high"]].tolist() == pytest.approx(
        [*errors.mean(axis=1), *interval(np.array(turns), UNBOUNDED)]
    )
