import shutil
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from aortaknn import InputError, evaluate, load_model, predict, read_radiograph
from aortaknn._base.tables import read_table
from aortaknn.cli import main
from aortaknn.io import load_film, read_sheet
from aortaknn.simulate import cohort_rows, write_film

OWN = {
    "Visit date": ["2020-01-02", "03/04/2021", ""],
    "t_score": ["-1.5", "007", "=1+1"],
    "Status": list("abc"),
}


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for number in range(1, 5):
        write_film(folder, number, 0)
    sheet = pd.DataFrame(cohort_rows(3)).assign(patient=["p", "p", "q"], aac24=["3", "", "11"], **OWN)
    sheet.to_csv(folder / "samples.csv", index=False)
    with chdir(folder):  # the folder keeps the warning, which names the sheet as later runs do
        (warning,) = predict(None, "samples.csv", "out").warnings
    assert "holds masks and grades, which `predict` does not use" in warning
    return folder


@pytest.fixture
def cohort(scored, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(scored, tmp_path / "moved"))
    return tmp_path / "moved"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_sheets_columns_the_deposits_and_the_pixel_size_leave_the_tool(scored):
    scores = pd.read_csv(scored / "out/tables/scores.csv", dtype=str, keep_default_na=False)
    assert scores[
        ["patient", "sheet_aac24", "Visit date", "t_score", "sheet_Status"]
    ].T.to_numpy().tolist() == [
        ["p", "p", "q"],
        ["3", "", "11"],
        OWN["Visit date"],
        ["-1.5", "007", "'=1+1"],
        OWN["Status"],
    ]
    deposits = read_table(scored / "out/tables/deposits.csv")
    for row in read_table(scored / "out/tables/scores.csv").itertuples():
        own, mask = (
            deposits[deposits["id"] == row.id],
            np.asarray(Image.open(scored / f"out/masks/{row.id}.png")),
        )
        assert (len(own), own["pixels"].sum()) == (row.deposits, np.count_nonzero(mask))
        assert mask[own["row"], own["column"]].all() and own["area_mm2"].sum() == pytest.approx(
            row.area_mm2, 1e-4
        )
        with Image.open(scored / f"out/maps/{row.id}.tif") as map_:
            sizes = [25.4 / float(dots) for dots in map_.info["dpi"][::-1]]
        assert sizes == pytest.approx(read_radiograph(scored / f"images/{row.id}.dcm").spacing_mm)
    assert len(deposits)


@pytest.mark.slow
def test_masks_and_grades_together(cohort):
    found = evaluate("out", "samples.csv")
    films = [load_film(row, load_model().read_options) for row in read_sheet("samples.csv")]
    maps = [read_radiograph(f"out/maps/{film.id}.tif").pixels[film.region] for film in films]
    areas = np.repeat([film.pixel_mm2 for film in films], list(map(len, maps)))
    auc = roc_auc_score(
        np.concatenate([film.mask[film.region] for film in films]), np.concatenate(maps), sample_weight=areas
    )
    assert found.masks.set_index("measure").at["pixel_auc", "value"] == pytest.approx(auc, abs=0.002)
    assert found.masks["independent"].all()

    bias = found.agreement.query("measure == 'aac24_bias'").set_index(["rater", "against"])
    ours = read_table("out/tables/scores.csv")["aac24"]
    assert bias.loc[("aortaknn", "reader"), ["value", "films"]].tolist() == [(ours[0] + ours[2] - 14) / 2, 2]
    assert list(bias.index) == [("aortaknn", "reader"), ("aortaknn", "masks"), ("reader", "masks")]
    assert read_table("out/tables/agreement_by_image.csv")["patient"].tolist() == ["p", "p", "q"]
    assert "The software against the readers" in (cohort / "out/report.html").read_text()

    predict(None, "samples.csv", "out")
    assert (cohort / "out/tables/agreement.csv").exists()
    *_, outdated, kept = predict(None, "images/sim0004.dcm", "out").warnings
    assert "evaluation of out must be run again" in outdated and "kept in out/outdated" in kept
    assert len(list(cohort.glob("out/outdated/*/tables/agreement.csv"))) == 1
    assert (
        not list(cohort.glob("out/*/*agreement*"))
        and "readers" not in (cohort / "out/report.html").read_text()
    )


@pytest.mark.slow
def test_our_own_masks_are_no_independent_truth_and_a_later_truth_replaces_them(cohort, capsys):
    sheet = pd.DataFrame(cohort_rows(3))
    sheet.assign(mask="out/" + sheet["mask"]).to_csv("own.csv", index=False)
    assert main(["evaluate", "out", "own.csv"]) == 0
    assert "not independent" in capsys.readouterr().out
    assert not read_table("out/tables/agreement.csv")["independent"].any()
    assert read_table("out/tables/reader_agreement.csv")["data"].str.contains("Not independent").all()
    (cohort / "grades.csv").write_text("id,aac24\nsim0001,2\nsim0002,4\nsim9,1\n")
    assert "match no film are left out (1): 'sim9'" in evaluate("out", "grades.csv").warnings[0]
    assert not (cohort / "out/tables/agreement.csv").exists()


def test_a_nested_film_is_known_by_either_commands_id_unless_that_is_in_doubt(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/scores.csv").write_text("id,aac24\np/a,1\np_b,2\nq/c_d,3\nq_c/d,4\nr/e,5\n")
    (tmp_path / "grades.csv").write_text("id,aac24\nP_a,1\np/b,2\nq_c_d,9\nr/e,5\nr_e,9\n")
    found = evaluate(tmp_path, tmp_path / "grades.csv")
    error = found.agreement.set_index("measure").loc["aac24_mean_absolute_error"]
    assert (error["value"], error["films"]) == (0, 3)
    assert "(2): 'q_c_d', 'r_e'" in found.warnings[0]


def test_a_table_alone_is_judged_by_its_automatic_scores(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/scores.csv").write_text(
        "id,aac24,status,reviewed,aac24_automatic\na,0,ok,corrected,9\nb,4,check,,4\nc,,failed,,\nd,1,ok,,1\n"
    )
    (tmp_path / "grades.csv").write_text("id;aac24\na;0\nb;4\nc;2\nd;NA\n")
    found = evaluate(tmp_path, tmp_path / "grades.csv")
    bias = found.agreement.set_index("measure")[["value", "films"]]
    assert bias.loc[["aac24_bias", "aac24_bias_ok"]].to_numpy().tolist() == [[4.5, 2], [9, 1]]
    assert "no automatic AAC-24 are left out of its agreement (1): 'c'" in found.warnings[1]
    assert "patient column" in found.warnings[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id,aac24\nsim0001,25", "aac24 is '25'"),
        ("id,aac24\nother,2", "(?s)'other'.*ids such as 'sim0001'"),
        ("id,image\nsim0001,images/sim0001.dcm", "neither a mask nor a grade"),
        ("id,image,mask\nsim0001,images/sim0001.dcm,lost.png", "lost.png: no such file"),
        (
            "id,image,mask,landmarks\nsim0001,images/sim0002.dcm,masks/sim0002.png,landmarks/sim0002.csv",
            "another film",
        ),
    ],
)
def test_a_refusal_changes_nothing(cohort, text, said):
    (cohort / "truth.csv").write_text(text)
    before = files(cohort)
    with pytest.raises(InputError, match=said):
        evaluate("out", "truth.csv")
    assert files(cohort) == before


def test_a_users_own_files_are_not_replaced(cohort):
    for name in ("report.html", "tables/reader_agreement.csv"):
        (cohort / "out" / name).write_text("mine")
    before = files(cohort)
    with pytest.raises(InputError, match=r"reader_agreement\.csv was not written by aortaknn"):
        evaluate("out", "samples.csv")
    assert "report.html is your own file" in predict(None, "samples.csv", "out").warnings[-1]
    assert files(cohort) == before
