"""The figures of Chen et al.'s experiment: a column for each feature set, and a row for each vote."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aortaknn._base.storage import StrPath
from aortaknn.detector.pictures.lettering import shortened
from aortaknn.metrics import METRICS
from aortaknn.results.figures.style import COLOURS, DASHES, MARKERS, PAGE_WIDTH, legend_below, panels, save

_TITLES = {
    "derivatives": "Gaussian derivatives",
    "all": "All features",
    "anatomical": "Anatomical features",
    "learnt": "Learnt features",
}
_NAMED_PATIENTS = 30
_CURVES_HEIGHT = 4.7  # inches, with the legend


def roc_figure(curves: pd.DataFrame, auc: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    """The paper's Figure 1."""
    figure, grid = _grid(auc, height=_CURVES_HEIGHT)
    for axes, rows in _panels(grid, auc):
        axes.plot([0, 1], [0, 1], color="#cccccc", linewidth=0.6)
        _curves(axes, curves, rows, "false_positive_rate", "true_positive_rate", "auc")
        axes.set(xlabel="False positive rate", ylabel="True positive rate")
        legend_below(axes, _titled("AUC", auc))
    save(figure, stem, curves.drop(columns="precision"), note)


def precision_recall_figure(curves: pd.DataFrame, auc: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    figure, grid = _grid(auc, height=_CURVES_HEIGHT)
    for axes, rows in _panels(grid, auc):
        _curves(axes, curves, rows, "true_positive_rate", "precision", "average_precision")
        axes.set(xlabel="Recall", ylabel="Precision at the region's prevalence")
        legend_below(axes, _titled("Average precision", auc))
    numbers = curves.drop(columns="false_positive_rate").rename(columns={"true_positive_rate": "recall"})
    save(figure, stem, numbers, note)


def patient_figure(by_patient: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    """Each held-out patient's own AUC, the hardest first. A patient without calcium has none."""
    figure, grid = _grid(by_patient, height=3.1, sharey=True)
    order = by_patient.groupby("patient")["auc"].mean().dropna().sort_values(kind="stable").index
    for axes, rows in _panels(grid, by_patient):
        for metric, own in rows.groupby("metric", sort=False):
            style = _style(str(metric))
            style.update(linestyle="none", marker=MARKERS[_place(str(metric))])
            axes.plot(
                own.set_index("patient")["auc"].reindex(order).to_numpy(), label=metric, alpha=0.85, **style
            )
        if len(order) <= _NAMED_PATIENTS:
            axes.set_xticks(range(len(order)), [shortened(name, 16) for name in order], rotation=90)
            axes.grid(axis="x", color="#eeeeee")
        axes.set(xlabel="Held-out patient, hardest first", ylabel="AUC")
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3 * grid.shape[1]
    )
    save(figure, stem, by_patient, note)


def fitting_figure(checkpoints: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    """Eq. 4 during each fold's descent, on training patients kept out of the gradient."""
    sets = checkpoints["feature_set"].unique()
    figure, grid = panels(1, max(1, len(sets)), height=2.8, sharey=True)
    if checkpoints.empty:
        grid[0, 0].text(0.5, 0.5, "No metric of this run is fitted by descent.", ha="center")
        grid[0, 0].set_axis_off()
    for axes, name in zip(grid[0], sets, strict=False):
        rows = checkpoints[checkpoints["feature_set"] == name]
        for _, fit in rows.groupby(["fold", "metric"]):
            axes.plot(fit["step"], fit["eq4_error"], color="#bbbbbb", linewidth=0.6)
        axes.lines[-1].set_label("a fold")
        axes.plot(rows.groupby("step")["eq4_error"].mean(), label="mean", **_style("optimized"))
        kept = rows[rows["chosen"]]
        axes.plot(kept["step"], kept["eq4_error"], "o", color="black", markersize=2.5, label="step kept")
        axes.set(
            title=_TITLES.get(name, name),
            xlabel="Gradient step",
            ylabel="Share of wrong neighbours",
        )
    if len(sets):
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    save(figure, stem, checkpoints, note)


def _grid(table: pd.DataFrame, height: float, **sharing: bool) -> tuple[Figure, np.ndarray]:
    rows, columns = table["vote"].nunique(), table["feature_set"].nunique()
    return panels(rows, columns, height=height * rows, width=PAGE_WIDTH * columns / 2, **sharing)


def _panels(grid: np.ndarray, table: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
    for row, vote in zip(grid, table["vote"].unique(), strict=True):
        for axes, name in zip(row, table["feature_set"].unique(), strict=True):
            axes.set_title(
                _TITLES.get(name, name) + ("" if vote == "knn" and len(grid) == 1 else f", {vote}")
            )
            yield axes, table[(table["vote"] == vote) & (table["feature_set"] == name)]


def _curves(axes: Axes, curves: pd.DataFrame, rows: pd.DataFrame, x: str, y: str, measure: str) -> None:
    for row in rows.to_dict("records"):
        keys = ["feature_set", "metric", "vote"]
        own = curves[(curves[keys] == [row[key] for key in keys]).all(axis=1)]
        low, high = row[f"{measure}_low"], row[f"{measure}_high"]
        label = f"{row[measure]:.3f}" + ("" if np.isnan(low) else f" ({low:.2f}–{high:.2f})")
        axes.plot(own[x], own[y], label=f"{label}  {row['metric']}", **_style(row["metric"]))
    axes.set(xlim=(0, 1), ylim=(0, 1.005))


def _titled(measure: str, auc: pd.DataFrame) -> str:
    return f"{measure} (95% interval)" if auc["auc_low"].notna().any() else measure


def _place(metric: str) -> int:
    return list(METRICS).index(metric) % len(COLOURS)


def _style(metric: str) -> dict[str, Any]:
    return {"color": COLOURS[_place(metric)], "linestyle": DASHES[_place(metric)]}
