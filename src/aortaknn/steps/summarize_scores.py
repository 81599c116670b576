"""Gather the mapped films into the scores, and their agreement with the annotations."""

from pathlib import Path

import pandas as pd

from aortaknn.evaluation.agreement import agreement_tables
from aortaknn.evaluation.detection_tables import detection_tables, film_dice
from aortaknn.evaluation.mapped import MappedFilm
from aortaknn.evaluation.roc import ranking
from aortaknn.figures.detectors import pixel_figure
from aortaknn.figures.scores import agreement_figure, detection_figure
from aortaknn.prediction import EXPLANATION_COLUMNS
from aortaknn.scoring.grades import category
from aortaknn.storage import write_json
from aortaknn.tables import write_table


def run(
    mapped: list[Path],
    scores: Path,
    figure: Path,
    warnings: Path,
    patients: list[str],
    category_cutoffs: list[int],
    note: str,
    seed: int,
) -> None:
    films = [MappedFilm.load(path) for path in mapped]
    for row in filter(None, (row for film in films for row in (film.score, film.annotated))):
        row["category"] = category(row["aac24"], category_cutoffs)
    write_table(scores, pd.DataFrame([film.score for film in films]), note)
    explanations = pd.DataFrame(
        [row for film in films for row in film.explanations], columns=EXPLANATION_COLUMNS
    )
    write_table(scores.with_name("explanations.csv"), explanations, note)
    write_json(warnings, [warning for film in films for warning in film.warnings])

    patients = [patient for patient, film in zip(patients, films, strict=True) if film.annotated]
    annotated = [film.annotated for film in films if film.annotated]
    films = [film for film in films if film.annotated]
    histograms = [film.histogram for film in films]
    agreement = agreement_tables([film.score for film in films], annotated, patients, seed)
    detection = detection_tables([film.detection for film in films], patients, seed)
    pixels = ranking(histograms, patients, seed).columns()
    pixel_rows = [
        (f"pixel_{name}", pixels[name], pixels[f"{name}_low"], pixels[f"{name}_high"], len(films))
        for name in ("auc", "average_precision")
    ]
    measures = [
        pd.DataFrame(pixel_rows, columns=detection.measures.columns),
        detection.measures,
        agreement.measures,
    ]
    by_image = [
        {
            "id": film.score["id"],
            "patient": patient,
            "aac24": film.score["aac24"],
            "annotated_aac24": truth["aac24"],
        }
        | {name: values[0] for name, values in ranking([film.histogram])._asdict().items()}
        | {"dice": film_dice(film.detection)}
        for film, truth, patient in zip(films, annotated, patients, strict=True)
    ]
    write_table(scores.with_name("scores_annotated.csv"), pd.DataFrame(annotated), note)
    write_table(scores.with_name("agreement.csv"), pd.concat(measures, ignore_index=True), note)
    write_table(scores.with_name("agreement_by_image.csv"), pd.DataFrame(by_image), note)
    pixel_figure({"detector": histograms}, figure.with_name("detector"), note)
    detection_figure(*detection, figure.with_name("detection"), note)
    agreement_figure(*agreement, figure.with_name("agreement"), note)
