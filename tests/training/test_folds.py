import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest

from aortaknn import InputError, NeighborIndex, analyse, evaluate, load_model, predict
from aortaknn._base.digests import fingerprint
from aortaknn._base.storage import json_array, read_json, read_summary, write_arrays, write_json
from aortaknn._base.tables import read_table
from aortaknn.detector import Recipe
from aortaknn.detector.training import fit_detectors
from aortaknn.io import ReadOptions, read_sheet
from aortaknn.results.outputs import Outputs
from aortaknn.settings import resolve
from aortaknn.simulate import write_film, write_sheet
from aortaknn.studies.adaptive_metrics.protocol import Experiment
from aortaknn.training.checks import check_masks, check_study
from aortaknn.training.extracting import store_examples
from aortaknn.training.films import read_film
from aortaknn.training.fitting import fit_model
from aortaknn.training.keeping import keep_model
from aortaknn.training.pools import permitted, training_films, write_pool
from aortaknn.training.stored import read_examples

PATIENTS = ["p", "q", "p", "r", "held out"]
SCALES = [0.5, 1, 2]


def source_of(row):
    return {
        "row": asdict(row),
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
        store_examples(paths[-1:], source_of(row), [asdict(ReadOptions())], SCALES, 500, 0)
    write_pool(folder / "pool.json", paths, PATIENTS)
    return rows, paths, folder / "pool.json"


@pytest.mark.slow
def test_no_point_takes_a_neighbour_from_its_own_patient(stored, monkeypatch):
    """Every search of a fold is watched."""
    films = training_films(permitted([stored[2]], {"held out"})[0], 10**5, 0)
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


def with_summaries(paths, folder, **changes):
    """Copies of the examples' summaries, in which each named film has those changes."""
    for summary in map(read_summary, paths):
        write_arrays(
            folder / summary["id"], {"summary": json_array(summary | changes.get(summary["id"], {}))}
        )
    return [folder / read_summary(path)["id"] for path in paths]


def test_films_without_landmarks_are_named_and_not_counted_as_training_the_detector(stored, tmp_path):
    films = with_summaries(stored[1], tmp_path, sim0002={"has_frame": False})
    (warning,) = check_study(films, tmp_path / "said.json", PATIENTS, detector_needs_frame=True)
    assert "'sim0002'" in warning and "left out" in warning
    check_masks(films, tmp_path / "facts.json", PATIENTS, PATIENTS, 5, [])
    assert read_json(tmp_path / "facts.json")["cohort"]["with_landmarks"] == 4


def test_one_annotation_on_two_images_stops_the_study(stored, tmp_path):
    same = {"marks": [["mask", "all.xml", "digest"]]}
    films = with_summaries(stored[1], tmp_path, sim0001=same, sim0004=same)
    with pytest.raises(InputError, match=r"'sim0001', 'sim0004' hold different images.*all\.xml"):
        check_study(films, tmp_path / "said.json", PATIENTS, detector_needs_frame=True)


def test_masks_without_calcium_stop_the_study(stored, tmp_path):
    films = with_summaries(stored[1], tmp_path, **{row.id: {"calcium_points": 0} for row in stored[0]})
    with pytest.raises(InputError, match=r"calcium.*mask column.*can still be made"):
        check_masks(films, tmp_path / "facts.json", PATIENTS, PATIENTS, 5, [])


def test_a_mask_without_landmarks_trains_the_main_detector(stored, tmp_path):
    source = source_of(replace(stored[0][0], landmarks=None)) | {
        "find_landmarks": resolve({})["find_landmarks"]
    }
    store_examples([tmp_path / "film.npz"], source, [asdict(ReadOptions())], SCALES, 500, 0)
    examples = read_examples(tmp_path / "film.npz", "p")
    assert examples.has("learnt") and examples.labels.any()


def test_no_fit_sees_a_held_out_image_under_another_patients_name(stored, tmp_path):
    films = read_json(stored[2])
    films[2]["digest"] = films[4]["digest"]  # of patient p, who has two films
    write_json(tmp_path / "pool.json", films)
    assert [film["patient"] for film in permitted([tmp_path / "pool.json"], {"held out"})[0]] == ["q", "r"]
    with pytest.raises(InputError, match="same image"):
        permitted([tmp_path / "pool.json"], {"held out", "q", "r"})


@pytest.fixture(scope="module")
def trained(stored):
    recipe, path = resolve({"detector": {"neighbors": 20}})["detector"], stored[2].with_name("trained.npz")
    fit_model([stored[2]], path, ["held out"], recipe, SCALES, 10**5, 0, False, load_model().settings)
    return path


def test_a_model_names_no_training_film_but_knows_one_under_any_id(stored, trained, tmp_path):
    assert b"sim000" not in trained.read_bytes().replace(b"\0", b"")
    (tmp_path / "films/P1").mkdir(parents=True)
    shutil.copy(stored[0][0].image, tmp_path / "films/P1/lat.dcm")
    shutil.copy(stored[0][4].image, tmp_path / "films/unseen.dcm")
    voters = {
        row["training_id"] for row in predict(trained, tmp_path / "films", tmp_path / "out").explanations
    }
    assert voters and voters <= set(load_model(trained).trained_on)
    (tmp_path / "grades.csv").write_text("id,aac24\nP1_lat,3\nunseen,1")
    assert evaluate(tmp_path / "out", tmp_path / "grades.csv").warnings[-1].endswith("overstated: 'P1/lat'.")


@pytest.mark.parametrize(
    ("lead", "is_bundled"), [((-0.01, -1), True), ((0.01, 1), False), (("", 1), True), (("", 0), False)]
)
def test_the_bundled_detector_is_kept_if_it_agreed_better(stored, trained, tmp_path, lead, is_bundled):
    (tmp_path / "compared.csv").write_text(
        "measure,difference\naac24_icc,{}\naac24_mean_absolute_error,{}".format(*lead)
    )
    said = keep_model(None, Outputs(tmp_path), trained, [stored[2]], [tmp_path / "compared.csv"], [])
    kept, bundled = (analyse(stored[0][4].image, model=one) for one in (tmp_path / "model.npz", None))
    assert np.array_equal(kept.probability, bundled.probability) == bool(said) == is_bundled
    assert len(read_table(Outputs(tmp_path).training_films)) == 5
    assert Outputs(tmp_path).rejected_model.exists() == is_bundled


def test_a_file_that_changes_after_the_run_is_planned_is_not_analysed(stored):
    planned = source_of(stored[0][0]) | {"row": asdict(stored[0][1])}
    with pytest.raises(InputError, match="changed since the run began"):
        read_film(planned, ReadOptions())
