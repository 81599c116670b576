"""No slip loses a model, a reader's edit or a user's file, and the right run then ends as a fresh one."""

import random
import shutil
import subprocess
import sys

import msgspec
import pytest
import yaml

from aortaknn import InputError, analyse, evaluate, read_radiograph
from aortaknn._base.tables import read_table
from aortaknn.pipeline.steps import summarize_scores
from aortaknn.results.folder import ResultsFolder
from aortaknn.review.folder import ReviewFolder
from aortaknn.review.publishing import publish


def review(study, id="007"):
    folder = ReviewFolder(study.out, "A. Reader")
    folder.edit(id, folder.view(id)["revision"], {"action": "reject"})
    return publish(folder.results)


def test_a_dry_run_says_what_has_changed_and_what_would_be_set_aside(rerun):
    before, plan = rerun.outputs(), rerun.plan("scores", min_deposit_mm2=3)
    assert plan.said.splitlines() == [
        "Changed since the last run: the setting min_deposit_mm2.",
        "Outdated results would be moved to my results/outdated: report.html.",
    ]
    said = rerun.plan("paper", seed=1).said
    assert "model.npz, report.html" in said and "maps/ (7 files)" in said
    assert "report.html." in rerun.plan("paper", neighbors=9).said and rerun.outputs() == before


@pytest.mark.slow
def test_outdated_results_are_set_aside_and_a_users_edit_stays(finished, rerun):
    (rerun.out / "masks/007.png").write_bytes(b"corrected")
    shutil.rmtree(rerun.path / ".snakemake")
    said = rerun.run("my results/provenance/config.yaml", "--config", "seed=1")
    assert "Earlier results are kept in my results/outdated/" in said and "model.npz" in said
    assert {name for name in rerun.outputs() if not name.startswith(("work/", "provenance/"))} == {
        "masks/007.png",
        *("private/key.csv", "private/register.json"),  # what identifies anyone never leaves that folder
    }
    for name, content in finished.outputs().items():
        assert name.startswith(
            ("work/", "private/", "provenance/config", "provenance/versions", "masks/007")
        ) or rerun.kept(name) == [content]


def test_review_leaves_a_studys_table_with_a_users_column_alone(rerun):
    table = rerun.out / "tables/scores.csv"
    read_table(table).assign(mine=1).to_csv(table, index=False)
    edited = table.read_bytes()
    assert "scores.csv was not written by aortaknn" in review(rerun) and table.read_bytes() == edited
    assert "summarize_scores" in rerun.pending()  # which keeps it in outdated/, and gives the reviewed scores


def test_a_review_follows_its_film_to_another_id_and_a_studys_own_sheet_is_not_rewritten(rerun):
    assert review(rerun) == ""
    folder, sheet = ResultsFolder(rerun.out, displaces=True), rerun.out / "reviewed/samples.csv"
    sheet.write_text("mine")
    record = folder.record("007")
    folder.save(msgspec.structs.replace(record, id="sub/007", score=record.score | {"id": "sub/007"}))
    assert summarize_scores(folder, str(sheet), {"sub/007": [], "7": []}, [], None, 0) == []
    scores = read_table(rerun.out / "tables/scores.csv")
    assert scores.loc[0, ["id", "reviewed", "aac24"]].tolist() == ["sub/007", "corrected", 0]
    assert sheet.read_text() == "mine"


def test_the_records_of_an_unfinished_run_reach_no_table(rerun):
    (rerun.out / "work/made/scores").unlink()
    assert "unfinished" in review(rerun)
    with pytest.raises(InputError, match="unfinished"):
        evaluate(rerun.out, rerun.films / "samples.csv")


def test_a_dry_run_converts_no_earlier_releases_folder(fresh):
    (listed := fresh.out / "provenance/outputs.json").parent.mkdir(parents=True)
    listed.write_text('{"files": []}')
    assert fresh.pending() and list(fresh.outputs()) == ["provenance/outputs.json"]


@pytest.mark.slow
def test_a_failed_job_and_a_far_outdir_delete_nothing(tmp_path):
    def run(*settings):
        words = ["../../results/provenance/config.yaml", "--config", "outdir=../../results", *settings]
        return subprocess.run(
            [sys.executable, "-m", "aortaknn", "run", *words], cwd=home, capture_output=True
        ).returncode

    home, written = tmp_path / "a/b", tmp_path / "results/provenance/config.yaml"
    (mine := home / "results/provenance/config.yaml").parent.mkdir(parents=True)
    mine.write_text("mine")
    assert run() == run("seed=1") == 0 and mine.read_text() == "mine"
    earlier = written.read_bytes()
    (home / "damaged.npz").write_text("no model")
    assert run("model=damaged.npz") == 1 and written.read_bytes() == earlier
    assert run("seed=2") == 0 and "seed: 2" in written.read_text()


@pytest.mark.parametrize("settings", [{}, {"model": "bundled"}])
@pytest.mark.parametrize(
    "cells", [{"landmarks": "typo.csv"}, {"spacing_mm": "0,2,"}, {"image": "disk/gone.dcm"}]
)
def test_a_scored_film_that_cannot_be_read_now_stops_the_run_and_changes_nothing(rerun, settings, cells):
    def spoil(sheet):
        for column, cell in cells.items():
            sheet.loc[sheet["id"] == "../x", column] = cell
        return sheet

    before = rerun.outputs()
    rerun.edit_sheet(spoil)
    with pytest.raises(SystemExit, match=r"(?s)\.\./x.*Nothing was changed"):
        rerun.plan(**settings)
    assert rerun.outputs() == before


def typo(study):
    sheet = (study.films / "samples.csv").read_bytes()
    study.edit_sheet(lambda sheet: sheet.replace({"id": {"../x": "../c"}}))
    study.run("maps")
    (study.films / "samples.csv").write_bytes(sheet)


def missing_disk(study):
    (study.films / "images").rename(study.films / "unmounted")
    study.run("--config", "model=bundled", fails=True)
    (study.films / "unmounted").rename(study.films / "images")


def damaged_film(study):
    study.run("maps", "--config", "model=bundled")
    whole, earlier = (image := study.films / "images/sim0007.dcm").read_bytes(), study.outputs()
    image.write_bytes(whole[:9000])
    assert "earlier result was kept" in study.run("--config", "model=bundled", fails=True)
    assert all(
        study.outputs()[name] == earlier[name] for name in earlier if "%2Fx." in name and "mapped" not in name
    )
    image.write_bytes(whole)


def another_target(study):
    study.run("scores", "--config", "category_cutoffs=[1,3]")


def another_model(study):
    study.run("model", "--config", "detector={neighbors: 12}")


def kill(study):
    (study.out / "work/made/scores").unlink(missing_ok=True)
    shutil.rmtree(study.out / "work/mapped", ignore_errors=True)
    study.kill_once_written("work/mapped/*", "--config", "min_deposit_mm2=9")


@pytest.mark.slow
def test_random_slips_and_then_the_right_run(finished, rerun, tmp_path):
    assert review(rerun) == ""
    unslipped = rerun.copy(tmp_path / "unslipped")
    unslipped.run()
    mine = {"notes.txt": b"mine", "tables/mine.csv": b"a,b", "maps/mine.tif": b"mine"}
    for name, content in mine.items():
        (rerun.out / name).write_bytes(content)
    (rerun.out / "tables/auc.csv").write_bytes(b"edited")
    reading, models = rerun.outputs()["reviewed/corrections/007.json"], {rerun.outputs()["model.npz"]}
    slips = [typo, missing_disk, damaged_film, another_target, another_model, kill]
    for slip in [
        *random.Random(0).sample(slips, len(slips)),
        lambda study: study.run("--forcerun", "summarize_paper"),
    ]:
        slip(rerun)
        now = rerun.outputs()
        models |= {now.get("model.npz")} - {None}
        assert models <= {now.get("model.npz"), *rerun.kept("model.npz")}, slip
        assert b"edited" in [now.get("tables/auc.csv"), *rerun.kept("tables/auc.csv")], slip
        assert mine.items() <= now.items() and now["reviewed/corrections/007.json"] == reading, slip
    expected = unslipped.outputs() | mine
    assert (
        len(models) == 3 and {name for name in now | expected if now.get(name) != expected.get(name)} == set()
    )


@pytest.mark.slow
def test_an_applied_model_takes_a_setting_at_its_usual_value_and_records_its_own(fresh):
    fresh.edit_sheet(lambda sheet: sheet[:1].assign(mask=""))
    bundled = analyse(fresh.films / "images/sim0001.dcm", corners=fresh.films / "landmarks/sim0001.csv")
    for given, band in (([], 45), (["region_ahead_mm=34"], 34)):
        fresh.run("scores", "--config", "model=bundled", *given)
        mapped = read_radiograph(fresh.out / "maps/007.tif").pixels
        assert (mapped > 0).sum() / (bundled.probability > 0).sum() == pytest.approx(
            (band + 3) / 48, abs=0.03
        )
        assert yaml.safe_load((fresh.out / "provenance/config.yaml").read_text())["region_ahead_mm"] == band
