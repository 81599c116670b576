"""The tables and figures that compare the votes over all data sets."""

from pathlib import Path

from aortaknn.evaluation import vote_tables
from aortaknn.evaluation.vote_study import Trial
from aortaknn.figures import hubness as figures
from aortaknn.tables import write_table


def run(
    *,
    names: list[str],
    origin: str,
    hubness_distance: str,
    hubness_score: str,
    trials: list[Path],
    wins: Path,
) -> None:
    """Everything is written beside `wins`."""
    folder, studied = wins.parent, dict(zip(names, map(Trial.load, trials), strict=True))
    k = studied[names[0]].k
    scores = vote_tables.for_each(studied, vote_tables.scores_by_k)
    by_type = vote_tables.for_each(studied, vote_tables.accuracy_by_point_type)
    write_table(folder / "accuracy.csv", scores.loc[scores.k == k, ["dataset", "vote", "k", "accuracy"]])
    write_table(folder / "scores.csv", scores)
    write_table(folder / "point_types.csv", by_type)
    write_table(folder / "classes.csv", vote_tables.for_each(studied, vote_tables.scores_by_class))
    write_table(folder / "datasets.csv", vote_tables.for_each(studied, vote_tables.description))

    note = f"{origin} ({len(names)}); {hubness_distance} distance"
    won = vote_tables.wins(studied, hubness_score)
    figures.wins_table(won, folder / "wins", f"{note}; k = {k}; by {hubness_score.replace('_', ' ')}")
    figures.score_against_k(scores, hubness_score, folder / "accuracy_by_k", note)
    figures.accuracy_by_point_type(
        by_type, folder / "accuracy_by_point_type", f"{note}; k = {k}; mean over sets"
    )
