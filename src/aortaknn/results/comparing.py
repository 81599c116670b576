"""Holding automatic results against masks and readers. The workflow and `evaluate` both write these files."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from aortaknn._base.storage import write_json
from aortaknn._base.tables import write_table
from aortaknn.evaluation.agreement import agreement_tables
from aortaknn.evaluation.detection_tables import detection_tables, film_dice
from aortaknn.evaluation.raters import model_comparison, rater_tables
from aortaknn.evaluation.readings import BUNDLED, MASKS, SOFTWARE, Reading
from aortaknn.evaluation.roc import by_area, ranking
from aortaknn.io.study import NOT_INDEPENDENT
from aortaknn.results.figures.scores import agreement_figure, detection_figure, pixel_figure, rater_figure
from aortaknn.results.judging import JudgedFilm
from aortaknn.results.outputs import Outputs

_NOT_BLIND = "Not independent: a reader saw aortaknn's result"


@dataclass(frozen=True)
class Truth:
    """What is known of the films, besides their masks."""

    patients: Mapping[str, str]  # by id
    readings: Sequence[Reading] = ()
    dependent_masks: Collection[str] = ()  # the ids of those that began as our own prediction
    bundled: Sequence[Mapping[str, Any]] | None = (
        None  # the bundled model's scores, to compare a trained one with
    )
    facts: Mapping[str, Any] = field(default_factory=lambda: {"warnings": []})  # for the report


def write_comparison(
    outputs: Outputs, films: Sequence[JudgedFilm], truth: Truth, cutoffs: Sequence[int], seed: int, note: str
) -> list[str]:
    """`films` are in the order of their ids. Returns the warnings."""
    masked = [film for film in films if film.annotated]
    if any(film.score["id"] in truth.dependent_masks for film in masked):
        note = "; ".join(filter(None, [note, NOT_INDEPENDENT]))
    scores = {film.score["id"]: film.score for film in films}
    read = {one.id for one in truth.readings if not one.adjudicates}  # an adjudicator saw those readings
    ratings = [
        *(one for one in truth.readings if one.id in scores and not (one.adjudicates and one.id in read)),
        *(Reading.of_row(film.annotated, MASKS) for film in masked if film.annotated),
    ]
    rated = {one.id for one in ratings}
    ratings += [Reading.of_row(row, SOFTWARE) for id, row in scores.items() if id in rated]
    ratings += [Reading.of_row(row, BUNDLED) for row in truth.bundled or () if row["id"] in rated]

    if masked:
        _write_mask_agreement(outputs, masked, truth, seed, note)
    tables = rater_tables(
        ratings, truth.patients, {id: row["status"] for id, row in scores.items()}, cutoffs, seed
    )
    sighted = Counter(one.reader for one in ratings if one.blind is False)
    if any(one.blind is not None for one in ratings):
        tables.agreement["independent"] = ~tables.agreement[["rater", "against"]].isin(list(sighted)).any(
            axis=1
        )
    note = "; ".join(filter(None, [note, _NOT_BLIND if sighted else ""]))
    write_table(outputs.reader_agreement, tables.agreement, note)
    write_table(outputs.reader_scores, tables.scores, note)
    write_table(outputs.reader_categories, tables.categories, note)
    if truth.readings:  # masks have a figure of their own
        rater_figure(*tables, outputs.reader_figure, note)
    if truth.bundled is not None:
        write_table(outputs.model_comparison, model_comparison(tables.scores, seed), note)
    warnings = list(truth.facts["warnings"])
    warnings += [
        f"Readings by {reader!r} that were not blind: {count}. That reader saw the software's result, so "
        "their agreement is not independent of it."
        for reader, count in sorted(sighted.items())
    ]
    if unscored := [id for id, row in scores.items() if row.get("aac24") is None]:
        warnings.append(
            f"Films with a truth but no automatic AAC-24 are left out of its agreement ({len(unscored)}): "
            f"{', '.join(map(repr, unscored))}."
        )
    write_json(outputs.evaluation_facts, {**truth.facts, "warnings": warnings, "cutoffs": list(cutoffs)})
    return warnings


def _write_mask_agreement(
    outputs: Outputs, films: Sequence[JudgedFilm], truth: Truth, seed: int, note: str
) -> None:
    annotated = [film.annotated for film in films if film.annotated]
    patients = [truth.patients[row["id"]] for row in annotated]
    independent = [row["id"] not in truth.dependent_masks for row in annotated]
    histograms = by_area([film.histogram for film in films], [film.pixel_mm2 for film in films])
    agreement = agreement_tables([film.score for film in films], annotated, patients, seed)
    detection = detection_tables([film.detection for film in films], patients, seed)
    measures = pd.concat(
        [_pixel_measures(histograms, patients, seed), detection.measures, agreement.measures]
    )
    by_image = pd.DataFrame(map(_film_row, films, annotated, patients))
    write_table(outputs.annotated_scores, pd.DataFrame(annotated), note)
    write_table(outputs.agreement, measures.reset_index(drop=True).assign(independent=all(independent)), note)
    write_table(outputs.agreement_by_image, by_image.assign(independent=independent), note)
    pixel_figure({"detector": histograms}, outputs.pixel_figure, note)
    detection_figure(*detection, outputs.detection_figure, note)
    agreement_figure(*agreement, outputs.agreement_figure, note)


def _pixel_measures(histograms: Sequence[np.ndarray], patients: Sequence[str], seed: int) -> pd.DataFrame:
    pixels = ranking(histograms, patients, seed).columns()
    rows = [
        (f"pixel_{name}", pixels[name], pixels[f"{name}_low"], pixels[f"{name}_high"], len(histograms))
        for name in ("auc", "average_precision")
    ]
    return pd.DataFrame(rows, columns=["measure", "value", "low", "high", "films"])


def _film_row(film: JudgedFilm, truth: dict[str, Any], patient: str) -> dict[str, Any]:
    own = ranking([film.histogram])
    return {
        "id": truth["id"],
        "patient": patient,
        "aac24": film.score.get("aac24"),
        "annotated_aac24": truth["aac24"],
        "auc": own.auc[0],
        "average_precision": own.average_precision[0],
        "dice": film_dice(film.detection),
    }
