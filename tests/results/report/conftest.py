"""Folders of results that are made up, so that no detector has to run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from aortaknn._base.storage import write_json
from aortaknn._base.tables import write_table
from aortaknn.evaluation.agreement import agreement_tables
from aortaknn.evaluation.raters import model_comparison, rater_tables
from aortaknn.evaluation.readings import Reading
from aortaknn.io import ReadOptions, SheetRow, file_token
from aortaknn.results.consensus import grades_digest
from aortaknn.results.figures.scores import agreement_figure
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.outputs import Outputs
from aortaknn.results.provenance import write_settings
from aortaknn.results.readings import ReadingRecord, measuring_settings, with_score
from aortaknn.results.records import FilmRecord, Index, Source
from aortaknn.results.report import write_report
from aortaknn.results.tables import SCORE_COLUMNS
from aortaknn.scoring import CELLS
from aortaknn.scoring.grades import category
from aortaknn.settings import resolve

NOTE = "Simulated images"
DETECTOR = {
    "feature_set": "learnt",
    "metric": "optimized",
    "vote": "knn",
    "neighbors": 150,
    "second_pass": True,
}


def score_row(id, aac24=0, **changes):
    cells = {cell: int(np.clip(aac24 - 3 * place, 0, 3)) for place, cell in enumerate(CELLS)}
    row = {"id": id, "aac24": aac24, "aac8": 1, **cells, "category": category(aac24, (2, 6)), "deposits": 1}
    row |= {
        "area_mm2": 9.0,
        "min_deposit_mm2": 1.0,
        "threshold": 0.25,
        "feature_set": "learnt",
        "model": "1e5",
    }
    row |= {"status": "check" if changes.get("flags") else "ok", "aac24_low": aac24, "aac24_high": aac24}
    return row | {"spacing_mm": "0.2x0.25", "landmarks_source": "given"} | changes


@dataclass
class Folder:
    """Each method adds what one part of a run would write."""

    out: Outputs

    def scores(self, films, failed=(), side=60):
        """`films` maps each id to its AAC-24, or to the cells of its row."""
        rows = [
            score_row(id, **(own if isinstance(own, dict) else {"aac24": own})) for id, own in films.items()
        ]
        lost = [{"id": id, "status": "failed", "flags": "unreadable", "reason": "no image"} for id in failed]
        for row in rows + lost:
            self._record(row)
        Index([row["id"] for row in rows + lost]).save(self.out.index)
        picture = self.out.root / "grain.png"
        Image.fromarray(np.random.default_rng(0).integers(90, 160, (side, side), np.uint8)).save(picture)
        for token in map(file_token, films):
            for path in (self.out.overlay(token), self.out.explanation(token)):
                path.parent.mkdir(exist_ok=True)
                path.hardlink_to(picture)
        self.automatic = {row["id"]: row.get("aac24_automatic", row["aac24"]) for row in rows}
        return self

    def _record(self, row):
        source = Source(SheetRow(row["id"], "film", "mask"), {}, ReadOptions(), True, None, 1.0, [2, 6], None)
        automatic = {
            name: row[f"{name}_automatic"] for name in ("aac24", "model") if f"{name}_automatic" in row
        }
        score = {name: value for name, value in row.items() if name in SCORE_COLUMNS and name != "reviewed"}
        columns = [(name, value) for name, value in row.items() if name not in SCORE_COLUMNS]
        record = FilmRecord(
            id=row["id"],
            score={"flags": ""} | score | automatic,
            source=source,
            columns=columns,
            note=NOTE,
            method={} if row["status"] == "failed" else {"interval_patients": 0, "detector": DETECTOR},
        )
        ResultsFolder(self.out.root).save(record)
        if verdict := row.get("reviewed"):
            reading = ReadingRecord(
                grades=Reading(row["id"], "Ann", None),
                image_checksum=None,
                verdict=verdict,
                finished=row["status"] == "ok",
                settings=measuring_settings(source),
            )
            with_score(reading, {"flags": ""} | score).save(self.out.review.reading(file_token(row["id"])))

    def masks(self, truth, drawn=False, **columns):
        annotated = [score_row(id, aac24) for id, aac24 in truth.items()]
        tables = agreement_tables(
            [score_row(id, self.automatic[id]) for id in truth], annotated, list(truth), 0
        )
        names = ["pixel_auc", "pixel_average_precision", "dice", "deposit_sensitivity"]
        pixels = pd.DataFrame({"measure": names, "value": 0.8, "low": 0.7, "high": 0.9, "films": len(truth)})
        write_table(self.out.annotated_scores, pd.DataFrame(annotated), NOTE)
        write_table(self.out.agreement, pd.concat([pixels, tables.measures]).assign(**columns), NOTE)
        write_table(
            self.out.agreement_by_image, pd.DataFrame({"id": list(truth), "dice": 0.5, **columns}), NOTE
        )
        if drawn:
            agreement_figure(*tables, self.out.agreement_figure, NOTE)
        return self

    def read(self, reader, totals, **role):
        """Finished readings from the review page. `role` has `blind` and `adjudicates`."""
        folder = ResultsFolder(self.out.root)
        for id, total in totals.items():
            reading = ReadingRecord(
                grades=Reading(id, reader, None, **{"blind": False} | role),
                image_checksum=None,
                verdict="corrected",
                finished=True,
                settles=grades_digest(folder.readings(id).get(id, ())),
            )
            folder.keep_reading(with_score(reading, score_row(id, total, flags="")), None)
        return self

    def readers(self, grades, training=None):
        """`grades` maps each rater but the software to its totals by id."""
        ratings = [
            Reading(id, rater, total)
            for rater, totals in ({"aortaknn": self.automatic} | grades).items()
            for id, total in totals.items()
        ]
        ids = list(self.automatic)
        tables = rater_tables(ratings, dict(zip(ids, ids, strict=True)), dict.fromkeys(ids, "ok"), (2, 6), 0)
        for path, table in zip(self.out.reader_tables, tables, strict=True):
            write_table(path, table, NOTE)
        facts = {"cutoffs": [2, 6], "warnings": []}
        if training:
            write_table(self.out.model_comparison, model_comparison(tables.scores, 0), NOTE)
        write_json(self.out.evaluation_facts, facts | {"training": training})
        return self

    def provenance(self):
        write_settings(folder := ResultsFolder(self.out.root), resolve({}))
        settings = {"detector": DETECTOR, "category_cutoffs": [2, 6], "interval_patients": 0}
        settings |= {"region_behind_mm": 3, "region_ahead_mm": 45}
        for record in map(folder.record, folder.index().ids):
            record.method = {} if record.failure else settings
            folder.save(record)
        return self

    def trained(self, films, **counts):
        cohort = {"films": films, "patients": films, "test_films": None, **counts}
        settings = {"scales": [1, 2], "scale_unit": "mm", "points_per_image": 500, "folds": 5}
        write_json(
            self.out.study_facts,
            {
                "cohort": cohort,
                "settings": settings | {"smoothing_mm": [1.2, 0.45], "experiment_ahead_mm": 41},
            },
        )
        return self.provenance()

    def experiment(self, aucs, below=0.02, above=0.03):
        """Each paired interval reaches `below` and `above` the later metric's difference from the earlier."""
        method = {"feature_set": "all", "vote": "knn"}
        rows = [method | {"metric": metric, "auc": auc} for metric, auc in aucs.items()]
        ends = {"auc_low": 0.6, "auc_high": 0.95, "average_precision": 0.4}
        ends |= {"average_precision_low": 0.3, "average_precision_high": 0.5}
        write_table(self.out.auc, pd.DataFrame(rows).assign(**ends), NOTE)
        pairs = pd.DataFrame(
            [
                (later["metric"], earlier["metric"], later["auc"] - earlier["auc"])
                for place, later in enumerate(rows)
                for earlier in rows[:place]
            ],
            columns=["metric", "against_metric", "auc_difference"],
        ).assign(**method, against_feature_set="all", against_vote="knn")
        pairs["auc_difference_low"] = pairs["auc_difference"] - below
        pairs["auc_difference_high"] = pairs["auc_difference"] + above
        write_table(self.out.auc_differences, pairs, NOTE)
        stated = {"feature_sets": ["all"], "metrics": list(aucs), "votes": ["knn"], "neighbors": 9}
        write_json(self.out.experiment_facts, {"settings": stated})
        return self

    def report(self, warnings=()):
        write_report(folder := ResultsFolder(self.out.root), folder.films(), warnings, self.out.report)
        return self.out.report.read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    return lambda: Folder(Outputs(tmp_path_factory.mktemp("results")))


@pytest.fixture
def folder(new_folder):
    return new_folder()
