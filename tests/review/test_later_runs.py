"""Corrections outlive later runs, stay apart from what the model said, and are never applied blindly."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pydicom
import pytest

from aortaknn import InputError, evaluate, load_model, predict
from aortaknn._base.tables import read_table
from aortaknn.cli import main
from aortaknn.io.maps import began_as_prediction
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.gathering import Gathering
from aortaknn.results.outputs import Outputs
from aortaknn.review import publishing
from aortaknn.review.folder import Outdated, ReviewFolder
from aortaknn.scoring import CELLS
from aortaknn.simulate import write_film


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_the_tables_and_the_reviewed_folder_change(desk):
    before = files(desk.out)
    desk.edit("reject")
    changed = {name for name, content in files(desk.out).items() if before.get(name) != content}
    assert {name.parts[0] for name in changed if name.parts[:2] != ("work", "receipts")} == {
        "tables",
        "reviewed",
    }
    assert desk.folder.results.films()[0].score["aac24"] == desk.row()["aac24_automatic"] > 0
    steps = json.loads((desk.out / "reviewed/corrections/sim0001.json").read_text())["steps"]
    assert [(step["action"], step["by"]) for step in steps] == [("reject", "A. Reader")]


def test_the_sheet_has_patients_and_says_where_its_masks_came_from(desk):
    desk.edit("accept")
    desk.edit("accept", desk.odd_id)
    sheet = read_table(desk.out / "reviewed/samples.csv")
    assert list(sheet["patient"]) == ["Ann", "sim0003"] and set(sheet["mask_origin"]) == {"aortaknn"}
    assert all(began_as_prediction(desk.out / "reviewed" / mask) for mask in sheet["mask"])
    assert desk.assert_scored_as_python_does(desk.odd_id).anterior == "right"


def test_the_readers_result_stands_under_another_model(desk):
    desk.edit("reject", points=[desk.film()["deposits"][0]["peak"]])
    desk.edit("accept")
    before, kept, mask = desk.row(), files(desk.out / "reviewed"), desk.exported().mask
    model = load_model()
    strict = {name: replace(detector, threshold=0.85) for name, detector in model.detectors.items()}
    desk.predict(replace(model, detectors=strict))
    after = desk.row()
    assert {name for name in before if before[name] != after[name]} == {"aac24_automatic", "model_automatic"}
    assert after["aac24_automatic"] < before["aac24_automatic"] and files(desk.out / "reviewed") == kept
    desk.edit("accept")
    assert np.array_equal(desk.exported().mask, mask)
    desk.edit("start_again")
    assert desk.row()["aac24"] == after["aac24_automatic"]


def test_a_new_pixel_size_asks_for_another_look(desk):
    desk.edit("accept")
    pd.read_csv(desk.home / "films.csv")[:1].assign(spacing_mm=0.25).to_csv(
        desk.home / "films.csv", index=False
    )
    desk.predict()
    assert desk.row()["flags"].endswith("settings_changed") and desk.row()["status"] == "check"
    assert not desk.edit("note", text="look again")["entry"]["done"]
    assert desk.row()["review_note"] == "look again" and desk.row()["spacing_mm"] != 0.25
    assert desk.edit("accept")["entry"]["done"] and desk.row()["spacing_mm"] == 0.25
    desk.assert_scored_as_python_does()


def test_a_note_does_not_sign_anothers_result(desk):
    desk.edit("accept")
    desk.folder = ReviewFolder(desk.out, "B. Reader")
    desk.edit("note", text="agreed")
    assert (desk.row()["reviewed_by"], desk.row()["review_note"]) == ("A. Reader", "agreed")


def test_a_new_patient_outdates_the_evaluation_and_reaches_the_reviewed_sheet(desk, capsys):
    def warnings():
        main(["predict", str(sheet), "--out", str(desk.out), "--no-find-landmarks"])
        return capsys.readouterr().err

    sheet = desk.home / "films.csv"
    desk.edit("accept")
    (desk.home / "grades.csv").write_text("id,aac24\nsim0001,0\n")
    evaluate(desk.out, desk.home / "grades.csv")
    assert "samples.csv" not in warnings() and desk.folder.outputs.reader_agreement.exists()
    sheet.write_text(sheet.read_text().replace("Ann", "Bo"))
    assert "must be run again" in warnings() and not desk.folder.outputs.reader_agreement.exists()
    assert list(read_table(desk.folder.outputs.review.sheet)["patient"]) == ["Bo"]


@pytest.mark.parametrize("name", ["samples.csv", "masks/sim0001.png"])
def test_an_edit_to_the_reviewed_sheet_or_its_masks_is_not_overwritten(desk, name):
    desk.edit("accept")
    (own := desk.out / "reviewed" / name).write_text("mine")
    desk.folder.edit("sim0001", desk.folder.view("sim0001")["revision"], {"action": "reject"})
    desk.folder.edit(desk.odd_id, desk.folder.view(desk.odd_id)["revision"], {"action": "accept"})
    assert f"{name} was not written by" in publishing.publish(desk.folder.results)
    assert own.read_text() == "mine" and desk.row()["aac24"] == 0


def test_a_reviewed_film_that_moves_into_a_subfolder_keeps_its_one_row(desk):
    desk.edit("reject")
    (desk.home / "images/visit 1").mkdir()
    (desk.home / "images/sim0001.dcm").rename(desk.home / "images/visit 1/lateral.dcm")
    assert "sim0001" in predict(None, desk.home / "images", desk.out, find_landmarks=False).skipped
    assert len(read_table(desk.out / "tables/scores.csv")) == 3
    assert (desk.row()["reviewed"], desk.row()["patient"]) == ("corrected", "Ann") and desk.film()


def test_a_spine_that_is_placed_by_hand_shows_a_negative_for_one(desk):
    dataset = pydicom.dcmread(desk.home / "images/sim0004.dcm")
    dataset.PhotometricInterpretation = "MONOCHROME1"  # a negative
    dataset.save_as(desk.home / "images/sim0004.dcm")
    desk.predict()
    corners = pd.read_csv(desk.home / "landmarks/sim0004.csv")[["x", "y"]].to_numpy().reshape(4, 4, 2)
    view = desk.edit("place_spine", "sim0004", points=corners[[0, 2, 3, 3], [0, 0, 1, 3]].tolist())
    assert view["film"]["inverted"] and "negative" not in view["entry"]["flags"]
    assert desk.row("sim0004")["inverted"] == "yes" and desk.row("sim0004")["aac24"] > 0


def test_the_token_is_on_no_command_line(desk):
    """The browser is a script that notes what it was given."""
    (browser := desk.home / "browser").write_text('#!/bin/sh\necho "$1" >"$0.part" && mv "$0.part" "$0.said"')
    browser.chmod(0o755)
    environment = {name: value for name, value in os.environ.items() if name != "SSH_CONNECTION"}
    environment |= {"BROWSER": str(browser), "DISPLAY": ":none"}
    command, said = [sys.executable, "-m", "aortaknn", "review", desk.out], browser.with_suffix(".said")
    desk.edit("reject")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = next(line.strip() for line in server.stdout if "http://" in line)
            urlopen(address).close()
            while not said.exists() and server.poll() is None:
                time.sleep(0.01)
            page = Path(unquote(urlsplit(given := said.read_text().strip()).path))
            assert address.partition("token=")[2] not in given
            assert address in page.read_text() and not page.stat().st_mode & 0o077
        finally:
            server.terminate()
            server.communicate()
    assert server.returncode == 0 and not page.exists()  # although the search was still being loaded
    assert "Corrected by A. Reader" in (desk.out / "report.html").read_text()


def test_a_film_is_shown_once_its_lost_map_is_made_again(desk):
    desk.predict()
    desk.folder.outputs.map("sim0001").unlink()
    assert "no such file" in desk.folder.view("sim0001")["problem"]
    desk.predict()
    assert desk.film()["deposits"]


def test_corrections_are_not_applied_to_another_image(desk):
    desk.edit("reject")
    revision = desk.folder.view("sim0001")["revision"]
    examination = pydicom.dcmread(path := desk.home / "images/sim0001.dcm").StudyInstanceUID
    write_film(desk.home, 1, seed=6)
    retake = pydicom.dcmread(path)
    retake.StudyInstanceUID = examination  # `predict` refuses a film of another
    retake.save_as(path)
    assert "has changed since it was scored" in desk.folder.view("sim0001")["problem"]
    desk.predict()
    row = desk.row()
    assert (row["reviewed"], row["status"]) == (None, "check") and row["flags"].endswith("image_changed")
    assert row["aac24"] == row["aac24_automatic"] > 0
    with pytest.raises(Outdated):
        desk.folder.edit("sim0001", revision, {"action": "accept"})
    publishing.publish(desk.folder.results)
    assert not (desk.out / "reviewed/samples.csv").exists()
    assert desk.edit("accept")["score"]["aac24"] == row["aac24"]
    (aside,) = (desk.out / "reviewed/superseded").iterdir()
    assert json.loads(aside.read_text())["steps"][0]["action"] == "reject"


def test_a_second_tab_cannot_overwrite_what_it_has_not_seen(desk):
    other = ReviewFolder(desk.out, "A. Reader")
    seen = other.view("sim0001")["revision"]
    desk.edit("reject")
    desk.edit("undo")
    with pytest.raises(Outdated):
        other.edit("sim0001", seen, {"action": "accept"})


def test_an_edited_table_is_left_alone_and_the_reader_is_told(desk):
    desk.edit("accept")
    (desk.out / "tables/scores.csv").write_text("my own")
    assert "scores.csv was not written by" in publishing.publish(desk.folder.results)
    assert (desk.out / "tables/scores.csv").read_text() == "my own"


@pytest.mark.parametrize("films", [1, publishing.MOST_WRITTEN_AT_ONCE + 1])
def test_tables_that_are_not_up_to_date_are_known_when_the_page_stops(desk, films):
    desk.edit("accept")
    publisher = publishing.Publisher(desk.folder.results, films)
    (desk.out / "tables/scores.csv").write_text("my own")
    publisher.update()
    publisher.close()
    assert "not up to date" in publisher.problem


def test_reviewed_masks_are_not_taken_for_films(desk):
    desk.edit("accept")
    assert not [
        id
        for id in Gathering(ResultsFolder(desk.home / "new")).of([desk.home]).tasks
        if id.startswith("out/")
    ]


def test_evaluate_judges_the_automatic_grades(desk):
    automatic = desk.row()
    desk.edit("reject")
    (desk.home / "grades.csv").write_text("id,aac24\nsim0001,0\n")
    evaluate(desk.out, desk.home / "grades.csv")
    judged = read_table(desk.out / "tables/reader_scores.csv").iloc[0]
    assert judged[["aac24", *CELLS]].tolist() == [automatic[name] for name in ("aac24", *CELLS)]
    assert desk.row()["aac24"] == 0 < judged["aac24"]


def test_a_damaged_correction_is_named_and_not_dropped(desk):
    (desk.out / "reviewed/corrections/sim0001.json").write_text("{")
    with pytest.raises(InputError, match=r"sim0001\.json is damaged"):
        desk.predict()


def test_what_cannot_be_reviewed_is_explained(desk, capsys):
    def refusal(folder):
        assert main(["review", str(folder)]) == 1
        return capsys.readouterr().err

    assert "holds no scores" in refusal(desk.home / "images") + refusal(desk.home / "missing")
    shutil.copytree(desk.out / "tables", desk.home / "earlier/tables")
    assert "holds no scores with their records" in refusal(desk.home / "earlier")
    (desk.out / "reviewed/corrections").rename(desk.out / "reviewed/mine")
    assert "holds other files" in refusal(desk.out)
    (desk.home / "images/sim0001.dcm").unlink()
    assert "sim0001.dcm: no such file" in desk.folder.view("sim0001")["problem"]
    assert "If the films have moved" in desk.folder.view("sim0001")["problem"]


@pytest.mark.slow
def test_a_reviewed_folder_trains_a_study_whose_own_review_outlives_its_next_run(desk):
    def run(*settings):
        command = [sys.executable, "-m", "aortaknn", "run", "scores", "model", "--cores", "2", "--config"]
        done = subprocess.run(
            [*command, "samples=out/reviewed/samples.csv", "points_per_image=2000", *settings],
            cwd=desk.home,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    desk.edit("mark_level", level="L1")
    desk.edit("accept", desk.odd_id)
    run()
    assert load_model(desk.home / "results/model.npz").detectors
    desk.out = desk.home / "results"
    desk.folder, agreement = ReviewFolder(desk.out, "A. Reader"), Outputs(desk.out).agreement.read_bytes()
    film, fold_model = desk.film(desk.odd_id), desk.row(desk.odd_id)["model"]
    moved = np.add(film["corners"][0][0], 5).tolist()
    desk.edit("move_corner", desk.odd_id, level="L1", corner="anterior_superior", points=[moved])
    desk.edit("reject", desk.odd_id)
    kept = files(desk.out / "reviewed")
    run("category_cutoffs=[1,3]")
    row = desk.row(desk.odd_id)
    assert (row["aac24"], row["reviewed"], row["model"]) == (0, "corrected", fold_model)
    assert row["aac24_automatic"] > 0 and files(desk.out / "reviewed") == kept
    errors = [line for line in agreement.splitlines() if line.startswith(b"aac24_bias")]
    assert errors and errors[0] in Outputs(desk.out).agreement.read_bytes()


def test_a_users_copy_of_a_correction_is_not_taken_for_it(desk):
    desk.edit("accept")
    shutil.copy(
        desk.out / "reviewed/corrections/sim0001.json", desk.out / "reviewed/corrections/sim0001_old.json"
    )
    desk.edit("reject")
    assert (desk.row()["reviewed"], desk.row()["aac24"]) == ("corrected", 0)
