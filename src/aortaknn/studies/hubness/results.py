"""Writing the study's tables and figures. A figure comes as PDF, SVG and PNG, with its numbers as CSV.

accuracy.csv
    `dataset, vote, k, accuracy` at the configured k.
wins (figure)
    `vote, against, wins, significant_wins`, counted over the data sets.
scores.csv; accuracy_by_k (figure)
    The three scores at every k. The figure shows the mean and the first 23 sets.
point_types.csv; accuracy_by_point_type (figure)
    Accuracy on safe, borderline, rare and outlier points.
classes.csv
    Each class's recall and precision, which show what accuracy hides of a small class.
datasets.csv
    Each set's size, hubness and hub linkage.
dimensions.csv, frequent_pairs.csv; occurrences, cooccurrences, hub_linkage (figures)
    Hubness of 1,000 standard normal points in 2 to 100 dimensions, at k = 10.
radiographs.csv, radiograph_differences.csv; radiograph_votes, radiograph_hubness (figures)
    Every metric with every vote on the study's films, in the columns of auc.csv and auc_differences.csv.
"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from aortaknn._base.tables import write_table
from aortaknn.results.outputs import HubnessOutputs, Outputs
from aortaknn.studies.hubness import dimension_figures, figures, tables
from aortaknn.studies.hubness.dimensions import DRAWS, POINTS, K, dimension_study
from aortaknn.studies.hubness.protocol import Trial


def write_comparison(
    outputs: Outputs, files: list[Path], names: Sequence[str], score: str, origin: str, distance: str
) -> None:
    """The votes over all data sets. `origin` says in the figures where those came from."""
    out, trials = outputs.hubness, dict(zip(names, map(Trial.load, files), strict=True))
    k = next(iter(trials.values())).k
    scores = tables.for_each(trials, tables.scores_by_k)
    by_type = tables.for_each(trials, tables.accuracy_by_point_type)
    write_table(out.accuracy, scores.loc[scores.k == k, ["dataset", "vote", "k", "accuracy"]])
    write_table(out.scores, scores)
    write_table(out.point_types, by_type)
    write_table(out.classes, tables.for_each(trials, tables.scores_by_class))
    write_table(out.datasets, tables.for_each(trials, tables.description))

    note = f"{origin} ({len(trials)}); {distance} distance"
    figures.wins_table(
        tables.wins(trials, score), out.wins_figure, f"{note}; k = {k}; by {score.replace('_', ' ')}"
    )
    figures.score_against_k(scores, score, out.k_figure, note)
    figures.accuracy_by_point_type(by_type, out.point_type_figure, f"{note}; k = {k}; mean over sets")


def write_dimensions(outputs: Outputs, seed: int) -> None:
    out, found = outputs.hubness, dimension_study(seed)
    write_table(out.dimensions, found["statistics"])
    write_table(out.frequent_pairs, found["frequent_pairs"])
    note = f"Generated: {DRAWS} draws of {POINTS:,} standard normal points; k = {K}"
    dimension_figures.occurrences(found["occurrences"], found["statistics"], out.occurrences_figure, note)
    dimension_figures.cooccurrences(found["cooccurrences"], found["partners"], out.cooccurrences_figure, note)
    dimension_figures.hub_linkage(found["linkage"], found["statistics"], out.linkage_figure, note)


def write_radiograph_votes(
    out: HubnessOutputs, auc: pd.DataFrame, differences: pd.DataFrame, hubness: pd.DataFrame, note: str
) -> None:
    """Every metric with every vote, on a study's films."""
    write_table(out.radiographs, auc, note)
    write_table(out.radiograph_differences, differences, note)
    figures.radiograph_votes(auc, out.radiograph_votes_figure, note)
    figures.radiograph_hubness(hubness, out.radiograph_hubness_figure, note)
