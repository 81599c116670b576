from dataclasses import asdict, replace

import numpy as np
import pytest

from aortaknn import InputError, NeighborIndex
from aortaknn._base.digests import fingerprint
from aortaknn._base.storage import read_summary
from aortaknn.detector import Recipe
from aortaknn.detector.training import fit_detectors
from aortaknn.io import ReadOptions, read_sheet
from aortaknn.simulate import write_film, write_sheet
from aortaknn.studies.adaptive_metrics.protocol import Experiment
from aortaknn.training.checks import study_facts, study_warnings
from aortaknn.training.films import read_film
from aortaknn.training.pools import training_films, write_pool
from aortaknn.training.stored import read_examples, store_examples

PATIENTS = ["p", "q", "p", "r", "held out"]
SCALES = [0.5, 1, 2]


def source_of(row):
    return {
        "row": asdict(row),
        "options": asdict(ReadOptions()),
        "fingerprint": fingerprint(row.files),
        "faults": [],
        "find_landmarks": False,
    }


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """(the rows, their examples' files, the pool)."""
    folder = tmp_path_factory.mktemp("study")
    write_sheet(folder / "samples.csv", len(PATIENTS))
    rows, paths = read_sheet(folder / "samples.csv"), []
    for number, row in enumerate(rows, 1):
        write_film(folder, number, 0)
        paths.append(folder / f"{number}.npz")
        store_examples(paths[-1], source_of(row), SCALES, 500, 0)
    write_pool(folder / "pool.json", paths, PATIENTS)
    return rows, paths, folder / "pool.json"


def test_no_point_takes_a_neighbour_from_its_own_patient(stored, monkeypatch):
    """Every search of a fold is watched."""
    films = training_films(stored[2], {"held out"}, 10**5, 0)
    assert [film.patient for film in films] == PATIENTS[:4]
    searches, usual = [], {name: getattr(NeighborIndex, name) for name in ("__init__", "query", "query_self")}

    def build(index, points, groups=None):
        usual["__init__"](index, points, groups)
        index.whose = np.asarray(groups)

    def query(index, queries, k, groups=None):
        distances, found = usual["query"](index, queries, k, groups)
        searches.append((index.whose, groups, found))
        return distances, found

    def query_self(index, k):
        distances, found = usual["query_self"](index, k)
        searches.append((index.whose, index.whose, found))
        return distances, found

    for name, watched in zip(usual, (build, query, query_self), strict=True):
        monkeypatch.setattr(NeighborIndex, name, watched)
    Experiment("fold", "all", ["optimized"], ["hiknn"], 15, SCALES, 0).run(films, [])
    patient = np.repeat([film.patient for film in films], [len(film.labels) for film in films])
    assert (patient[searches[-1][2]] != patient[:, None]).all()

    recipe = Recipe("anatomical", "optimized", "hiknn", 20, True, SCALES, "mm")
    detector = fit_detectors(films, recipe, fallback=False, seed=0)["anatomical"]
    of_calcium = detector.first.groups[detector.first.labels == 1]
    patient_of = {film.id: film.patient for film in films}
    assert (
        len({(patient_of[id], group) for id, group in zip(detector.patch_films, of_calcium, strict=True)})
        == 3
    )
    assert len(searches) > 10
    for of_references, of_queries, found in searches:
        assert len(set(of_references)) <= 3  # patients, not films or points
        assert of_queries is not None and (of_references[found] != of_queries[:, None]).all()


def test_resolution_changes_neither_calibration_nor_threshold(stored):
    films = [read_examples(path, patient) for path, patient in zip(stored[1][:3], "abc", strict=True)]
    finer = replace(films[1], weights=9 * films[1].weights, pixel_mm2=films[1].pixel_mm2 / 9)
    recipe = Recipe("all", "normalized", "knn", 20, False, SCALES, "mm")
    one, other = (
        fit_detectors(study, recipe, fallback=False, seed=0)["all"]
        for study in (films, [films[0], finer, films[2]])
    )
    assert (one.slope, one.intercept, one.threshold) == pytest.approx(
        (other.slope, other.intercept, other.threshold)
    )


def test_films_without_landmarks_are_named_and_not_counted_as_training_the_detector(stored):
    films = [read_summary(path) for path in stored[1]]
    films[1]["has_frame"] = False
    (warning,) = study_warnings(films, PATIENTS, detector_needs_frame=True)
    assert "'sim0002'" in warning and "left out" in warning
    assert study_facts(films, PATIENTS, PATIENTS, 5)["cohort"]["with_landmarks"] == 4


def test_a_file_that_changes_after_the_run_is_planned_is_not_analysed(stored):
    planned = source_of(stored[0][0]) | {"row": asdict(stored[0][1])}
    with pytest.raises(InputError, match="changed since the run began"):
        read_film(planned)
