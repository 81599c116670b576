"""Figures of how well scores agree with masks and readers, and how well pixels and deposits are detected."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from aortaknn._base.storage import StrPath
from aortaknn.detector.pictures.lettering import shortened
from aortaknn.evaluation.readings import BUNDLED
from aortaknn.evaluation.repeats import by_person
from aortaknn.evaluation.roc import curve, ranking
from aortaknn.results.figures.style import COLOURS, legend_below, panels, save
from aortaknn.scoring import CATEGORIES

MOST_PAIRS_DRAWN = 3
_ROW_HEIGHT = 2.7
_LONGEST_NAME = 14
_BLUE, _RED, _GREY = COLOURS[5], COLOURS[4], COLOURS[7]
_LINES = [(COLOURS[4], "-"), (COLOURS[5], "--"), (COLOURS[2], "-."), (COLOURS[0], ":")]


def agreement_figure(
    measures: pd.DataFrame, pairs: pd.DataFrame, confusion: pd.DataFrame, stem: StrPath, note: str = ""
) -> None:
    """Predicted against annotated AAC-24, Bland-Altman, and confusion, from `agreement_tables`."""
    figure, (row,) = panels(1, 3, height=_ROW_HEIGHT)
    _pair_panels(row, measures, pairs, confusion, ("Predicted", "Annotated"), "abc")
    save(figure, stem, pairs, note)


def rater_figure(
    agreement: pd.DataFrame, scores: pd.DataFrame, categories: pd.DataFrame, stem: StrPath, note: str = ""
) -> None:
    """The same three panels for each of the first pairs of raters, from `rater_tables`."""
    totals = scores.pivot(index="id", columns="rater", values="aac24")
    compared = categories[categories["rater"] != BUNDLED].groupby(["rater", "against"], sort=False)
    repeats = {name for _, *later in by_person(scores["rater"]) for name in later}
    shown = sorted(compared, key=lambda pair: not repeats.isdisjoint(pair[0]))[:MOST_PAIRS_DRAWN]
    figure, rows = panels(len(shown), 3, height=_ROW_HEIGHT * len(shown))
    numbers = []
    for number, ((rater, against), counts) in enumerate(shown):
        pairs = pd.DataFrame({"predicted": totals[rater], "annotated": totals[against]}).dropna()
        pairs["difference"] = pairs["predicted"] - pairs["annotated"]
        measures = agreement[(agreement["rater"] == rater) & (agreement["against"] == against)]
        counts = counts.iloc[np.arange(len(counts)).reshape(len(CATEGORIES), -1).T.ravel()]
        share = counts["films"] / counts.groupby("against_category")["films"].transform("sum")
        names = shortened(str(rater), _LONGEST_NAME), shortened(str(against), _LONGEST_NAME)
        _pair_panels(
            rows[number], measures, pairs, counts.assign(share=share), names, ascii_lowercase[3 * number :]
        )
        both = pairs.rename(columns={"predicted": "rater_aac24", "annotated": "against_aac24"})
        numbers.append(both.reset_index().assign(rater=rater, against=against))
    save(figure, stem, pd.concat(numbers), note)


def _pair_panels(
    row: Sequence[Axes],
    measures: pd.DataFrame,
    pairs: pd.DataFrame,
    confusion: pd.DataFrame,
    names: tuple[str, str],
    letters: str,
) -> None:
    """`names` are those of the `predicted` and the `annotated` scores."""
    (scatter, differences, categories), (found, truth) = row, names
    values = measures.set_index("measure")

    scatter.axline((0, 0), slope=1, color=_GREY, linewidth=0.7, zorder=0)
    _dots(scatter, pairs["annotated"], pairs["predicted"])
    scatter.set(xlim=(-1, 25), ylim=(-1, 25), xticks=range(0, 25, 6), yticks=range(0, 25, 6))
    scatter.set(xlabel=f"AAC-24: {truth}", ylabel=f"AAC-24: {found}")
    error = _quote(values, "aac24_mean_absolute_error", 1)
    _title(
        scatter,
        f"{letters[0]}  Scores",
        f"ICC(2,1) {_quote(values, 'aac24_icc', 2)}",
        f"Mean absolute error {error}",
    )
    if pairs.empty:
        scatter.text(12, 12, "No film has an AAC-24", ha="center", va="center", backgroundcolor="white")

    for name, dashes in (("aac24_bias", "-"), ("aac24_lower_limit", "--"), ("aac24_upper_limit", "--")):
        value, low, high = values.loc[name, ["value", "low", "high"]]
        if np.isfinite(value):
            differences.axhline(value, color=_RED, linestyle=dashes, linewidth=0.9, zorder=1)
        if np.isfinite(low):
            differences.axhspan(low, high, color=_RED, alpha=0.08, linewidth=0)
    _dots(differences, (pairs["annotated"] + pairs["predicted"]) / 2, pairs["difference"])
    reach = max(3, *np.abs(differences.get_ylim()))
    differences.set(xlim=(-1, 25), xticks=range(0, 25, 6), ylim=(-reach, reach))
    differences.set(xlabel="Mean of the two", ylabel=f"{found} − {truth}")
    limits = " to ".join(_number(values.at[f"aac24_{end}_limit", "value"], 1) for end in ("lower", "upper"))
    _title(
        differences,
        f"{letters[1]}  Bland-Altman",
        f"Bias {_quote(values, 'aac24_bias', 1)}",
        f"95% limits {limits}",
    )

    _confusion(categories, confusion)
    categories.set(xlabel=truth, ylabel=found)
    agreeing = f"Agreement {_quote(values, 'category_agreement', 2)}"
    _title(categories, f"{letters[2]}  Categories", agreeing, f"Films: {len(pairs)}")


def detection_figure(
    measures: pd.DataFrame, froc: pd.DataFrame, reliability: pd.DataFrame, stem: StrPath, note: str = ""
) -> None:
    """FROC and reliability, from `detection_tables`.

    At the lowest thresholds detections merge and stop being hits. The figure leaves out the points where the
    FROC curve then doubles back, and its CSV has them all.
    """
    figure, ((deposits, pixels),) = panels(1, 2)
    values = measures.set_index("measure")

    curve = froc.sort_values(["false_per_film", "sensitivity"], kind="stable")
    curve = curve[curve["sensitivity"] >= curve["sensitivity"].cummax()]
    band = curve["false_per_film"], curve["sensitivity_low"], curve["sensitivity_high"]
    deposits.fill_between(*band, color=_BLUE, alpha=0.15, linewidth=0)
    deposits.plot(curve["false_per_film"], curve["sensitivity"], ".-", color=_BLUE, label="Over thresholds")
    chosen = values.loc[["false_detections_per_film", "deposit_sensitivity"], "value"]
    deposits.plot(*chosen, "D", color=_RED, markersize=5, clip_on=False, label="As scored")
    deposits.set_xscale("symlog", linthresh=1, linscale=0.5)
    ticks = [0, 0.5, 1, 2, 5, 10, 20, 50, 100]
    deposits.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    deposits.set(xlim=(0, 1.1 * max(2, chosen.iloc[0], *curve["false_per_film"])), ylim=(0, 1.02))
    deposits.set(xlabel="False detections per film", ylabel="Share of deposits found")
    deposits.legend(loc="lower right")
    sensitivity = f"Sensitivity {_quote(values, 'deposit_sensitivity', 2)}"
    _title(deposits, "a  Deposits (FROC)", sensitivity, f"Dice {_quote(values, 'dice', 2)}")

    bins = reliability[reliability["pixels"] > 0]
    pixels.axline((0, 0), slope=1, color=_GREY, linewidth=0.7, zorder=0)
    pixels.vlines(
        bins["probability"], bins["observed_low"], bins["observed_high"], color=_BLUE, linewidth=0.8
    )
    pixels.plot(bins["probability"], bins["observed"], "o-", color=_BLUE, clip_on=False)
    pixels.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Predicted probability", ylabel="Share that is calcium")
    skill = f"Skill over the prevalence alone {_quote(values, 'brier_skill', 2)}"
    _title(pixels, "b  Pixels (reliability)", f"Brier score {_quote(values, 'brier', 4)}", skill)

    numbers = pd.concat({"froc": froc, "reliability": reliability}, names=["panel"]).reset_index("panel")
    save(figure, stem, numbers, note)


def _dots(axes: Axes, x: pd.Series, y: pd.Series) -> None:
    """Scores are whole numbers and coincide, so a dot grows with the films that it stands for."""
    places, films = np.unique(np.column_stack([x, y]).astype(float), axis=0, return_counts=True)
    x, y = places.T
    axes.scatter(x, y, 16 * np.sqrt(films), color=_BLUE, edgecolor="white", linewidth=0.4, zorder=2)


def _confusion(axes: Axes, confusion: pd.DataFrame) -> None:
    size = len(CATEGORIES)
    films, share = (confusion[name].fillna(0).to_numpy().reshape(size, size).T for name in ("films", "share"))
    axes.pcolormesh(range(size), range(size), share, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
    for (row, column), count in np.ndenumerate(films):
        colour = "white" if share[row, column] > 0.55 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(size), CATEGORIES)
    axes.set_yticks(range(size), CATEGORIES, rotation=90, va="center")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _title(axes: Axes, title: str, *results: str) -> None:
    axes.set_title(title, loc="left", fontweight="bold", pad=26)
    axes.annotate(
        "\n".join(results), (0, 1), (0, 4), "axes fraction", "offset points", fontsize=7, va="bottom"
    )


def _quote(values: pd.DataFrame, measure: str, digits: int) -> str:
    value, low, high = values.loc[measure, ["value", "low", "high"]]
    between = f" ({_number(low, digits)} to {_number(high, digits)})" if np.isfinite(low) else ""
    return _number(value, digits) + between


def _number(value: float, digits: int) -> str:
    return f"{value:z.{digits}f}".replace("-", "−") if np.isfinite(value) else "n/a"


def pixel_figure(histograms: Mapping[str, Sequence[np.ndarray]], stem: StrPath, note: str = "") -> None:
    """ROC and precision-recall of whole maps, from each method's `map_histogram` of every film."""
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
