"""Choosing the model that a study keeps, and giving it an interval of its own."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from aortaknn._base.storage import read_json
from aortaknn._base.tables import read_table, write_table
from aortaknn.detector import Model, load_model, save_model
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.judging import JudgedFilm
from aortaknn.results.outputs import Outputs
from aortaknn.scoring.conformal import FEWEST_PATIENTS, conformal_scale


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
