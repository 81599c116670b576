"""The baselines on one fold, and their comparison with the detector over the same patients."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn._base.storage import read_arrays, under, write_arrays
from aortaknn.detector import load_model
from aortaknn.detector.baselines import (
    boosted_passes,
    forest_probability,
    random_forest,
    segmentation_features,
)
from aortaknn.detector.features import Examples
from aortaknn.evaluation.roc import by_area, map_histogram, ranking
from aortaknn.io import ReadOptions, file_token
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.judging import JudgedFilm
from aortaknn.results.outputs import Outputs
from aortaknn.training.films import Source, read_film
from aortaknn.training.pools import permitted, training_films


def store_baseline_features(
    out: Path, examples: Path, source: Source, options: Mapping[str, Any], scales: Sequence[float]
) -> None:
    """scikit-image's features at a film's sampled points."""
    pixels, film = read_arrays(examples)["pixels"], read_film(source, ReadOptions(**options))
    write_arrays(
        out,
        {"pixels": pixels, "features": segmentation_features(film, pixels, scales, options["scale_unit"])},
    )


def run_baselines(
    folder: ResultsFolder,
    pool: Path,
    model: Path,
    out: Path,
    sources: Iterable[Source],
    options: Mapping[str, Any],
    held_out: Sequence[str],
    scales: Sequence[float],
    max_reference_points: int,
    seed: int,
) -> None:
    """Writes `<film>.<method>` → the `map_histogram` of each held-out film."""
    ours, training = (
        load_model(model),
        training_films(permitted([pool], held_out)[0], max_reference_points, seed),
    )
    boosted = {name: boosted_passes(one, training, seed) for name, one in ours.detectors.items()}
    points = np.concatenate([_stored_features(folder.outputs, film) for film in training])
    forest = random_forest(points, np.concatenate([film.labels for film in training]), seed)
    histograms = {}
    for source in sources:
        film = read_film(source, ReadOptions(**options))
        assert film.mask is not None
        feature_set = ours.feature_set_for(film)
        maps = {
            name: ours.detectors[feature_set].method.detect(film, passes).probability[film.region]
            for name, passes in boosted[feature_set].items()
        }
        theirs = segmentation_features(film, np.argwhere(film.region), scales, options["scale_unit"])
        maps["random_forest"] = forest_probability(forest, theirs)
        for method, probability in maps.items():
            histograms[f"{file_token(film.id)}.{method}"] = map_histogram(probability, film.mask[film.region])
    write_arrays(out, histograms)


def write_comparison(
    outputs: Outputs,
    mapped: list[Path],
    folds: list[Path],
    patients: Sequence[str],
    seed: int,
    note: str,
) -> None:
    import pandas as pd

    from aortaknn._base.tables import write_table
    from aortaknn.results.figures.scores import pixel_figure

    stored = {name: histogram for path in folds for name, histogram in read_arrays(path).items()}
    in_pixels, pixel_mm2 = defaultdict(list), []
    for path in mapped:
        film = JudgedFilm.load(path)
        pixel_mm2.append(film.pixel_mm2)
        for method, histogram in {"detector": film.histogram, **under(f"{path.stem}.", stored)}.items():
            in_pixels[method].append(histogram)
    histograms = {method: by_area(films, pixel_mm2) for method, films in in_pixels.items()}
    rankings = {method: ranking(films, patients, seed) for method, films in histograms.items()}
    rows = [
        {"method": method} | own.columns() | rankings["detector"].minus(own).columns("_lead")
        for method, own in rankings.items()
    ]
    write_table(outputs.baselines, pd.DataFrame(rows), note)
    pixel_figure(histograms, outputs.baselines_figure, note)


def _stored_features(outputs: Outputs, film: Examples) -> np.ndarray:
    """Of the points that the cap on references has left."""
    stored = read_arrays(outputs.baseline_features(file_token(film.id)))
    row_of = {pixel: row for row, pixel in enumerate(map(tuple, stored["pixels"].tolist()))}
    return stored["features"][[row_of[tuple(pixel)] for pixel in film.pixels.tolist()]]
