"""How often the 95% intervals hold the truth. Run this file for the full table, from 2,000 cohorts a size."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from aortaknn.evaluation import jackknife
from aortaknn.evaluation.agreement import agreement_tables, quadratic_kappa
from aortaknn.evaluation.detection_tables import detection_tables
from aortaknn.evaluation.measures import Jackknife
from aortaknn.evaluation.roc import ranking
from aortaknn.scoring.grades import category

SIZES = (10, 14, 30)
EDGES = np.linspace(-5, 9, 29)


def ranked(count, random):
    """Calcium's area varies fifty-fold between patients, and their own AUC from 0.72 to 0.99."""
    area = random.lognormal(0, 0.3, (count, 1))
    calcium = 0.01 * area * random.lognormal(0, 1, (count, 1))
    shift, contrast = random.normal(0, 0.3, (count, 1)), random.gamma(9, 2 / 9, (count, 1))
    background = area * np.diff(ndtr(EDGES - shift))

    def method(contrast):
        scores = calcium * np.diff(ndtr((EDGES - shift - contrast) / 1.2))
        return ranking(np.stack(np.broadcast_arrays(EDGES[1:], background, scores), axis=2), names(count))

    better, worse = method(contrast), method(contrast * random.normal(0.8, 0.12, (count, 1)))
    row = better.columns() | better.minus(worse).columns("_difference")
    measures = [name for name in row if not name.endswith(("_low", "_high"))]
    return {name: (row[name], row[f"{name}_low"], row[f"{name}_high"]) for name in measures}


def scored(count, random):
    """Most scores are low. Errors are skewed, and grow with the score."""
    truth = random.negative_binomial(1.2, 1 / 6, count).clip(0, 24)
    found = np.rint(0.9 * truth + (random.gamma(4, 0.5, count) - 1.7) * (1 + 0.12 * truth)).clip(0, 24)
    rows = [
        [{"id": "", "aac24": s, "category": category(s, (2, 6))} for s in each] for each in (found, truth)
    ]
    return estimates(agreement_tables(*rows, names(count), 0).measures)


def graded(count, random):
    """Two raters' cells: calcium in a third of them, unevenly between patients, and a grade off in some."""
    truth = random.binomial(3, random.beta(0.8, 3, (count, 1)) * np.linspace(0.3, 1.5, 8) / 1.5)
    found = (truth + random.choice([-1, 0, 1], truth.shape, p=[0.15, 0.77, 0.08])).clip(0, 3)
    cohort, categories = (
        Jackknife(names(count), 0),
        [np.digitize(one.sum(axis=1), (2, 6)) for one in (found, truth)],
    )
    kappas = {
        "cell_kappa": quadratic_kappa(cohort, found, truth),
        "category_kappa": quadratic_kappa(cohort, *(one[:, None] for one in categories)),
    }
    return {name: cohort.estimate(kappa, jackknife.MINUS_ONE_TO_ONE) for name, kappa in kappas.items()}


def detected(count, random):
    """`count` patients with calcium, found better where there is more of it, and as many without."""
    calcium = np.r_[500 * random.lognormal(0, 1, count), np.zeros(count)]
    recall = random.beta(2 + np.log1p(calcium / 50), 2.5)
    false = random.negative_binomial(0.6, 0.4, 2 * count)
    wrong = false * random.lognormal(3.5, 0.5, 2 * count)
    deposits = (calcium > 0) + random.poisson(calcium / 200)
    found_and_false = np.column_stack([random.binomial(deposits, recall**0.5), false])
    counts = {
        "annotated_pixels": calcium,
        "shared_pixels": recall * calcium,
        "detected_pixels": recall * calcium + wrong,
        "squared_error": 0.7 * ((1 - recall) * calcium + wrong),
        "bin_pixels": np.outer(50_000 * random.lognormal(0, 0.3, 2 * count), np.full(10, 0.1)),
        "bin_probability": np.zeros((2 * count, 10)),
        "bin_calcium": np.outer(calcium, np.full(10, 0.1)),
        "pixel_mm2": np.full(2 * count, 0.09),
        "deposits": deposits,
        "found_and_false": found_and_false,
        "froc_found_and_false": found_and_false[:, None],
    }
    films = [dict(zip(counts, film, strict=True)) for film in zip(*counts.values(), strict=True)]
    return estimates(detection_tables(films, names(2 * count), 0).measures)


def names(count):
    return [str(number) for number in range(count)]


def estimates(measures):
    return {row.measure: (row.value, row.low, row.high) for row in measures.itertuples()}


def coverage(simulate, sizes, cohorts, population):
    """Measure × size: the percentage of the intervals given that hold a very large cohort's value."""
    random = np.random.default_rng(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aortaknn.evaluation.detection_tables.FROC_THRESHOLDS", [0.5])  # one is enough
        patch.setattr(jackknife, "_MOST_TURNS", max(sizes) * 2)  # the large cohort's interval is not needed
        truth = {name: value for name, (value, _, _) in simulate(population, random).items()}
        values, table = np.array(list(truth.values())), {}
        for size in sizes:
            found, low, high = np.array([list(simulate(size, random).values()) for _ in range(cohorts)]).T
            given = np.isfinite(low).sum(axis=1)
            # Raters who agree on every film get no interval of kappa. Of 10 films, one cohort in seven does.
            unanimous = (found == 1).sum(axis=1) * [name.endswith("kappa") for name in truth]
            assert (given > 0.98 * (cohorts - unanimous)).all()
            table[size] = 100 * ((values >= low.T) & (values <= high.T)).sum(axis=0) / given
    return pd.DataFrame(table, index=list(truth))


def assert_honest(table):
    assert ((table >= 90) & (table <= 99)).all(axis=None), table


@pytest.mark.parametrize("simulate", [ranked, scored, graded, detected])
@pytest.mark.slow
def test_intervals_of_ten_patients_cover_the_truth(simulate):
    assert_honest(coverage(simulate, SIZES[:1], 500, 20_000))


if __name__ == "__main__":
    full = pd.concat(
        coverage(simulate, SIZES, 2000, 100_000) for simulate in (ranked, scored, graded, detected)
    )
    print(full.round(1).to_string())
    assert_honest(full)
