"""The votes compared: on the study's data sets, and with each metric on the radiographs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aortaknn._base.storage import StrPath
from aortaknn.results.figures.style import COLOURS, DASHES, MARKERS, panels, save

VOTE_NAMES = {
    "knn": "kNN",
    "hwknn": "hw-kNN",
    "hfnn": "h-FNN",
    "dwhfnn": "dwh-FNN",
    "hiknn": "HIKNN",
    "nhbnn": "NHBNN",
    "anhbnn": "ANHBNN",
    "anhbnn_backoff": "ANHBNN, back-off",
    "hiknn_unweighted": "HIKNN, unweighted",
}
SCORE_NAMES = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "macro_f1": "Macro F1"}
_HUBNESS_NAMES = {
    "skewness": "Skewness of k-occurrences",
    "orphan_rate": "Share of points never listed",
    "bad_hubness": "Bad hubness (share of list places)",
}
_MOST_DATASET_PANELS = 23


def wins_table(table: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    """The poster's table: on how many data sets the row's vote beats the column's."""
    votes = list(table.vote.unique())
    won, clearly = (
        table.pivot(index="vote", columns="against", values=column).loc[votes, votes].to_numpy(float)
        for column in ("wins", "significant_wins")
    )
    figure, ((axes,),) = panels(height=3.6)
    most = max(np.nanmax(won), 1)
    axes.pcolormesh(won, cmap="Blues", vmin=0, vmax=most, edgecolors="white")
    won, clearly = (np.column_stack([cells, np.nansum(cells, axis=1)]) for cells in (won, clearly))
    for (row, column), count in np.ndenumerate(won):
        text = "–" if np.isnan(count) else f"{count:.0f} ({clearly[row, column]:.0f})"
        colour = "white" if column < len(votes) and count > 0.6 * most else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
    names = [VOTE_NAMES.get(vote, vote) for vote in votes]
    columns = [*(name.replace(" ", "\n") for name in names), "Total"]
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, fontsize=7)
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xlim=(0, len(columns)), ylim=(len(names), 0), frame_on=False)
    axes.set_title("Data sets on which the row beats the column (significantly)")
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    save(figure, stem, table, note)


def score_against_k(table: pd.DataFrame, score: str, stem: StrPath, note: str = "") -> None:
    """The mean over data sets, at each k that all of them allow, and then a panel for each."""
    datasets = list(table.dataset.unique())
    shared = table[table.groupby("k").dataset.transform("nunique") == len(datasets)]
    parts = [(f"Mean of all {len(datasets)}", shared)] if len(datasets) > 1 else []
    parts += [(name, table[table.dataset == name]) for name in datasets[:_MOST_DATASET_PANELS]]
    columns = min(len(parts), 3 if len(parts) <= 9 else 4)
    rows = -(-len(parts) // columns)
    figure, grid = panels(rows, columns, height=1.0 + 1.7 * rows)
    for axes, (title, part) in zip(grid.flat, parts, strict=False):
        for vote, of_vote in part.groupby("vote", sort=False):
            axes.plot(of_vote.groupby("k")[score].mean(), linewidth=0.9, markersize=2.5, **_look(vote))
        axes.set(title=title, xlabel="k")
    for axes in grid.flat[len(parts) :]:
        axes.set_axis_off()
    figure.supylabel(SCORE_NAMES[score], fontsize=8)
    _legend(figure, grid[0, 0], columns=5)
    save(figure, stem, table[["dataset", "vote", "k", score]], note)


def accuracy_by_point_type(table: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    """The mean over the data sets that have points of each type."""
    means = table.groupby(["point_type", "vote"], sort=False, as_index=False).agg(
        points=("points", "sum"), datasets=("accuracy", "count"), accuracy=("accuracy", "mean")
    )
    figure, (row,) = panels(1, means.point_type.nunique(), height=2.8, sharey=True)
    for axes, (kind, part) in zip(row, means.groupby("point_type", sort=False), strict=True):
        looks = [_look(vote) for vote in part.vote]
        bars = axes.barh(range(len(part)), part.accuracy.fillna(0), color=[look["color"] for look in looks])
        axes.bar_label(
            bars, ["" if np.isnan(a) else f"{a:.2f}" for a in part.accuracy], padding=2, fontsize=7
        )
        axes.set_yticks(range(len(part)), [look["label"] for look in looks])
        axes.set(xlim=(0, 1.25), xticks=(0, 0.5, 1), xlabel="Accuracy")
        axes.set_title(f"{str(kind).capitalize()}\n{part.points.iloc[0]:,} points")
    row[0].invert_yaxis()
    save(figure, stem, means, note)


def radiograph_votes(table: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    """AUC and its interval by metric and vote, with a row of the figure for each feature set."""
    metrics, votes = list(table.metric.unique()), list(table.vote.unique())
    feature_sets = table.groupby("feature_set", sort=False)
    figure, grid = panels(len(feature_sets), height=0.8 + 2.6 * len(feature_sets))
    for axes, (feature_set, part) in zip(grid.flat, feature_sets, strict=True):
        for vote, rows in part.groupby("vote", sort=False):
            shift = 0.8 * (votes.index(vote) - (len(votes) - 1) / 2) / len(votes)
            places, look = rows.metric.map(metrics.index) + shift, _look(vote)
            axes.vlines(places, rows.auc_low, rows.auc_high, color=look["color"], linewidth=0.9)
            axes.plot(places, rows.auc, **look | {"linestyle": "none", "markersize": 4.5})
        for border in range(1, len(metrics)):
            axes.axvline(border - 0.5, color="#DDDDDD", linewidth=0.6)
        axes.set_xticks(range(len(metrics)), metrics)
        label = "AUC, with its 95% interval" if table["auc_low"].notna().any() else "AUC"
        axes.set(xlim=(-0.5, len(metrics) - 0.5), ylabel=label)
        axes.set_title(f"Feature set: {feature_set}")
    _legend(figure, grid[0, 0], columns=7)
    save(figure, stem, table, note)


def radiograph_hubness(table: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    """Hubness of the training points under each metric: a grey line for each fold, and their mean."""
    metrics = list(table.metric.unique())
    figure, (row,) = panels(1, len(_HUBNESS_NAMES), height=3.0)
    for axes, (column, name) in zip(row, _HUBNESS_NAMES.items(), strict=True):
        by_fold = table.groupby(["metric", "fold"])[column].mean().unstack().loc[metrics]
        axes.plot(by_fold.to_numpy(), color="#BBBBBB", linewidth=0.5)[0].set_label("One fold")
        axes.plot(by_fold.mean(axis=1).to_numpy(), color=COLOURS[4], marker="o", label="Mean")
        axes.set_xticks(range(len(metrics)), metrics, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_ylabel(name)
        axes.set_ylim(bottom=min(0, table[column].min()), top=1.08 * max(table[column].max(), 1e-3))
    _legend(figure, row[0], columns=2)
    save(figure, stem, table, note)


def _look(vote: Any) -> dict[str, Any]:
    """A vote keeps its colour, dash and marker in every figure."""
    place = list(VOTE_NAMES).index(vote) if vote in VOTE_NAMES else len(VOTE_NAMES)
    return {
        "label": VOTE_NAMES.get(vote, vote),
        "color": (*COLOURS, "#7F3C0A", "#555555")[place],
        "linestyle": DASHES[place % len(DASHES)],
        "marker": (*MARKERS, "d", "h")[place],
    }


def _legend(figure: Figure, axes: Axes, columns: int) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)
