"""A model: detectors, and the settings with which films are read and scored for them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.detector.detector import Detector
from aortaknn.detector.explanation import Explanation, explain
from aortaknn.detector.familiarity import strangeness
from aortaknn.detector.features import FEATURE_SETS
from aortaknn.film import Film
from aortaknn.io import ReadOptions
from aortaknn.scoring import CATEGORY_CUTOFFS, MIN_DEPOSIT_MM2, FilmScore, score_film

TRAINED_ON = "Model trained on: "


@dataclass(frozen=True, eq=False)
class Prediction:
    probability: np.ndarray
    score: FilmScore
    explanations: list[Explanation]
    feature_set: str  # of the detector that was used
    threshold: float
    warnings: tuple[str, ...]
    strangeness: float = 1.0  # see `familiarity.strangeness`

    def as_row(self) -> dict[str, object]:
        return self.score.as_row() | {"threshold": self.threshold, "feature_set": self.feature_set}


@dataclass(frozen=True, eq=False)
class Model:
    """Fitted detectors, with the settings by which films are read and scored. See `load_model`."""

    detectors: Mapping[str, Detector]  # by feature set, the preferred one first
    asked_for: str  # the feature set of the `detector` setting
    read_options: ReadOptions = field(default_factory=ReadOptions)
    min_deposit_mm2: float = MIN_DEPOSIT_MM2
    category_cutoffs: Sequence[int] = CATEGORY_CUTOFFS
    note: str = ""  # on the training data, such as "Simulated images"
    trained_on: Sequence[str] = ()  # the films' `pixel_digest`s. Their ids could identify a patient
    interval_scale: float = 1.0  # of the interval's reach from the score; see `conformal_scale`
    interval_patients: int = 0  # the held-out patients on whom that was fitted

    @property
    def note_on_results(self) -> str:
        return TRAINED_ON + self.note if self.note else ""

    @property
    def needs_landmarks(self) -> bool:
        return all(FEATURE_SETS[name].needs_landmarks for name in self.detectors)

    def feature_set_for(self, film: Film) -> str:
        for name in self.detectors:
            if FEATURE_SETS[name].allows(film):
                return name
        raise InputError(f"Row {film.id!r}: this model needs landmarks and a pixel size.")

    @property
    def settings(self) -> dict[str, Any]:
        """By which it reads and scores films, under their keys in the config."""
        scoring = {"min_deposit_mm2": self.min_deposit_mm2, "category_cutoffs": list(self.category_cutoffs)}
        return asdict(self.read_options) | scoring

    def with_settings(self, settings: Mapping[str, Any]) -> "Model":
        """With some of those changed."""
        options = self.settings | dict(settings)
        scoring = {key: options.pop(key) for key in ("min_deposit_mm2", "category_cutoffs")}
        return replace(self, read_options=ReadOptions(**options), **scoring)

    def facts(self, feature_set: str) -> dict[str, Any]:
        """What a report says of the maps that its detector of this feature set makes."""
        detector = self.detectors[feature_set]
        recipe = {
            key: getattr(detector.recipe, key) for key in ("metric", "vote", "neighbors", "second_pass")
        }
        return {
            "detector": {"feature_set": self.asked_for, **recipe},
            "smoothing_mm": detector.definitions.smoothing_mm,
            "interval_patients": self.interval_patients,
            **self.settings,
        }

    def predict(self, film: Film) -> Prediction:
        """Map, score and explain one film, without writing any file.

        Parameters
        ----------
        film : Film
            From `aortaknn.io.load_film`, with this model's `read_options`.

        Returns
        -------
        Prediction
            `probability` is a float32 image on the film's own grid, `score` a `FilmScore`, and
            `explanations` has the training patches that voted for each deposit.

        Raises
        ------
        InputError
            If the film has no landmarks or pixel size, and the model has no detector for such films.
        """
        name = self.feature_set_for(film)
        detector = self.detectors[name]
        detection = detector.detect(film)
        score = score_film(
            film,
            detection.probability >= detector.threshold,
            min_deposit_mm2=self.min_deposit_mm2,
            category_cutoffs=self.category_cutoffs,
            probability=detection.probability,
        )
        warnings = film.warnings + detection.warnings
        if name != self.asked_for:
            lacking = "The training films have" if film.frame else "The film has"
            warnings += (
                f"{lacking} no landmarks, or no pixel size, so the paper's weaker features were used.",
            )
        explanations = explain(detector, film, detection, score.deposits)
        strange = strangeness(detector, film, detection)
        return Prediction(
            detection.probability, score, explanations, name, detector.threshold, warnings, strange
        )
