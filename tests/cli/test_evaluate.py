import errno
import os
import subprocess
import sys

import pytest

from aortaknn._base import storage
from aortaknn._base.errors import explained
from aortaknn._base.tables import read_table
from aortaknn.cli import main


@pytest.fixture(autouse=True)
def scored(tmp_path, monkeypatch):
    (tmp_path / "out/tables").mkdir(parents=True)
    (tmp_path / "out/tables/scores.csv").write_text("id,aac24\n001,10\n002,4\n003,0\n004,7\n")
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_an_export_with_codes_lost_zeros_and_patients_on_rows_of_their_own(tmp_path, capsys):
    rows = ["1,p,,", "1,,11,99", "2,p,,", "2,,5,4", "3,q,,", "3,,-9,0", "4,q,,", "4,,UNK,7"]
    (tmp_path / "grades.csv").write_text("\n".join(["record_id,patient,aac24_r1,aac24_r2", *rows]))
    assert main(["evaluate", "--missing", "99,UNK", "out", "grades.csv", "--missing", "-9"]) == 0
    out, err = capsys.readouterr()
    assert "bias -1.00; 2 films" in out and "bias 0.00; 3 films" in out
    assert "'1' for '001'" in err and "patient" not in err
    films = read_table("out/tables/reader_scores.csv").drop_duplicates("id").sort_values("id")
    assert films["patient"].tolist() == list("ppqq")


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_negative_bias_and_any_name_are_printed_in_any_locale(tmp_path, encoding):
    (tmp_path / "grades.csv").write_text("id,reader,aac24\n001,Łucja,12\n002,Łucja,5\n", encoding="utf-8")
    command = [sys.executable, "-m", "aortaknn", "evaluate", "out", "grades.csv"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding}).decode()
    assert "against Łucja" in said and "bias -1.50" in said


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_is_named_by_its_folder(tmp_path, monkeypatch, capsys, code):
    def fail(_):
        raise OSError(code, os.strerror(code))

    (tmp_path / "grades.csv").write_text("id,aac24\n001,12\n")
    monkeypatch.setattr(storage, "gettempdir", lambda: str(tmp_path))
    monkeypatch.setattr(os, "fsync", fail)
    assert main(["evaluate", "out", "grades.csv"]) == 1
    assert f"no room left in {tmp_path}, the folder for temporary files" in capsys.readouterr().err
    with pytest.raises(OSError) as caught:
        storage.write_text(tmp_path / "out/a.txt", "text")
    assert f"no room left in {tmp_path / 'out'}: its disk" in explained(caught.value)
