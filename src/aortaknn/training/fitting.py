"""Fitting a study's detectors to its masks and readings, without the patients who are held out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from aortaknn._base.errors import InputError
from aortaknn._base.storage import read_json
from aortaknn._base.tables import read_table, write_table
from aortaknn.detector import Model, Recipe, load_model, save_model
from aortaknn.detector.features import Examples
from aortaknn.detector.from_readings import INSERTED, fit_to_readers
from aortaknn.detector.training import FALLBACK_FEATURES, fit_detector, fit_detectors
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.judging import JudgedFilm
from aortaknn.results.outputs import Outputs
from aortaknn.scoring.conformal import FEWEST_PATIENTS, conformal_scale
from aortaknn.training.graded import graded_films
from aortaknn.training.pools import Entry, permitted, training_films


def fit_model(
    pools: list[Path],
    out: Path,
    held_out: Sequence[str],
    detector: Mapping[str, Any],
    scales: Sequence[float],
    max_reference_points: int,
    seed: int,
    fallback: bool,
    settings: Mapping[str, Any],
    note: str = "",
) -> None:
    """`pools` are of the films with a mask and, if there are any, of those with a reading.

    `fallback` adds a detector for films without landmarks, which only masks can teach. `settings` are
    those that the model is to carry.
    """
    recipe = Recipe(**detector, scales=scales, scale_unit=settings["scale_unit"])
    with_masks, *with_readings = entries = permitted(pools, held_out)
    most_points = max_reference_points // len(pools)
    masked = _anonymous(with_masks, most_points, seed)
    if not with_readings:
        detectors = fit_detectors(masked, recipe, fallback=fallback, seed=seed)
    else:
        if not with_masks and all(film["failure"] for film in read_json(pools[1])):
            raise InputError(
                f"No film with a reading can be learnt from. {read_json(pools[1])[0]['failure']}"
            )
        inserted = _anonymous(with_readings[0], most_points, seed, INSERTED)
        graded = graded_films(with_readings[0], seed)
        fitted = fit_to_readers(masked, inserted, graded, recipe, settings["min_deposit_mm2"], seed)
        detectors = {recipe.feature_set: fitted}
        if fallback and any(film.labels.any() for film in masked):
            weaker = replace(recipe, feature_set=FALLBACK_FEATURES)
            detectors[FALLBACK_FEATURES] = fit_detector(masked, weaker, seed)
    seen = sorted({film["digest"] for pool in entries for film in pool} - {None})
    model = Model(detectors, recipe.feature_set, note=note, trained_on=seen)
    save_model(out, model.with_settings(settings), compress=False)


def _anonymous(entries: Sequence[Entry], most_points: int, seed: int, suffix: str = "") -> list[Examples]:
    """A model names its training films in every cohort that it scores, so it knows them by their digests."""
    digests = {film["id"]: film["digest"] for film in entries}
    return [
        replace(film, id=digests[film.id] + suffix) for film in training_films(entries, most_points, seed)
    ]


def keep_model(
    folder: ResultsFolder,
    outputs: Outputs,
    trained: Path,
    pools: list[Path],
    comparison: list[Path],
    held_out: list[Path],
) -> list[str]:
    """The trained model, unless the bundled one agreed better with the readers of the held-out patients.

    `held_out` are the mapped films on which the trained model's interval is fitted.
    """
    model, said = load_model(trained), []
    if held_out:
        scores = pd.DataFrame(JudgedFilm.load(path).score for path in held_out)
        model = with_own_interval(model, scores, read_table(folder.outputs.reader_scores))
    if any(map(_favours_bundled, comparison)):
        save_model(outputs.rejected_model, model)
        model = load_model().with_settings(model.settings)
        said.append(
            "The bundled detector agreed better with the readers than the trained one did, so "
            f"{outputs.model.name} holds the bundled one. The trained one is {outputs.rejected_model.name}."
        )
    save_model(outputs.model, model)
    films = {film["id"]: film["digest"] for pool in pools for film in read_json(pool) if film["digest"]}
    write_table(outputs.training_films, pd.DataFrame(sorted(films.items()), columns=["id", "training_id"]))
    return said


def with_own_interval(model: Model, scores: pd.DataFrame, ratings: pd.DataFrame) -> Model:
    """`scores` has held-out films' automatic rows, and `ratings` is the table of every rater's grades."""
    errors = ratings[["id", "patient", "disagreement"]].dropna()
    # One film for each patient, since a patient's films err alike.
    films = errors.merge(scores, on="id").sort_values("id").drop_duplicates("patient")
    if len(films) < FEWEST_PATIENTS:
        return model
    truths = films["aac24"] - films["disagreement"]
    scale = conformal_scale(films["aac24"], films["aac24_low"], films["aac24_high"], truths)
    return replace(model, interval_scale=scale, interval_patients=len(films))


def _favours_bundled(comparison: Path) -> bool:
    """By the ICC or, with too few patients for one, by the mean error."""
    gain = read_table(comparison).set_index("measure")["difference"]
    return gain["aac24_mean_absolute_error"] > 0 if pd.isna(gain["aac24_icc"]) else gain["aac24_icc"] < 0
