"""One fold of the experiment. It is apart from the other steps, whose imports would delay every fold."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aortaknn.studies.adaptive_metrics.protocol import Experiment
from aortaknn.training.pools import permitted, training_films
from aortaknn.training.stored import StoredFilms


def run_fold(
    pool: Path,
    examples: list[Path],
    out: list[Path],
    patients: Sequence[str],
    feature_sets: Sequence[str],
    experiment: Mapping[str, Any],
    max_reference_points: int,
) -> None:
    """`out` has a file for each feature set."""
    training = training_films(permitted([pool], patients)[0], max_reference_points, experiment["seed"])
    for feature_set, path in zip(feature_sets, out, strict=True):
        result = Experiment(feature_set=feature_set, **experiment).run(
            training, StoredFilms(examples, patients)
        )
        result.settings["max_reference_points"] = max_reference_points
        result.save(path)
