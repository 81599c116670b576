"""No run of `predict` loses or overwrites what is in its folder."""

import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

import pandas as pd
import pydicom
import pytest

from aortaknn import InputError, predict
from aortaknn._base import versions
from aortaknn._base.tables import read_table
from aortaknn.cli import main
from aortaknn.detector import Model
from aortaknn.io import SheetRow
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import FilmRecord
from aortaknn.results.scorer import Task
from aortaknn.results.workers import Staged, in_workers
from aortaknn.simulate import cohort_rows

IDS = [row["id"] for row in cohort_rows(4)]


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def scored(out):
    return list(read_table(out / "tables/scores.csv").dropna(subset="aac24")["id"])


@pytest.mark.slow
def test_a_kill_loses_one_film_at_most(model, sheet, tmp_path):
    films, out = sheet(1, 2, 3, 4), tmp_path / "killed"
    command = [sys.executable, "-m", "aortaknn", "predict", films, "--out", out]
    run = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    while not (out / "maps/sim0003.tif").exists():
        assert run.poll() is None
        time.sleep(0.001)
    run.kill()
    run.wait()
    assert predict(model, films, out).skipped in (IDS[:2], IDS[:3])
    predict(model, films, tmp_path / "unbroken")
    assert files(out) == files(tmp_path / "unbroken")


def test_runs_add_to_a_folder_even_two_at_once(model, sheet, tmp_path):
    predict(model, sheet(1), tmp_path / "out")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda films: predict(model, films, tmp_path / "out"), [sheet(2, 3), sheet(4, 3)]))
    assert sorted(scored(tmp_path / "out")) == IDS
    assert set(read_table(tmp_path / "out/tables/explanations.csv")["id"]) >= {IDS[0], IDS[2]}


def test_a_film_is_redone_when_something_that_decides_it_changes_and_that_is_named(
    model, sheet, tmp_path, monkeypatch, capsys
):
    def redone(films, model=model):
        outcome = predict(model, films, tmp_path / "out")
        assert bool(outcome.skipped) != bool(outcome.redone)
        return outcome.redone.get(IDS[0])

    def upgrade(*libraries):
        monkeypatch.setattr(versions, "_installed", lambda name: "99" if name in libraries else version(name))

    predict(model, sheet(1), tmp_path / "out")
    assert redone(sheet(1, visit=2)) is None
    (tmp_path / "out/overlays/sim0001.png").unlink()
    assert redone(sheet(1)) == ["a missing file"]
    corners = tmp_path / "landmarks/sim0001.csv"
    pd.read_csv(corners).eval("x = x + 1").to_csv(corners, index=False)
    assert redone(sheet(1)) == ["its landmarks"]
    upgrade("tqdm", "flask", "snakemake", "pandas")
    assert redone(sheet(1)) is None and "tqdm==99" in (tmp_path / "out/report.html").read_text()
    upgrade("onnxruntime")
    assert main(["predict", str(sheet(1, spacing_mm=0.3)), "--out", str(tmp_path / "out")]) == 0
    assert (
        "Scored again: 1, because of its pixel size or side (1), onnxruntime (1)." in capsys.readouterr().err
    )
    stricter = replace(model, min_deposit_mm2=9)
    assert "another model" in predict(stricter, sheet(2), tmp_path / "out").warnings[-1]
    assert "the model" in redone(sheet(1, spacing_mm=0.3), stricter)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space"), MemoryError()])
def test_an_error_in_one_film_keeps_the_others(model, sheet, tmp_path, monkeypatch, error):
    def failing(self, film, usual=Model.predict):
        if film.id == IDS[1]:
            raise error
        return usual(self, film)

    monkeypatch.setattr(Model, "predict", failing)
    if not isinstance(error, MemoryError):
        with pytest.raises(type(error)):
            predict(model, sheet(1, 2, 3), tmp_path / "out")
        assert scored(tmp_path / "out") == IDS[:1]
    with suppress(type(error)):  # the film that stopped a run goes last in the next
        assert "memory" in predict(model, sheet(1, 2, 3), tmp_path / "out").failures[IDS[1]]
    assert scored(tmp_path / "out") == [IDS[0], IDS[2]]


def test_a_bad_cell_fails_its_row_alone(model, sheet, tmp_path):
    films = sheet(1, 2, 3, spacing_mm=["unknown", "", ""], id=["a", "b", ""])
    failures = predict(model, films, tmp_path / "out").failures
    assert "'unknown'" in failures["a"] and "id is empty" in failures["123.csv, row 4"]
    assert scored(tmp_path / "out") == ["b"]


def test_an_id_that_is_taken_by_another_file_is_refused(model, sheet, tmp_path):
    predict(model, sheet(1), tmp_path / "out")
    before = files(tmp_path / "out")
    for id, words in ((IDS[0], "another file"), (IDS[0].upper(), "too like")):
        with pytest.raises(InputError, match=words):
            predict(model, sheet(2, id=id), tmp_path / "out")
    assert files(tmp_path / "out") == before
    (tmp_path / "images").rename(tmp_path / "moved")
    assert predict(model, sheet(1, image="moved/sim0001.dcm"), tmp_path / "out").skipped == IDS[:1]
    (film,) = ResultsFolder(tmp_path / "out").films()
    assert film.source.row.image == "../moved/sim0001.dcm"  # where `review` will look
    (tmp_path / "moved").rename(tmp_path / "images")
    with pytest.raises(InputError, match="another file"):
        predict(model, sheet(2, id=IDS[0]), tmp_path / "out")


def test_another_disc_at_the_same_path_replaces_no_result(model, sheet, tmp_path):
    films, out = tmp_path / "images", tmp_path / "out"
    predict(model, sheet(1), out)
    before = files(out)
    dataset = pydicom.dcmread(films / "sim0002.dcm")
    dataset.save_as(films / "sim0001.dcm")
    with pytest.raises(InputError, match="another examination"):
        predict(model, films, out)
    dataset.ViewPosition = "AP"
    dataset.save_as(films / "sim0001.dcm")
    for other in list(films.glob("sim000[2-6].dcm")):
        other.unlink()
    with pytest.raises(InputError, match="'sim0001', from an earlier run with that path, stays"):
        predict(model, films, out)
    assert files(out) == before


def test_one_image_under_two_ids_and_an_edit_that_is_not_used_are_warned_of(model, sheet, tmp_path):
    out = tmp_path / "out"
    predict(model, sheet(1, mask=""), out)
    (out / "landmarks/sim0001.csv").write_text("edited")
    (warning,) = predict(model, sheet(1, mask=""), out).warnings
    assert "sim0001.csv is your own file" in warning
    (warning,) = predict(model, sheet(1, mask="", id="again"), out).warnings
    assert "more than one row: 1, such as that of 'sim0001', 'again'" in warning


@pytest.mark.parametrize("name", ["tables/scores.csv", "tables/explanations.csv", "overlays/sim0001.png"])
def test_a_file_that_predict_did_not_write_is_left_alone(model, sheet, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text("id,mine\n1,2\n")
    with pytest.raises(InputError, match="not written by"):
        predict(model, sheet(1), tmp_path / "out")
    assert list(files(tmp_path / "out").values()) == [b"id,mine\n1,2\n"]


def test_an_edited_table_and_an_input_are_left_alone(model, sheet, tmp_path):
    predict(model, sheet(1), tmp_path / "out")
    with pytest.raises(InputError, match="is an input"):
        predict(model, sheet(1, region="out/maps/sim0001.tif"), tmp_path / "out")
    with (tmp_path / "out/tables/scores.csv").open("a") as table:
        table.write("my own note\n")
    with pytest.raises(InputError, match="changed since"):
        predict(model, sheet(2), tmp_path / "out")


def test_a_users_own_mask_and_corners_are_kept_and_the_film_is_scored(model, sheet, tmp_path):
    films, before = sheet(1), files(tmp_path)
    outcome = predict(model, films, tmp_path)
    assert scored(tmp_path) == IDS[:1] and before.items() < files(tmp_path).items()
    assert any("masks/sim0001.png is your own file" in warning for warning in outcome.warnings)


@pytest.mark.slow
def test_workers_write_the_bytes_that_one_process_writes(model, sheet, tmp_path, monkeypatch):
    films = sheet(1, 2, 3, 4, 5, 6)
    predict(model, films, tmp_path / "two", cores=2)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    predict(model, films, tmp_path / "one")
    assert files(tmp_path / "one") == files(tmp_path / "two")


@pytest.mark.slow
def test_a_worker_that_is_killed_fails_its_film_alone(tmp_path):
    class Dying:
        def __call__(self, task, staged):
            if task.row.id == "huge":
                os.kill(os.getpid(), signal.SIGKILL)
            return FilmRecord(id=task.row.id, score={"status": "ok"})

        def failed(self, task, error):
            return FilmRecord(id=task.row.id, score={"status": "failed", "reason": repr(error)})

    tasks = [Staged(Task(SheetRow(id, "")), tmp_path / id) for id in ("huge", "a", "b", "c")]
    failures = {record.id: record.failure for _, record in in_workers(Dying(), tasks, 1)}
    assert "Memory" in failures.pop("huge") and failures == dict.fromkeys("abc")
