"""The bundled model: a kNN over the learnt filters' values, at points of newly made strips.

Only the points from simulated films keep a picture, so the model holds no pixel of a real one.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import generator, serial_blas
from aortaknn._base.storage import StrPath, write_json
from aortaknn.classifier.knn import Knn
from aortaknn.detector import Detector, Model, Recipe, save_model
from aortaknn.detector.bundled import FILTERS_FILE, INTERVAL_FILE, MODEL_FILE, REGION_AHEAD_MM
from aortaknn.detector.calibration import platt_scaling
from aortaknn.detector.features import learnt
from aortaknn.detector.features.patches import patches
from aortaknn.detector.features.strip import interpolate, smooth, straighten
from aortaknn.detector.method import Definitions, knn_over
from aortaknn.detector.on_strip import strip_log_odds
from aortaknn.io import ReadOptions
from aortaknn.metrics import Metric
from aortaknn.simulate import simulate_film
from aortaknn.training.bundled.interval import fit_interval
from aortaknn.training.bundled.materials import Sources
from aortaknn.training.bundled.scenes import Scene, labelled_strips

STRIPS = 200
# Chosen on real films and on CT calcium that nothing here learns from: see the model card.
THRESHOLD = 0.3
NOTE = "semi-synthetic images"

_RECIPE = Recipe("learnt", "euclidean", "knn", 75, second_pass=False, scales=[0.5, 1.0, 2.0], scale_unit="mm")
_SMOOTHING_MM = 0.7, 0.3
_POINTS_A_STRIP = 13  # of each class. So many are calcium in order that faint calcium has some votes
_DRAWN_FOR_EACH = 16  # of those points
_STRIPS_A_FILM = 8  # for each simulated film, which gives the pictures
_PICTURES_A_FILM = 20
_CALIBRATION_SHARE = 0.2  # further strips, which give no reference
_TRIED_SHARE = 4  # further strips again, on which the interval is fitted
COHORT_SEED = 1_000_003  # far from the seeds of users' own simulated cohorts


class _Points(NamedTuple):
    features: np.ndarray
    labels: np.ndarray
    sources: np.ndarray


def draw_model(sources: Sources, folder: StrPath, *, strips: int = STRIPS, seed: int = 0) -> None:
    """Write the model and its interval for the filters in `folder`, beside them."""
    if not (filters := Path(folder, FILTERS_FILE)).is_file():
        raise InputError(f"{filters}: no such file. `aortaknn train filters` makes it.")
    definitions = Definitions(smoothing_mm=_SMOOTHING_MM, network=filters.read_bytes())
    calibrating = max(1, round(_CALIBRATION_SHARE * strips))
    scenes = list(labelled_strips(sources, count=strips + calibrating, seed=seed + 1))
    pictured, pictures = _simulated_calcium(-(-strips // _STRIPS_A_FILM), definitions, seed)
    drawn = _thinned(_joined(_scene_points(scenes[:strips], definitions, seed)))

    features, labels, films = _joined([pictured, drawn])
    groups = np.unique(films, return_inverse=True)[1]
    # The network's last layer is the learnt metric. A further one measured no better.
    knn = knn_over(Metric(np.eye(learnt.FILTERS)), features, labels, groups, _RECIPE.neighbors, _RECIPE.vote)
    knn = replace(knn, references=knn.references.astype(np.float16))  # half the file, and no worse
    slope, intercept = _calibration(knn, scenes[strips:], definitions)
    detector = Detector(_RECIPE, knn, None, slope, intercept, THRESHOLD, *pictures, definitions)
    options = ReadOptions(region_ahead_mm=REGION_AHEAD_MM)
    model = Model({_RECIPE.feature_set: detector}, _RECIPE.feature_set, options, note=NOTE)
    tried = labelled_strips(sources, count=_TRIED_SHARE * strips, seed=seed + 2, hardened=False)
    weights = fit_interval(detector, tried)
    write_json(
        Path(folder, INTERVAL_FILE), {end: signs._asdict() for end, signs in weights._asdict().items()}
    )
    save_model(Path(folder, MODEL_FILE), model, with_network=False)


def _simulated_calcium(
    films: int, definitions: Definitions, seed: int
) -> tuple[_Points, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Calcium points, and their (pictures, films' ids, pixels)."""
    parts = []
    for number in range(1, films + 1):
        film = simulate_film(number, COHORT_SEED + seed, calcified=True).film
        assert film.mask is not None and film.frame is not None
        pixels = generator(seed, "pictures", number).permutation(np.argwhere(film.mask))[:_PICTURES_A_FILM]
        strip = straighten(film)
        planes = learnt.feature_planes(strip, definitions.network)
        features = interpolate(planes, strip.cells(*film.frame.to_frame(*pixels.T)))
        parts.append((features, patches(film, pixels), np.full(len(pixels), f"simulated {number}"), pixels))
    features, pictures, ids, pixels = map(np.concatenate, zip(*parts, strict=True))
    return _Points(features, np.ones(len(ids), np.int64), ids), (pictures, ids, pixels)


def _scene_points(scenes: list[Scene], definitions: Definitions, seed: int) -> Iterable[_Points]:
    """Each class is drawn evenly from all its cells, so that a speck counts for less than a whole wall."""
    cells = sum(np.bincount(scene.mask[scene.strip.inside], minlength=2) for scene in scenes)
    chance = _DRAWN_FOR_EACH * _POINTS_A_STRIP * len(scenes) / np.maximum(cells, 1)
    for number, scene in enumerate(scenes):
        labels = scene.mask.astype(np.int64)
        kept = scene.strip.inside & (
            generator(seed, "references", number).random(labels.shape) < chance[labels]
        )
        planes = learnt.feature_planes(scene.strip, definitions.network)
        yield _Points(planes[:, kept].T, labels[kept], np.full(kept.sum(), scene.source))


def _joined(parts: Iterable[_Points]) -> _Points:
    return _Points(*map(np.concatenate, zip(*parts, strict=True)))


def _thinned(points: _Points) -> _Points:
    """Evenly along the network's verdict, so that chance leaves no clump of one class to sway the votes."""
    kept = np.lexsort((points.features[:, 0], points.labels))[_DRAWN_FOR_EACH // 2 :: _DRAWN_FOR_EACH]
    return _Points(*(column[kept] for column in points))


def _calibration(knn: Knn, scenes: list[Scene], definitions: Definitions) -> tuple[float, float]:
    scores, labels = [], []
    for scene in scenes:
        strip = scene.strip
        log_odds = strip_log_odds(knn, learnt.feature_planes(strip, definitions.network), strip)
        with serial_blas():
            scores.append(smooth(log_odds, *definitions.smoothing_mm)[strip.inside])
        labels.append(scene.mask[strip.inside])
    truth = np.concatenate(labels)
    return platt_scaling(np.concatenate(scores).astype(float), truth, np.ones(len(truth)))
