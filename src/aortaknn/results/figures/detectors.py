"""ROC and precision-recall of whole maps: the detector's, and the baselines'."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from aortaknn._base.storage import StrPath
from aortaknn.evaluation.roc import curve, ranking
from aortaknn.results.figures.style import COLOURS, legend_below, panels, save

_LINES = [(COLOURS[4], "-"), (COLOURS[5], "--"), (COLOURS[2], "-."), (COLOURS[0], ":")]


def pixel_figure(histograms: Mapping[str, Sequence[np.ndarray]], stem: StrPath, note: str = "") -> None:
    """From each method's `map_histogram` of every film."""
    figure, ((roc, precision),) = panels(1, 2, height=3.9 + 0.15 * len(histograms))
    curves = []
    for (method, films), (colour, dashes) in zip(histograms.items(), _LINES, strict=False):
        points, pooled = pd.DataFrame({"method": method, **curve(films)}), ranking(films)
        name, style = method.replace("_", " "), {"color": colour, "linestyle": dashes}
        recall = points["true_positive_rate"]
        roc.plot(points["false_positive_rate"], recall, label=f"{pooled.auc[0]:.3f}  {name}", **style)
        precision.plot(
            recall, points["precision"], label=f"{pooled.average_precision[0]:.3f}  {name}", **style
        )
        curves.append(points)
    limits = {"xlim": (0, 1), "ylim": (0, 1.005)}
    roc.set(
        title="ROC, all region pixels", xlabel="False positive rate", ylabel="True positive rate", **limits
    )
    precision.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", **limits)
    legend_below(roc, "AUC")
    legend_below(precision, "Average precision")
    save(figure, stem, pd.concat(curves, ignore_index=True), note)
