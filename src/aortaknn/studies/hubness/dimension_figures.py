"""Occurrences, co-occurrences and hub linkage as the dimension grows."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from aortaknn._base.storage import StrPath
from aortaknn.results.figures.style import COLOURS, DASHES, panels, save

_LINK_NAMES = {"hub_hub": "Two hubs", "hub_other": "One hub", "other_other": "No hub"}


def occurrences(histograms: pd.DataFrame, statistics: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    figure, ((body, tail, skew),) = panels(1, 3, height=2.6)
    _by_dimension(body, histograms, "occurrences", "share")
    body.set(xlim=(-1, 40), xlabel="k-occurrence N", ylabel="Share of points")
    body.legend()
    _tail(tail, histograms, "occurrences")
    tail.set(xlabel="k-occurrence N", ylabel="Share of points with N or more")
    skew.plot(statistics.dimensions, statistics.skewness, marker="o")
    skew.set(xscale="log", xlabel="Dimensions", ylabel="Skewness of N")
    skew.set_xticks(statistics.dimensions, statistics.dimensions)
    save(figure, stem, histograms.merge(statistics[["dimensions", "skewness"]]), note)


def cooccurrences(pairs: pd.DataFrame, partners: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    figure, ((left, right),) = panels(1, 2, height=2.8)
    _tail(left, pairs, "cooccurrences")
    left.set(xlabel="Lists that hold both points, O", ylabel="Share of pairs with O or more")
    left.legend()
    _tail(right, partners, "partners")
    right.set(xlabel="Partners: others ever in a list with it", ylabel="Share of points with as many or more")
    save(
        figure, stem, pd.concat([pairs, partners])[["dimensions", "cooccurrences", "partners", "share"]], note
    )


def hub_linkage(linkage: pd.DataFrame, statistics: pd.DataFrame, stem: StrPath, note: str = "") -> None:
    figure, ((left, right),) = panels(1, 2, height=2.8)
    _by_dimension(left, linkage[linkage.occurrences > 0], "occurrences", "partners")
    _logarithmic(left)
    left.set(xlabel="k-occurrence N", ylabel="Mean number of partners")
    left.legend()
    bottom = np.zeros(len(statistics))
    for (link, name), colour in zip(_LINK_NAMES.items(), (COLOURS[4], COLOURS[1], "#CCCCCC"), strict=True):
        right.bar(
            statistics.dimensions.astype(str), statistics[link], bottom=bottom, color=colour, label=name
        )
        bottom = bottom + statistics[link].to_numpy()
    right.set(ylim=(0, 1), xlabel="Dimensions", ylabel="Share of co-occurrences")
    right.legend(loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
    save(figure, stem, linkage.merge(statistics[["dimensions", *_LINK_NAMES]]), note)


def _by_dimension(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    for (dimensions, rows), dash in zip(table.groupby("dimensions"), DASHES, strict=False):
        axes.plot(rows[x], rows[y], linestyle=dash, label=f"d = {dimensions}")


def _tail(axes: Axes, histograms: pd.DataFrame, x: str) -> None:
    """Shares summed from the right, which stay smooth where a histogram's bins hold one point or none."""
    tails = histograms.assign(share=histograms.iloc[::-1].groupby("dimensions").share.cumsum())
    _by_dimension(axes, tails[tails[x] > 0], x, "share")
    _logarithmic(axes)


def _logarithmic(axes: Axes) -> None:
    """With plain tick labels: the default ones are TeX, which the house style does not parse."""
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: np.format_float_positional(value, precision=10, trim="-"))
        axis.set_minor_formatter("")
