import os
import re
from pathlib import Path

import pytest

from aortaknn import InputError, load_model
from aortaknn._base.digests import fingerprint
from aortaknn.pipeline.commands import memory_mb, minutes
from aortaknn.pipeline.folds import batches
from aortaknn.pipeline.study import Study
from aortaknn.settings import resolve


@pytest.fixture
def study(tmp_path):
    def from_rows(rows, **settings):
        """A row is (id, patient, whether it has a mask, split)."""
        (tmp_path / "file.png").write_bytes(b"never opened")
        lines = [
            f"{id},{patient},file.png,{'file.png' * masked},{split}" for id, patient, masked, split in rows
        ]
        (tmp_path / "sheet.csv").write_text("\n".join(["id,patient,image,mask,split", *lines]))
        return Study(resolve({"samples": tmp_path / "sheet.csv", **settings}))

    return from_rows


@pytest.mark.parametrize(("folds", "count"), [("leave-one-out", 7), (3, 3)])
def test_a_patients_films_are_held_out_together_in_any_order_of_rows(study, folds, count):
    rows = [(f"film{number}", f"patient{number % 7}", True, "") for number in range(20)]
    planned = study(rows, folds=folds)
    assert len(planned.folds) == count
    assert sorted(film for films in planned.folds.values() for film in films) == sorted(
        row[0] for row in rows
    )
    assert sum(len(set(planned.patients(films))) for films in planned.folds.values()) == 7
    assert study(rows[::-1], folds=folds).folds == planned.folds


def test_the_interval_is_fitted_on_twenty_held_out_patients_or_more(study):
    def rows(patients, split=lambda _: ""):
        return [(f"f{number}", f"p{number // 2}", True, split(number // 2)) for number in range(2 * patients)]

    assert study(rows(19)).calibrating_films == []
    assert len(study(rows(20)).calibrating_films) == 40
    planned = study(rows(30, lambda patient: "train" if patient < 10 else "test"))
    assert set(planned.patients(planned.calibrating_films)) == {f"p{number}" for number in range(10, 30)}


def test_an_unannotated_film_is_held_out_with_its_patient(study):
    planned = study(
        [("a", "p", True, ""), ("b", "q", True, ""), ("c", "p", False, ""), ("d", "r", False, "")]
    )
    assert planned.fold_of("c") == planned.fold_of("a") != planned.fold_of("b")
    assert planned.fold_of("d") is None
    assert planned.labelled == ["a", "b"]


def test_a_folds_name_has_nothing_that_slurm_expands(study):
    patients = ["Pat 1", "Pat_1", "P.01", "1.2.840", "50%j", "Müller", "a\\b"]
    folds = study([(f"f{number}", patient, True, "") for number, patient in enumerate(patients)]).folds
    assert len(folds) == len(patients) and all(re.fullmatch(r"[\w-]+", fold, re.ASCII) for fold in folds)


def test_a_split_replaces_the_folds(study):
    planned = study([("a", "", True, "train"), ("b", "", True, "test"), ("c", "", False, "test")])
    assert (planned.held_out("split"), planned.mapped, planned.folds) == (["b"], ["b", "c"], {"split": ["b"]})


def test_under_a_split_no_film_is_mapped_by_a_fit_that_saw_its_patient(study):
    rows = [(f"a{n}", f"p{n}", True, "train") for n in range(7)] + [("b", "q", True, "test")]
    planned = study(rows + [(f"c{n}", f"p{n}", False, "") for n in range(8)])
    for film in planned.mapped:
        fold = planned.fold_of(film)
        seen = set(planned.patients(planned.labelled)) - set(planned.held_out(fold))
        assert seen and planned.rows[film].patient not in seen
    assert planned.held_out(planned.fold_of("b")) == ["q"]


def test_a_large_file_is_told_from_another_of_its_size_and_date(tmp_path):
    path, prints = tmp_path / "film.dcm", set()
    for byte in b"ab":
        path.write_bytes(bytes([byte]) * 2_000_000)
        os.utime(path, (0, 0))
        prints.add(fingerprint([str(path)]))
    assert len(prints) == 2


def test_more_folds_than_patients_are_refused(study):
    with pytest.raises(InputError, match="'folds'"):
        study([("a", "", True, ""), ("b", "", True, "")], folds=3)


def test_leave_one_out_is_warned_of_in_a_large_cohort():
    assert "quadratic" in Study(resolve({"simulated_images": 100})).warnings[0]
    assert Study(resolve({"simulated_images": 100, "folds": 5})).warnings == []


def test_resources_double_on_retry():
    for estimate in (memory_mb(300), minutes(lambda wildcards: 60)):
        assert estimate(None, 3) == 4 * estimate(None, 1)


def test_a_sheet_is_found_beside_its_config_unless_there_are_two(study, tmp_path, monkeypatch):
    study([("a", "", True, ""), ("b", "", True, "")])
    (tmp_path / "config.yaml").write_text("samples: sheet.csv")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    arguments = resolve({"samples": "sheet.csv"}), ["../config.yaml"]
    assert Study(*arguments).sheet == "../sheet.csv"
    Path("sheet.csv").touch()
    with pytest.raises(InputError, match="could be"):
        Study(*arguments)


def test_readings_add_folds_and_leave_the_papers_alone(study, tmp_path):
    rows = [(f"f{number}", "", number < 4, "") for number in range(9)]
    (tmp_path / "grades.csv").write_text("id,aac24\n" + "".join(f"f{number},1\n" for number in range(2, 8)))
    planned = study(rows, folds=3, readings=tmp_path / "grades.csv")
    assert planned.folds == study(rows, folds=3).folds
    assert all(film in planned.held_out(planned.fold_of(film)) for film in planned.judged)
    assert (len(planned.judged), planned.fold_of("f8")) == (8, None)


@pytest.mark.parametrize(("given", "bands"), [({}, [45, 34]), ({"region_ahead_mm": 34}, [34, 34])])
def test_a_trained_detector_keeps_the_bundled_band_and_the_experiment_its_own(study, given, bands):
    planned = study([("a", "", True, ""), ("b", "", True, "")], **given)
    assert [planned.read_options(use)["region_ahead_mm"] for use in ("detector", "experiment")] == bands
    assert planned.model_settings == load_model().settings | given


def test_under_a_split_only_the_training_rows_readings_train_its_fold(study, tmp_path):
    rows = [("a", "p", False, "train"), ("b", "q", False, "test"), ("c", "p", False, "")]
    (tmp_path / "grades.csv").write_text("id,aac24\na,1\nb,2")
    planned = study(rows, readings=tmp_path / "grades.csv")
    assert (planned.graded, planned.judged) == (["a", "b"], ["b"])
    assert [planned.held_out(planned.fold_of(film)) for film in "bc"] == [["q"], ["p"]]


def test_a_sheets_own_bad_grade_stops_only_a_study_that_needs_it(tmp_path):
    (tmp_path / "file.png").write_bytes(b"never opened")
    text = "id,image,mask,aac24\na,file.png,MASK,pending\nb,file.png,MASK,\n"
    (tmp_path / "sheet.csv").write_text(text.replace("MASK", "file.png"))
    assert "'pending'" in Study(resolve({"samples": tmp_path / "sheet.csv"})).warnings[0]
    (tmp_path / "sheet.csv").write_text(text.replace("MASK", ""))
    with pytest.raises(InputError, match="'pending'"):
        Study(resolve({"samples": tmp_path / "sheet.csv"}))


def test_an_applied_model_keeps_its_own_settings_unless_they_are_changed(study):
    planned = study([("a", "", True, "train"), ("b", "", False, "")], model="bundled", min_deposit_mm2=2)
    assert (planned.labelled, planned.mapped, planned.judged) == ([], ["a", "b"], [])
    assert planned.model_settings == {"min_deposit_mm2": 2}
    with pytest.raises(InputError, match="no such file"):
        study([("a", "", False, "")], model="bundeld")


def test_adding_a_film_leaves_nearly_all_batches_alone():
    films = [f"film{number:04}" for number in range(1000)]
    before, after = batches(films[:100] + films[101:]), batches(films)
    assert [film for batch in after.values() for film in batch] == films
    assert sum(batch not in before.values() for batch in after.values()) <= 4 < len(after) / 10


def test_the_readings_patients_are_held_out_together(study, tmp_path):
    (tmp_path / "grades.csv").write_text("id,patient,aac24\na,p,1\nb,P,2\nc,q,0\nd,NA,0")
    rows = [("a", "", False, ""), ("b", "", False, ""), ("c", "q", False, ""), ("d", "q", False, "")]
    planned = study(rows, readings=tmp_path / "grades.csv")
    assert planned.fold_of("a") == planned.fold_of("b") != planned.fold_of("c") == planned.fold_of("d")
    assert planned.own_columns["b"][0] == ("patient", "p")
    with pytest.raises(InputError, match="'a' is of patient 'p' here, and of 'other' in the sheet"):
        study([("a", "other", False, ""), *rows[1:]], readings=tmp_path / "grades.csv")


@pytest.mark.parametrize(("finds", "graded"), [(None, ["a", "c"]), (False, [])])
def test_beside_masks_a_reading_without_corners_trains_if_they_may_be_found(study, tmp_path, finds, graded):
    (tmp_path / "grades.csv").write_text("id,aac24\na,1\nc,2")
    rows = [("a", "", True, ""), ("b", "", True, ""), ("c", "", False, ""), ("d", "", False, "")]
    planned = study(rows, readings=tmp_path / "grades.csv", find_landmarks=finds)
    assert (planned.graded, planned.judged) == (graded, ["a", "b", "c"])


def test_the_readings_setting_takes_an_export_and_its_codes(study, tmp_path):
    path = tmp_path / "grades.csv"
    path.write_text("record_id,patient,aac24_r1,aac24_r2\n1,p,,\n1,,3,99\n2,p,4,5\n3,q,None,0\n")
    rows = [(id, "", False, "") for id in ("001", "002", "003")]
    with pytest.raises(InputError, match="aac24_r2 is '99'"):
        study(rows, readings=path)
    planned = study(rows, readings=path, missing="99,None")
    totals = {id: [one.aac24 for one in planned.readings(id)] for id, *_ in rows}
    assert totals == {"001": [3], "002": [4, 5], "003": [0]}
    assert planned.fold_of("001") == planned.fold_of("002") != planned.fold_of("003")
