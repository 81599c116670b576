"""Map, score and explain one film; with an annotation, evaluate it too."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from aortaknn.detector import load_model
from aortaknn.evaluation.detection import film_detection
from aortaknn.evaluation.mapped import MappedFilm
from aortaknn.evaluation.roc import map_histogram
from aortaknn.prediction import write_prediction
from aortaknn.scoring import score_film
from aortaknn.steps.films import read_film


def run(
    model: Path, probability: Path, out: Path, source: dict[str, Any], min_deposit_mm2: float, note: str
) -> None:
    film = read_film(source)
    prediction = replace(load_model(model), min_deposit_mm2=min_deposit_mm2).predict(film)
    score, explanations = write_prediction(probability.parents[1], film, prediction, note)
    mapped = MappedFilm(score, explanations, [f"Row {film.id!r}: {text}" for text in prediction.warnings])
    already_said = 0 if film.mask is None else len(film.warnings)  # by the study's check
    sys.stderr.writelines(f"warning: {text}\n" for text in mapped.warnings[already_said:])
    if film.mask is not None:
        mapped = replace(
            mapped,
            annotated=score_film(film, film.mask).as_row(),
            histogram=map_histogram(prediction.probability[film.region], film.mask[film.region]),
            detection=film_detection(film, prediction.probability, prediction.threshold, min_deposit_mm2),
        )
    mapped.save(out)
