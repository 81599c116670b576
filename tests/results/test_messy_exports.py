"""Whole exports through `predict` and `init`: what is scored, and what is said of the rest."""

import csv
import html
import shutil
import zipfile

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset

from aortaknn import InputError, analyse, evaluate, predict
from aortaknn.cli import main
from aortaknn.io import read_radiograph, read_sheet
from aortaknn.io.study import missing_files
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.left_out import keep_left_out_by_init, left_out_rows
from aortaknn.review.scan import Scan


def rows(table):
    with table.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def pack(archive, *files):
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        for path in files:
            packed.write(path, path.name)
            path.unlink()


@pytest.fixture
def export(tmp_path, copy):
    films = tmp_path / "films"
    copy("films/P1/lat", IrradiationEventUID="1.5", ManufacturerModelName="Lunar Prodigy")
    copy("films/P1/raw", shape=(90, 90), IrradiationEventUID="1.5", PresentationIntentType="FOR PROCESSING")
    copy("films/P1/<b>hip", shape=(9, 9), BodyPartExamined="HIP")
    pack(
        films / "P2.zip", copy("IM1", 2), copy("IM2", 2, SOPInstanceUID="1.9"), copy("IM3", ViewPosition="AP")
    )
    for name in ("P3.7z", "P4.zip", "=AUTORUN.INF"):
        (films / name).write_text("x")
    return films


def test_every_file_is_scored_or_listed_with_its_reason(model, export, tmp_path):
    outcome = predict(model, export, out := tmp_path / "out")
    assert {row["id"]: row["modality"] for row in rows(out / "tables/scores.csv")} == {
        "P1/lat": "DXA",
        "P2.zip/IM1": "OT",
    }
    expected = [
        ("'=AUTORUN.INF", "no image", ""),
        ("P1/<b>hip", "another part", ""),
        ("P1/raw", "same exposure", "P1/lat"),
        ("P2.zip/IM2", "same exposure", "P2.zip/IM1"),
        ("P2.zip/IM3", "frontal", ""),
        ("P3.7z", "Unpack it", ""),
        ("P4.zip", "damaged archive", ""),
    ]
    listed, report = rows(out / "tables/left_out.csv"), (out / "report.html").read_text(encoding="utf-8")
    for row, (name, reason, same_as) in zip(
        sorted(listed, key=lambda row: row["file"]), expected, strict=True
    ):
        assert (row["file"], row["same_as"]) == (name, same_as) and reason in row["reason"]
        assert row["reason"][1:] in report and name.lstrip("'").replace("<b>", "&lt;b&gt;") in report
    assert len(outcome.left_out) == 7 and "1 film is a DXA scan" in report and "absorptiometry" in report
    assert "2 could not be read, and may hold films" in report
    folder = ResultsFolder(out)
    assert Scan(folder, folder.record("P2.zip/IM1")).automatic.corners


@pytest.mark.slow
def test_later_runs_keep_the_rows_and_bring_the_list_up_to_date(model, export, copy, tmp_path):
    def run(*inputs):
        outcome = predict(model, inputs, out := tmp_path / "out")
        return outcome.skipped, [row["file"] for row in rows(out / "tables/left_out.csv")]

    ids, (_, first) = ["P1/lat", "P2.zip/IM1"], run(export)
    assert run(export) == (ids, first)
    assert run(export / "P2.zip") == (ids[1:], first)
    export = export.rename(tmp_path / "moved")
    assert run(export) == (ids, first)
    shutil.make_archive(export / "sent", "zip", tmp_path, "out")
    shutil.unpack_archive(export / "P2.zip", export / "P2")
    (export / "P3.7z").unlink()
    skipped, listed = run(export)
    assert skipped == ids and "P2/IM1" in listed and "P3.7z" not in listed
    (export / "P2.zip").unlink()
    assert run(export)[0] == ids
    assert "P2/IM2" in run(export)[1] and "P2/IM2" not in run(export / "P2/IM2")[1]
    (tmp_path / "out/tables/left_out.csv").write_text("mine")
    with pytest.raises(InputError, match=r"left_out\.csv was not written by"):
        run(export)


def test_archives_can_be_named_and_are_not_taken_for_a_model(copy, tmp_path):
    for name, number in (("a.zip", 1), ("b.zip", 2), ("c.zip", 2)):
        pack(tmp_path / name, copy("IM1", number))
    assert main(["predict", *map(str, sorted(tmp_path.glob("*.zip"))), "--out", str(tmp_path / "out")]) == 0
    assert [row["id"] for row in rows(tmp_path / "out/tables/scores.csv")] == ["a.zip/IM1", "b.zip/IM1"]


def test_init_sorts_as_predict_does(export, tmp_path):
    study = tmp_path / "study"
    for more in ([], ["--add"]):
        assert main(["init", str(study), "--images", str(export), *more]) == 0
        sheet = read_sheet(study / "samples.csv")
        assert [row.id for row in sheet] == ["P1/lat", "P2.zip/IM1"] and not missing_files(sheet)
    assert len(rows(study / "left_out.csv")) == 7


def test_a_sheet_can_say_that_a_film_is_dxa(model, sheet, tmp_path):
    predict(model, sheet(1, 2, mask="", modality=["dxa", ""]), tmp_path / "out")
    assert [row["modality"] for row in rows(tmp_path / "out/tables/scores.csv")] == ["dxa", "OT"]
    assert "1 film is a DXA scan" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_one_image_under_two_patients_gets_two_rows_and_a_warning(model, copy, tmp_path):
    copy("films/a")
    outcome = predict(model, copy("films/b", PatientID="other").parent, tmp_path / "out")
    assert len(outcome.scores) == 2 and "such as that of 'a', 'b'" in outcome.warnings[0]


def oblong(dataset, grey):
    rows, columns = grey.shape
    narrow = Image.fromarray(grey).resize((round(columns * 2 / 3), rows), Image.Resampling.BOX)
    dataset.PixelAspectRatio = [2, 3]
    del dataset.PixelSpacing
    return np.asarray(narrow)


def raw_logarithm(dataset, grey):
    dataset.PresentationIntentType, dataset.PixelIntensityRelationship = "FOR PROCESSING", "LOG"
    dataset.PixelIntensityRelationshipSign = 1
    return 4095 - grey


def with_table(dataset, grey):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [0, 0, 12])
    table.add_new("LUTData", "OW", (np.sqrt(np.arange(2**16)) * 16).astype("<u2").tobytes())
    dataset.VOILUTSequence = [table]
    return (grey / 16) ** 2


@pytest.mark.parametrize("store", [oblong, raw_logarithm, with_table])
def test_a_film_scores_the_same_however_it_is_stored(model, copy, store):
    dataset = pydicom.dcmread(path := copy("film", 3))
    plain = analyse(path, model=model)
    stored = store(dataset, read_radiograph(path).pixels).round().astype("u2")
    dataset.set_pixel_data(stored, "MONOCHROME2", 16 if store is with_table else 12)
    other = analyse(dataset, model=model)
    assert plain.aac24 > 2 and abs(other.aac24 - plain.aac24) <= 1
    assert np.divide(*other.film.spacing_mm) == pytest.approx(2 / 3 if store is oblong else 1, rel=1e-3)


def test_a_studys_report_has_the_files_that_init_left_out(export, tmp_path):
    study = tmp_path / "study"
    assert main(["init", str(study), "--images", str(export)]) == 0
    with (sheet := study / "samples.csv").open("a") as stream:
        stream.write("wanted,../films/P1/raw\n")
    keep_left_out_by_init(folder := ResultsFolder(study / "results"), sheet)
    listed = {row["file"].removeprefix("../films/"): row for row in left_out_rows(folder)}
    assert len(listed) == 6 and "P1/raw" not in listed and listed["P2.zip/IM2"]["same_as"] == "P2.zip/IM1"
    assert [name for name, row in listed.items() if row["is_unread"]] == ["P3.7z", "P4.zip"]
    (study / "left_out.csv").write_bytes(b"my own notes\n\xff")
    keep_left_out_by_init(folder, sheet)
    assert left_out_rows(folder) == []


def test_the_runs_warnings_reach_the_report_and_outlast_an_evaluation(model, sheet, copy, tmp_path):
    out, samples = tmp_path / "out", sheet(1)
    film = copy("other.dcm", 2, PatientOrientation=["A", "F"])
    outcome = predict(model, [samples, film, tmp_path / "typo.dcm"], out, anterior="left")
    said = [*outcome.warnings, *outcome.failures.values()]
    advice, *lasting = (next(text for text in said if part in text) for part in ("masks", "belly", "typo"))
    assert all(text in html.unescape((out / "report.html").read_text()) for text in (advice, *lasting))
    evaluate(out, samples)
    page = html.unescape((out / "report.html").read_text())
    assert all(text in page for text in lasting) and advice not in page
