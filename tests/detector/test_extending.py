"""A feature set, a metric and a vote, added as docs/architecture.md says, each run through a fit."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from aortaknn import AdaptiveKNNClassifier, InputError, load_model
from aortaknn.detector import Model, Recipe, save_model
from aortaknn.detector.features import FEATURE_SETS, extract_examples
from aortaknn.detector.features.sets import FeatureSet
from aortaknn.detector.features.strip import smooth
from aortaknn.detector.training import fit_detectors
from aortaknn.metrics import METRICS, Metric
from aortaknn.metrics.base import inverse_deviation
from aortaknn.settings import resolve
from aortaknn.simulate import simulate_film
from aortaknn.studies.adaptive_metrics.protocol import Experiment
from aortaknn.votes import VOTES
from aortaknn.votes.base import SumVote

SCALES = [0.5, 1, 2]


def names(scales):
    return ["detail", "place"]


class Detail:
    def __init__(self, film, scales, scale_unit):
        self.film = film
        self.detail = ndimage.gaussian_filter(film.pixels, 2) - ndimage.gaussian_filter(film.pixels, 8)

    def at(self, rows, columns):
        return np.column_stack([self.detail[rows, columns], self.place(rows, columns)]).astype(np.float32)

    def place(self, rows, columns):
        return rows / len(self.detail)


class DetailByTheSpine(Detail):
    def place(self, rows, columns):
        return self.film.frame.to_frame(rows, columns)[0]


def planes(strip):
    return np.array([smooth(strip.grey, 1, 0.6) - smooth(strip.grey, 3, 3), strip.down_the_spine], np.float32)


def by_class_means(training):
    """Each column counts by how far it parts the classes."""
    one, other = (training.points[training.labels == label].mean(axis=0) for label in (0, 1))
    return Metric(np.diag(np.abs(one - other) * inverse_deviation(training.points) ** 2))


class Softened(SumVote):
    needs_lists = False

    def __init__(self, training):
        super().__init__(training, 0.05 + 0.9 * training.own_class)


ADDED = {
    "plain": FeatureSet(names, Detail),
    "with_landmarks": FeatureSet(names, DetailByTheSpine, needs_landmarks=True),
    "on_the_strip": FeatureSet.on_strip(names, planes),
}


@pytest.fixture(autouse=True)
def _listed(monkeypatch):
    monkeypatch.setitem(METRICS, "by_class_means", by_class_means)
    monkeypatch.setitem(VOTES, "softened", Softened)
    for name, feature_set in ADDED.items():
        monkeypatch.setitem(FEATURE_SETS, name, feature_set)


@pytest.mark.parametrize("name", ADDED)
def test_they_serve_the_detector_its_model_file_and_the_experiment(name, tmp_path):
    chosen = {"feature_set": name, "metric": "by_class_means", "vote": "softened", "neighbors": 25}
    recipe = Recipe(**resolve({"detector": chosen})["detector"], scales=SCALES, scale_unit="mm")
    *films, new = (simulate_film(number, 0).film for number in (1, 3, 6))
    *training, held_out = (
        extract_examples(film, film.id, scales=SCALES, scale_unit="mm", count=800, seed=0)
        for film in (*films, new)
    )
    save_model(tmp_path / "model.npz", Model(fit_detectors(training, recipe, fallback=False, seed=0), name))
    prediction = load_model(tmp_path / "model.npz").predict(new)
    assert prediction.feature_set == name
    assert roc_auc_score(new.mask[new.region], prediction.probability[new.region]) > 0.7

    result = Experiment("fold", name, ["by_class_means"], ["softened"], 25, SCALES, 0).run(
        training, [held_out]
    )
    assert result.films[0]["eq4_error"] < 0.45

    FEATURE_SETS[name] = replace(ADDED[name], version=2)
    with pytest.raises(InputError, match=f"version 1 of the {name} features"):
        load_model(tmp_path / "model.npz")


def test_they_serve_the_estimator():
    points = np.random.default_rng(0).normal(size=(200, 2)) * [1, 100]
    labels = points[:, 0] > 0
    model = AdaptiveKNNClassifier(5, "by_class_means", "softened").fit(points[:100], labels[:100])
    assert model.score(points[100:], labels[100:]) > 0.9 and model.predict_proba(
        points
    ).max() == pytest.approx(0.95)
