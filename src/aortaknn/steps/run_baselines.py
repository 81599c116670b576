"""Fit the baselines on one fold, and map its held-out films with each."""

from pathlib import Path
from typing import Any

import numpy as np

from aortaknn.detector import load_model
from aortaknn.detector.baselines import (
    boosted_detectors,
    forest_probability,
    random_forest,
    segmentation_features,
)
from aortaknn.evaluation.roc import map_histogram
from aortaknn.features import Examples
from aortaknn.io import file_token
from aortaknn.steps.films import read_film
from aortaknn.steps.pools import training_films
from aortaknn.storage import read_arrays, write_arrays


def run(
    pool: Path,
    model: Path,
    features: Path,
    out: Path,
    sources: list[dict[str, Any]],
    held_out: list[str],
    scales: list[float],
    max_reference_points: int,
    seed: int,
) -> None:
    """`features` is one film's `baseline_features`, and the others lie beside it."""
    films, ours = training_films(pool, set(held_out), max_reference_points, seed), load_model(model)
    boosted = {name: boosted_detectors(detector, films, seed) for name, detector in ours.detectors.items()}
    points = np.concatenate([_stored_features(features.parent, film) for film in films])
    forest = random_forest(points, np.concatenate([film.labels for film in films]), seed)
    histograms = {}
    for source in sources:
        film = read_film(source)
        assert film.mask is not None
        maps = {
            name: one.detect(film).probability[film.region]
            for name, one in boosted[ours.feature_set_for(film)].items()
        }
        theirs = segmentation_features(
            film, np.argwhere(film.region), scales, source["options"]["scale_unit"]
        )
        maps["random_forest"] = forest_probability(forest, theirs)
        for method, probability in maps.items():
            histograms[f"{file_token(film.id)}.{method}"] = map_histogram(probability, film.mask[film.region])
    write_arrays(out, histograms)


def _stored_features(folder: Path, film: Examples) -> np.ndarray:
    """Of the points that the cap on references has left."""
    stored = read_arrays(folder / f"{file_token(film.id)}.npz")
    row_of = {pixel: row for row, pixel in enumerate(map(tuple, stored["pixels"].tolist()))}
    return stored["features"][[row_of[tuple(pixel)] for pixel in film.pixels.tolist()]]
