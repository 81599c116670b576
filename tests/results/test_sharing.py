"""`export`: a copy that identifies nobody."""

import re
import shutil

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image

from aortaknn import predict
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import FilmSummary
from aortaknn.results.sharing import allowed, pictures
from aortaknn.results.sharing.codes import Codes
from aortaknn.results.sharing.coding import coded_places
from aortaknn.results.visits import Place

from .trial import ASHBY, BRANDT, BURNT, OKAFOR, PEOPLE, SECRETS, contents, killed_states, leaks, run, table


def export(home, *options):
    return run("export", home / "scored", "--out", home / "copy", *options)


def decoded(home, name):
    key = pd.read_csv(home / "scored/private/export_key.csv").set_index("code")["stands_for"]
    return table(home / "copy", name).replace(key.to_dict())


def test_no_byte_of_the_copy_identifies_anyone_and_its_numbers_are_the_folders(trial):
    (trial / "pacs" / ASHBY.folder / "damaged.dcm").write_bytes(b"\0" * 128 + b"DICM")
    assert predict(None, trial / "pacs", trial / "scored").failures  # its reason names the file
    assert export(trial) == 0
    assert {secret for _, secret in leaks(trial / "scored", SECRETS)} >= {*ASHBY[:3], *SECRETS[-5:]}
    assert not leaks(trial / "copy", [*SECRETS, "pacs", "patient-00", trial.parent.name])

    for name, order in {"scores": "id", "change": "patient", "readings": ["id", "reader"]}.items():
        ours, theirs = table(trial / "scored", name), decoded(trial, name)
        shared = [column for column in theirs if column in ours and column != "reason"]
        assert len(shared) > 10 and len(ours) > 2
        assert (
            theirs.sort_values(order)[shared].values.tolist()
            == ours.sort_values(order)[shared].values.tolist()
        )
    change, scores = decoded(trial, "change").set_index("id_to"), decoded(trial, "scores").set_index("id")
    assert change.loc[ASHBY.id(1), "days"] == "372" and "machine" in change.loc[BRANDT.id(1), "flags"]
    assert len(table(trial / "copy", "deposits")) == len(table(trial / "scored", "deposits")) > 0
    assert table(trial / "copy", "scores")["id"].is_monotonic_increasing  # and not in the order of the names

    withheld = scores["picture_withheld"][scores["status"] != "failed"]
    assert withheld[list(BURNT)].tolist() == [pictures.BY_IMAGE, pictures.BY_IMAGE, pictures.BY_HEADER]
    assert (withheld == "").any()
    pictured = table(trial / "copy", "scores").query("picture_withheld == ''")["id"]
    assert sorted(path.stem for path in (trial / "copy/overlays").iterdir()) == list(pictured)
    report = (trial / "copy/report.html").read_text()
    assert all(f"<h3>{code}</h3>" in report for code in table(trial / "copy", "change")["patient"])
    assert all((trial / "copy" / link).exists() for link in re.findall(r'href="(?!#|data:)([^"]+)', report))


def test_a_picture_shows_nothing_of_the_films_margins_or_id(cohort, tmp_path):
    """Even if the whole film is given as the region."""
    film = pydicom.dcmread(cohort / "images/sim0001.dcm")
    Image.new("L", (film.Columns, film.Rows), 255).save(tmp_path / "all.png")
    film.save_as(tmp_path / "Ashby.dcm")
    film.PixelData = np.pad(film.pixel_array[20:-20], ((20, 20), (0, 0)), "reflect").tobytes()
    film.save_as(tmp_path / "Brandt.dcm")
    rows = [f"{id},{id}.dcm,{cohort}/landmarks/sim0001.csv,all.png\n" for id in ("Ashby", "Brandt")]
    (tmp_path / "sheet.csv").write_text("".join(["id,image,landmarks,region\n", *rows]))
    predict(None, tmp_path / "sheet.csv", tmp_path / "scored")
    folder, coded = ResultsFolder(tmp_path / "scored"), FilmSummary(id="F-BCDFGH", score={})
    one, other = folder.record("Ashby"), folder.record("Brandt")
    other.score = one.score
    shutil.copy(folder.outputs.map("Ashby"), folder.outputs.map("Brandt"))
    first, second = (np.asarray(pictures.cropped_overlay(folder, record, coded)) for record in (one, other))
    assert first.ndim == 3 and np.array_equal(first, second)


@pytest.mark.slow
def test_a_sheets_columns_go_only_when_named_and_later_columns_never(trial, capsys):
    rows = [
        {"id": one.id(visit), "image": f"pacs/{one.id(visit)}.dcm", "patient": one.surname, "Arm": arm}
        | {"visit": one.days[visit], "date": one.days[visit], "modality": one.number, "site": "Kettering"}
        for one, arm in zip(PEOPLE, ("placebo", "drug", "drug"), strict=True)
        for visit in (0, 1)
    ]
    pd.DataFrame(rows).to_csv(trial / "sheet.csv", index=False)
    predict(None, trial / "sheet.csv", trial / "scored", by="arm")
    record = (folder := ResultsFolder(trial / "scored")).record(OKAFOR.id(1))
    record.score["added_later"] = record.deposits[0]["added_later"] = record.note = OKAFOR.surname
    folder.save(record)
    (trial / "scored/tables/added_later.csv").write_text(OKAFOR.surname)
    assert export(trial) == 0
    assert not leaks(trial / "copy", [*SECRETS, "Kettering", "placebo", "added_later"])
    assert "stayed behind: Arm, date, site." in capsys.readouterr().out
    assert decoded(trial, "scores").set_index("id").loc[ASHBY.id(1), ["visit", "days"]].tolist() == [
        "2",
        "372",
    ]

    assert export(trial, "--keep", "arm") == 0
    assert not leaks(trial / "copy", [*SECRETS, "Kettering"])
    assert {name for name, _ in leaks(trial / "copy", ["placebo"])} == {
        "report.html",
        "tables/scores.csv",
        "tables/change.csv",
    }
    assert export(trial, "--keep", "image") == 1
    assert "--keep: no sheet of these films has a column 'image'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("given", "shared"),
    [
        ([("Baseline", 0), ("Month 12", 360)], [("Baseline", 0), ("Month 12", 360)]),
        ([("V1", -7), ("follow-up 2", 30)], [("V1", -7), ("follow-up 2", 30)]),
        ([("baseline", 44259), ("March 2022", 44631)], [("1", 0), ("2", 372)]),
        ([("1", None), ("2021", None)], [("1", None), ("2", None)]),
        ([("4 3", None), ("Dr Day", None)], [("1", None), ("2", None)]),
    ],
)
def test_visits_and_days_hold_no_date(given, shared):
    places = {str(order): Place("a", visit, days, order) for order, (visit, days) in enumerate(given)}
    coded = coded_places(places, Codes(patients={"a": "P"}))
    assert [(one.visit, one.days) for one in coded.values()] == shared


def test_a_note_on_the_data_says_only_whether_they_are_real(model):
    assert allowed.plain_note("Kettering; Model trained on: Ward 4") == ""
    assert allowed.plain_note("Kettering, synthetic calcium") == "Simulated or semi-synthetic images"
    assert allowed.plain_note(own := f"Simulated images; {model.note_on_results}") == own


@pytest.mark.slow
def test_the_next_copy_has_the_same_codes_and_nothing_of_one_who_withdrew(trial):
    assert export(trial) == 0
    first, code = table(trial / "copy", "scores"), decoded(trial, "scores")["id"] == OKAFOR.id(1)
    patient = first["patient"][code].item()
    assert (trial / f"copy/overlays/{first['id'][code].item()}.png").exists()
    assert run("remove", trial / "scored", "--patient", patient, "--yes") == 0
    (trial / "pacs" / f"{ASHBY.id(1)}.dcm").unlink()
    assert export(trial) == 0
    second, stay = table(trial / "copy", "scores"), first["patient"] != patient
    assert second[["id", "patient"]].values.tolist() == first[stay][["id", "patient"]].values.tolist()
    assert list(second["picture_withheld"]).count(pictures.NOT_THERE) == 1
    assert not leaks(trial, [patient, *first["id"][~stay]])


def test_it_writes_only_to_a_folder_of_its_own(trial, capsys):
    before = contents(trial)
    for out in (trial, trial / "scored", trial / "scored/copy", trial / "pacs"):
        assert run("export", trial / "scored", "--out", out) == 1
    assert run("export", trial / "pacs", "--out", trial / "copy") == 1
    assert capsys.readouterr().err.count("error: ") == 5 and contents(trial) == before


@pytest.mark.slow
def test_killed_at_any_point_it_loses_nothing_and_finishes(trial, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "shows_text", lambda *_: False)  # for speed
    before = contents(trial)
    with killed_states(trial, tmp_path / "killed") as states:
        assert export(trial) == 0
        assert run("remove", trial / "scored", "--film", OKAFOR.id(1), "--yes") == 0
        removed, after = len(states), contents(trial)
        assert export(trial) == 0
    first = [home for home in states[:removed] if contents(home).items() >= before.items()]
    first = [home for home in first if not list(home.glob("scored/private/*removal.json"))]
    assert len(first) > 10 and len(states) - removed > 5
    for home in [*first, *states[removed:]]:
        had_key = (home / "scored/private/export.json").exists()
        assert export(home) == 0
        now = contents(home)
        if home in first:
            assert now.items() >= before.items() and len(table(home / "copy", "scores")) == 6
            copy = {name: content for name, content in after.items() if name.startswith("copy/")}
            assert not had_key or {name: now[name] for name in now if name.startswith("copy/")} == copy
        else:
            assert now == contents(trial)
