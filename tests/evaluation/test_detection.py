from dataclasses import replace

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, f1_score

from aortaknn.evaluation.detection import film_detection
from aortaknn.evaluation.detection_tables import detection_tables
from aortaknn.evaluation.roc import by_area, map_histogram, ranking
from aortaknn.film import Film

pytestmark = pytest.mark.filterwarnings("error")


def film_with(mask, region=None):
    region = np.ones_like(mask) if region is None else region
    return Film("film", np.zeros(mask.shape, np.float32), (1.0, 1.0), region, mask & region)


def tables(films, maps, threshold=0.5, min_deposit_mm2=1):
    summaries = [film_detection(*pair, threshold, min_deposit_mm2) for pair in zip(films, maps, strict=True)]
    measures, froc, reliability = detection_tables(summaries, list(map(str, range(len(films)))), 0)
    return measures.set_index("measure"), froc.set_index("threshold"), reliability


def test_dice_brier_and_reliability_against_scikit_learn():
    rng = np.random.default_rng(0)
    maps = rng.random((10, 30, 30)) ** 2
    films = [film_with(rng.random((30, 30)) < chance, rng.random((30, 30)) < 0.8) for chance in maps]
    truths = [film.mask[film.region] for film in films]
    chances = [chance[film.region] for chance, film in zip(maps, films, strict=True)]
    truth, chance = np.concatenate(truths), np.concatenate(chances)
    measures, _, reliability = tables(films, maps)
    values = measures["value"]
    assert values["brier"] == pytest.approx(brier_score_loss(truth, chance))
    assert values["pooled_dice"] == pytest.approx(f1_score(truth, chance >= 0.5))
    each = [f1_score(t, c >= 0.5) for t, c in zip(truths, chances, strict=True)]
    assert values["dice"] == pytest.approx(np.mean(each))
    np.testing.assert_allclose(
        reliability[["observed", "probability"]].T, calibration_curve(truth, chance, n_bins=10)
    )
    assert measures.at["brier", "low"] < values["brier"] < measures.at["brier", "high"]


def test_hits_and_false_detections():
    mask, chance = np.zeros((60, 60), dtype=bool), np.full((60, 60), 0.1)
    mask[5:15, 5] = mask[30:40, 5] = mask[50, 50] = True
    chance[5:8, 5] = chance[11:14, 5] = 0.9  # two hits on one deposit
    chance[30:40, 5] = 0.6
    chance[20:24, 30] = 0.7  # false
    chance[50, 50] = 0.9  # true, but below the minimum size
    measures, froc, _ = tables([film_with(mask)], [chance], min_deposit_mm2=2)
    points = froc.loc[[0.95, 0.8, 0.65, 0.5, 0.05], ["sensitivity", "false_per_film"]]
    np.testing.assert_allclose(points, [[0, 0], [1 / 3, 0], [1 / 3, 1], [2 / 3, 1], [0, 1]])
    assert measures.at["deposit_sensitivity", "value"] == pytest.approx(2 / 3)


def test_films_without_calcium_are_counted_apart_from_dice():
    calcium, clear = np.eye(9, dtype=bool), np.zeros((9, 9), dtype=bool)
    films = [film_with(calcium), film_with(clear), film_with(clear)]
    measures = tables(films, [calcium * 1.0, calcium * 1.0, clear * 1.0])[0]
    assert measures.loc["dice", ["value", "films"]].tolist() == [1, 1]
    assert measures.loc["clear_film_specificity", ["value", "films"]].tolist() == [0.5, 2]


@pytest.mark.parametrize("with_calcium", [9, 10])
def test_an_interval_needs_ten_patients_of_the_kind_that_it_is_about(with_calcium):
    maps = np.random.default_rng(0).random((19, 9, 9)) ** 2
    films = [film_with(np.eye(9, dtype=bool) & (number < with_calcium)) for number in range(19)]
    measures, froc, _ = tables(films, maps)
    of_calcium = {"dice", "pooled_dice", "brier_skill", "deposit_sensitivity"}
    missing = set(measures.index[measures["low"].isna()])
    assert missing == (of_calcium if with_calcium == 9 else {"clear_film_specificity"})
    assert (froc["sensitivity_low"].isna() == (with_calcium == 9)).all()


def test_a_cohort_without_calcium_gives_missing_values():
    clear = np.zeros((9, 9), dtype=bool)
    measures, froc, _ = tables([film_with(clear)] * 3, [clear * 1.0] * 3)
    assert measures.loc[["dice", "pooled_dice", "brier_skill", "deposit_sensitivity"], "value"].isna().all()
    assert froc["sensitivity"].isna().all() and measures.at["brier", "value"] == 0


def test_a_film_counts_by_its_area_whatever_its_resolution():
    rng = np.random.default_rng(0)
    maps = [rng.random((20, 20)) ** power for power in (1, 4)]
    films = [film_with(rng.random((20, 20)) < chance) for chance in maps]
    fine_map, fine_mask = (np.kron(image, np.ones((3, 3), image.dtype)) for image in (maps[1], films[1].mask))
    fine = replace(film_with(fine_mask), spacing_mm=(1 / 3, 1 / 3))
    studies = (films, maps), ([films[0], fine], [maps[0], fine_map])
    one, other = (tables(*study)[0]["value"] for study in studies)
    np.testing.assert_allclose(one, other)
    one, other = (
        ranking(
            by_area(
                [map_histogram(p.ravel(), f.mask.ravel()) for f, p in zip(*study, strict=True)],
                [f.pixel_mm2 for f in study[0]],
            )
        )
        for study in studies
    )
    np.testing.assert_allclose(one.auc, other.auc)
    np.testing.assert_allclose(one.average_precision, other.average_precision)
