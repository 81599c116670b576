"""Fitting a study's detectors to its masks and readings, without the patients who are held out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from aortaknn._base.errors import InputError
from aortaknn._base.storage import read_json
from aortaknn.detector import Model, Recipe, save_model
from aortaknn.detector.features import Examples
from aortaknn.detector.training import FALLBACK_FEATURES, fit_detector, fit_detectors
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
        # These bring in the scoring and the simulator, which take longer to import than a fold takes to fit.
        from aortaknn.detector.from_readings import INSERTED, fit_to_readers
        from aortaknn.training.graded import graded_films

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
