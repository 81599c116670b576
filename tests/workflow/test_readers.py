"""Studies that have readings and no masks, and studies that apply a saved model."""

import shutil

import pandas as pd
import pytest
from PIL import Image

from aortaknn import evaluate, load_model, predict
from aortaknn._base.tables import read_table
from aortaknn.io import load_film, read_sheet
from aortaknn.scoring import score_film

pytestmark = pytest.mark.slow


def test_an_applied_model_gives_what_predict_and_evaluate_give(finished, fresh):
    shutil.copy(finished.out / "model.npz", fresh.path)
    (fresh.films / "broken.png").write_text("no image")
    fresh.edit_sheet(
        lambda sheet: pd.concat(
            [sheet, pd.DataFrame([{"id": "broken", "image": "broken.png", "patient": "new"}])]
        )
    )
    (fresh.path / "grades.csv").write_text("id,aac24\n007,3\nNA,9\n../x,0\n")
    settings = "--config", "model=model.npz", "readings=grades.csv"
    assert "trained on 6 of the films that it is judged on" in fresh.run(*settings)
    assert not list(fresh.out.glob("work/examples")) and not (fresh.out / "model.npz").exists()
    assert fresh.pending(model="model.npz", readings="grades.csv") == {}

    own = fresh.path / "own"
    assert list(predict(fresh.path / "model.npz", fresh.films / "samples.csv", own).failures) == ["broken"]
    evaluate(own, [fresh.films / "samples.csv", fresh.path / "grades.csv"])
    for path in own.glob("maps/*"):
        assert path.read_bytes() == (fresh.out / "maps" / path.name).read_bytes()
    for name in ("agreement", "agreement_by_image", "scores_annotated", "reader_agreement", "reader_scores"):
        tables = [
            read_table(folder / f"tables/{name}.csv").drop(columns="data") for folder in (own, fresh.out)
        ]
        pd.testing.assert_frame_equal(*tables, check_exact=True)

    (fresh.out / "overlays/7.png").unlink()
    assert any(
        rule.startswith("map_batch") for rule in fresh.pending(model="model.npz", readings="grades.csv")
    )
    with pytest.raises(SystemExit, match="nothing is trained"):
        fresh.plan("paper", model="model.npz")


def test_evaluating_a_study_gives_its_own_figures_and_lasts_until_its_next_run(rerun):
    before = rerun.outputs()
    (rerun.path / "grades.csv").write_text("id,aac24\n007,3\nNA,9\n")
    evaluate(rerun.out, rerun.path / "grades.csv")
    assert {"figures/reader_agreement.png", "tables/agreement.csv"} <= set(rerun.outputs())
    (rerun.out / "tables/agreement.csv").unlink()
    evaluate(rerun.out, [rerun.films / "samples.csv", rerun.path / "grades.csv"])
    assert (rerun.out / "tables/agreement.csv").read_bytes() == before["tables/agreement.csv"]
    rerun.run()
    assert rerun.outputs() == before


def test_training_from_readings_never_sees_the_held_out_patients(fresh):
    films = [load_film(row) for row in read_sheet(fresh.films / "samples.csv") if row.mask]
    grades = pd.DataFrame([{"id": film.id, **score_film(film, film.mask).cells} for film in films])
    grades.to_csv(fresh.path / "grades.csv", index=False)
    fresh.edit_sheet(lambda sheet: sheet.drop(columns="mask"))
    settings = "--config", "readings=grades.csv"
    fresh.run(*settings)
    assert load_model(fresh.out / "work/model.npz").detectors["learnt"].second is not None
    assert read_table(fresh.out / "tables/model_comparison.csv")["films"].tolist() == [6] * 3
    is_better = (
        read_table(fresh.out / "tables/model_comparison.csv")["difference"][1] <= 0
    )  # two patients have no ICC
    assert (load_model(fresh.out / "model.npz").detectors["learnt"].second is not None) == is_better
    assert "the bundled one" in (fresh.out / "report.html").read_text()

    before = fresh.outputs()
    grades.loc[grades["id"].isin(["007", "7", "a$(b)"]), grades.columns[1:]] = 0  # all of patient a
    grades.to_csv(fresh.path / "grades.csv", index=False)
    fresh.run("scores", "model", *settings)
    after = fresh.outputs()
    folds = {name.split("-")[1]: before[name] == after[name] for name in before if "detectors/" in name}
    assert folds == {"a": True, "a__b_": False}
    assert (
        before["maps/007.tif"] == after["maps/007.tif"]
        and before["work/model.npz"] != after["work/model.npz"]
    )

    (fresh.path / "other.csv").write_text("id,aac24\n007,3\nNA,9\n7,20\n")
    found = evaluate(fresh.out, fresh.path / "other.csv").agreement.query("measure == 'aac24_bias'")
    compared = read_table(fresh.out / "tables/model_comparison.csv").set_index("measure").loc["aac24_bias"]
    assert compared[["trained", "bundled", "films"]].tolist() == [*found["value"], 3]


def test_masks_that_cannot_train_alone_still_help_the_readings(fresh):
    Image.new("L", Image.open(fresh.films / "masks/sim0003.png").size).save(fresh.films / "masks/sim0003.png")
    fresh.edit_sheet(
        lambda sheet: sheet[:3].assign(mask=[sheet["mask"][0], "", sheet["mask"][2]], aac24=[9, 0, 0])
    )
    fresh.run("scores", "model")
    assert "inserted" in "".join(load_model(fresh.out / "work/model.npz").detectors["learnt"].patch_films)
    assert "can still be made" in fresh.run("paper", fails=True)


def test_a_studys_own_model_is_applied_in_its_folder_though_no_graded_film_can_be_scored(rerun):
    shutil.rmtree(rerun.path / ".snakemake")
    (rerun.path / "new.csv").write_text(
        "id,image,aac24\ngood,my films/images/sim0002.dcm,\nlost,lost.png,4\n"
    )
    model = (rerun.out / "model.npz").read_bytes()
    assert "left out of its agreement" in rerun.run(
        "--config", "samples=new.csv", "model=my results/model.npz"
    )
    assert (rerun.out / "model.npz").read_bytes() == model and (rerun.out / "report.html").exists()
    assert read_table(rerun.out / "tables/scores.csv")["aac24"].notna().tolist() == [True, False]
