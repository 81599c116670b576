"""What Windows does, as far as Linux can be made to do it. tests/system/windows.sh has the rest."""

import ntpath
import os
import subprocess
import sys
import time
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest

from aortaknn import InputError, predict
from aortaknn._base import storage
from aortaknn._base.tables import read_table
from aortaknn.cli import main
from aortaknn.results import batch


def hold_open(patch, name, tries):
    """A file of this name withstands so many tries to replace it."""
    replace, refusals = Path.replace, iter(range(tries))

    def refusing(scratch, target):
        if target.name == name and target.exists() and next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(scratch, target)

    patch.setattr(Path, "replace", refusing)


def test_a_brief_read_does_not_stop_a_write(tmp_path, monkeypatch):
    storage.write_text(tmp_path / "edit.json", "old")
    hold_open(monkeypatch, "edit.json", 2)
    storage.write_text(tmp_path / "edit.json", "new")
    assert (tmp_path / "edit.json").read_text() == "new"


def test_a_table_that_excel_has_open_is_named_and_every_film_is_kept(model, sheet, tmp_path, monkeypatch):
    table = (out := tmp_path / "out") / "tables/scores.csv"
    predict(model, sheet(1), out)
    before = table.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"scores\.csv cannot be.* Close it"):
        patch.setattr(batch, "_FIRST_TABLES_SECONDS", 0)
        hold_open(patch, table.name, 1000)
        predict(model, sheet(2, 3), out)
    assert table.read_bytes() == before
    assert predict(model, sheet(2, 3), out).skipped == ["sim0002", "sim0003"]
    assert len(read_table(table)) == 3


@pytest.mark.parametrize(
    ("given", "long", "usual"),
    [
        ("C:/a/../é b", r"\\?\C:\é b", r"C:\é b"),
        (r"\\?\C:\a", r"\\?\C:\a", r"C:\a"),
        (r"\\server\share\a", r"\\?\UNC\server\share\a", r"\\server\share\a"),
    ],
)
def test_the_spelling_of_long_paths(given, long, usual, monkeypatch):
    monkeypatch.setattr(storage, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(storage, "os", SimpleNamespace(path=ntpath, fspath=os.fspath))
    monkeypatch.setattr(storage, "Path", PureWindowsPath)
    assert str(storage.unlimited(given)) == long
    assert storage.plain(long) == usual


def test_a_command_prints_what_its_streams_encoding_lacks(tmp_path):
    command = [sys.executable, "-m", "aortaknn", "init", tmp_path / "Łódź"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Łódź" in said.decode()


def test_the_workflow_says_where_it_runs(monkeypatch, capsys):
    monkeypatch.setattr("aortaknn.cli.run.sys", SimpleNamespace(platform="win32"))
    assert main(["run"]) == 1
    assert "needs Linux or WSL" in capsys.readouterr().err


@pytest.mark.slow
def test_workers_end_with_a_killed_parent(sheet, tmp_path):
    command = [sys.executable, "-m", "aortaknn", "predict", sheet(1, 2, 3, 4, 5, 6), "--cores=1"]
    with psutil.Popen([*command, "--out", tmp_path / "out"], stderr=subprocess.DEVNULL) as run:
        while not (tmp_path / "out/maps").exists():
            assert run.poll() is None
            time.sleep(0.01)
        (worker,) = (child for child in run.children() if "LokyProcess" in " ".join(child.cmdline()))
        run.kill()
    deadline = time.monotonic() + 20
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)
