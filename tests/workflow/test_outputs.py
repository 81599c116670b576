import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from sklearn.metrics import roc_auc_score

from aortaknn import load_model
from aortaknn._base.tables import read_table
from aortaknn.cli import main
from aortaknn.io import load_film, read_sheet
from aortaknn.metrics import METRICS
from aortaknn.settings import read_config, resolve
from aortaknn.votes import VOTES


def test_every_metric_has_its_row_and_beats_chance(finished):
    auc = read_table(finished.out / "tables/auc.csv")
    assert list(auc["metric"]) == list(METRICS)
    assert list(auc)[:8] == [
        "feature_set",
        "metric",
        "vote",
        "k",
        "auc",
        "auc_low",
        "auc_high",
        "average_precision",
    ]
    assert (auc["auc"] > 0.65).all()
    assert "Simulated images" in (finished.out / "figures/roc.svg").read_text()


def test_ids_stay_intact_and_write_nothing_outside_outdir(finished):
    rows = read_sheet(finished.films / "samples.csv")
    scores = read_table(finished.out / "tables/scores.csv")
    assert list(scores["id"]) == sorted(["007", "7", "NA", "Müller 1", "a$(b)", "<b>x</b>", "../x"])
    assert set(read_table(finished.out / "tables/auc_by_image.csv")["id"]) == {r.id for r in rows if r.mask}
    assert {finished.out / name for name in scores["map"]} == set((finished.out / "maps").iterdir())
    assert {path.name for path in finished.path.iterdir()} == {
        ".snakemake",
        "config.yaml",
        "my films",
        "my results",
    }
    assert not list(finished.out.glob("x.*"))


def test_the_reported_auc_is_that_of_the_written_maps(finished):
    maps = read_table(finished.out / "tables/scores.csv").set_index("id")["map"]
    truth, found, areas = [], [], []
    for row in read_sheet(finished.films / "samples.csv"):
        film, probability = (
            load_film(row, load_model().read_options),
            tifffile.imread(finished.out / maps[row.id]),
        )
        assert probability.dtype == np.float32 and not probability[~film.region].any()
        if row.mask:
            truth.append(film.mask[film.region])
            found.append(probability[film.region])
            areas.append(np.full(film.region.sum(), np.prod(film.spacing_mm)))
    # The table's histograms tie the pixels that differ by float32's rounding alone.
    reported = read_table(finished.out / "tables/agreement.csv").set_index("measure")["value"]["pixel_auc"]
    assert reported == pytest.approx(
        roc_auc_score(np.concatenate(truth), np.concatenate(found), sample_weight=np.concatenate(areas)),
        abs=5e-4,
    )
    assert reported > 0.9


def test_predict_gives_the_workflows_result_for_an_unlabelled_film(finished, fresh):
    fresh.edit_sheet(lambda sheet: sheet[sheet["mask"] == ""])
    arguments = finished.out / "model.npz", fresh.films / "samples.csv", "--out", fresh.out
    assert main(["predict", *map(str, arguments)]) == 0
    predicted, expected = (read_table(study.out / "tables/scores.csv") for study in (fresh, finished))
    pd.testing.assert_frame_equal(
        predicted.drop(columns="data"), expected[:1].drop(columns="data"), check_dtype=False, check_exact=True
    )
    (name,) = predicted["map"]
    assert (fresh.out / name).read_bytes() == (finished.out / name).read_bytes()


def test_provenance_has_the_settings_and_every_inputs_checksum(finished):
    settings = read_config(finished.out / "provenance/config.yaml")
    assert settings == resolve(read_config(finished.path / "config.yaml"))
    lines = (finished.out / "provenance/inputs.sha256").read_text().splitlines()
    assert len(lines) == 1 + 7 + 6 + 7  # the sheet, images, masks and landmarks
    for digest, name in (line.split("  ") for line in lines):
        assert hashlib.sha256((finished.path / name).read_bytes()).hexdigest() == digest
    assert f"numpy=={np.__version__}" in (finished.out / "provenance/versions.txt").read_text()


@pytest.mark.slow
def test_the_optional_targets_share_the_folds(rerun):
    rerun.run(rerun.out.name + "/hubness/radiographs.csv", "baselines")
    votes = read_table(rerun.out / "hubness/radiographs.csv")
    assert len(votes) == len(METRICS) * len(VOTES)
    assert list(votes.query("vote == 'knn'")["auc"]) == list(read_table(rerun.out / "tables/auc.csv")["auc"])
    baselines = read_table(rerun.out / "tables/baselines.csv").set_index("method")["auc"]
    assert {"gradient_boosting", "random_forest"} < set(baselines.index) and (baselines > 0.65).all()
    assert baselines["detector"] == read_table(rerun.out / "tables/agreement.csv")["value"][0]


@pytest.mark.slow
def test_unannotated_films_that_cannot_be_read_fail_alone_and_a_users_mask_stays(finished, rerun):
    (rerun.films / "cut.dcm").write_bytes((rerun.films / "images/sim0007.dcm").read_bytes()[:9000])
    (rerun.out / "masks/mine.png").write_bytes(b"my own")
    more = [
        {"id": "cut", "image": "cut.dcm"},
        {"id": "mine", "image": "images/sim0007.dcm"},
        {"id": "no size", "image": "images/sim0001.dcm", "spacing_mm": "unknown"},
        {"id": "no file", "image": "images/gone.dcm"},
    ]
    rerun.edit_sheet(lambda sheet: pd.concat([sheet, pd.DataFrame(more).assign(patient="new")]))
    said = rerun.run()
    scores = read_table(rerun.out / "tables/scores.csv").set_index("id")
    failed = scores[scores["status"] == "failed"]
    assert list(failed.index) == ["cut", "no file", "no size"] and failed["aac24"].isna().all()
    assert list(scores.drop([*failed.index, "mine"])["aac24"]) == list(
        read_table(finished.out / "tables/scores.csv")["aac24"]
    )
    assert (
        scores.at["mine", "landmarks_source"] == "found"
        and len(read_table(rerun.out / "landmarks/mine.csv")) == 16
    )
    assert (rerun.out / "masks/mine.png").read_bytes() == b"my own" and "mine.png is your own file" in said
    report = (rerun.out / "report.html").read_text()
    for words in ("cut.dcm", "gone.dcm", "spacing_mm is"):
        assert words in said and words in report
    assert len(list(rerun.out.glob("maps/*"))) == len(list(rerun.out.glob("overlays/*"))) == 8
    assert "cut.dcm" not in (rerun.out / "provenance/inputs.sha256").read_text()


def test_predict_and_a_study_keep_out_of_each_others_folders(rerun, fresh, capsys):
    before, arguments = (
        rerun.outputs(),
        [str(rerun.out / "model.npz"), str(fresh.films / "images/sim0007.dcm")],
    )
    assert main(["predict", *arguments, "--out", str(rerun.out)]) == 1
    assert "a study's own results" in capsys.readouterr().err and rerun.outputs() == before
    main(["predict", *arguments, "--out", str(rerun.path / "predicted")])
    with pytest.raises(SystemExit, match="aortaknn predict"):
        rerun.plan(outdir="predicted")


@pytest.mark.parametrize("release", sorted(Path(__file__).parents[1].glob("released/*/columns.json")))
def test_the_tables_keep_their_released_columns_in_order(finished, release):
    for name, columns in json.loads(release.read_text()).items():
        assert [
            column for column in read_table(finished.out / "tables" / name) if column in columns
        ] == columns
