"""Patients' scores over time, and the cohort's mean change."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from aortaknn._base.runtime import generator
from aortaknn.detector.pictures.lettering import shortened
from aortaknn.results.change import Patient
from aortaknn.results.figures.style import COLOURS, MARKERS, panels, save
from aortaknn.results.records import Row
from aortaknn.scoring.grades import MOST_AAC24

MOST_GROUPS_DRAWN = 6

_GROUP_COLOURS = tuple(COLOURS[index] for index in (5, 4, 3, 6, 1, 2))
_MOST_OPAQUE_LINES = 40


def draw_visits(
    stem: Path, groups: Mapping[str, Sequence[Patient]], means: Sequence[Row], note: str = ""
) -> None:
    """`means` has each group's `changes`, one for each patient, and their `mean`, `low` and `high`."""
    points = pd.DataFrame(
        {"group": group, "patient": patient.name, "visit": visit.place.visit, "number": number}
        | {"days": visit.place.days, "aac24": visit.chosen.aac24}
        for group, patients in groups.items()
        for patient in patients
        for number, visit in enumerate(patient.visits, 1)
        if visit.chosen.aac24 is not None
    )
    figure, ((over_time, changes),) = panels(1, 2, height=3.0)
    _draw_courses(over_time, points, list(groups))
    _draw_changes(changes, means)
    save(figure, stem, points.drop(columns="number"), note)


def _draw_courses(axes: Axes, points: pd.DataFrame, groups: Sequence[str]) -> None:
    time = "days" if points["days"].notna().all() else "number"
    opacity = 0.7 if points["patient"].nunique() <= _MOST_OPAQUE_LINES else 0.25
    for group, colour, marker in zip(groups, _GROUP_COLOURS, MARKERS, strict=False):
        own = points[points["group"] == group]
        courses = [course.to_numpy(float) for _, course in own.groupby("patient")[[time, "aac24"]]]
        axes.add_collection(LineCollection(courses, colors=colour, linewidths=0.8, alpha=opacity))
        axes.plot(own[time], own["aac24"], marker, color=colour, alpha=opacity, markeredgewidth=0)
    axes.set(title="Each patient's scores", ylabel="AAC-24", ylim=(-0.6, MOST_AAC24 + 0.6))
    axes.set(xlabel="Days" if time == "days" else "Visit, in order", yticks=range(0, MOST_AAC24 + 1, 4))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _draw_changes(axes: Axes, means: Sequence[Row]) -> None:
    axes.axhline(0, color=COLOURS[-1], linewidth=0.6)
    for place, (row, colour, marker) in enumerate(zip(means, _GROUP_COLOURS, MARKERS, strict=False)):
        spread = generator(0, "visits").uniform(-0.25, 0.05, len(row["changes"]))
        axes.plot(place + spread, row["changes"], marker, color=colour, alpha=0.6, markeredgewidth=0)
        axes.plot(place + 0.2, row["mean"], "_", color=COLOURS[0], markersize=10, markeredgewidth=1.6)
        if row["low"] is not None:
            axes.vlines(place + 0.2, row["low"], row["high"], color=COLOURS[0])
    length = 56 // len(means)
    names = [f"{shortened(row['group'], length)}\n({len(row['changes'])})" for row in means]
    axes.set_xticks(range(len(means)), names)
    axes.set(title="Change to the last visit", ylabel="Change in AAC-24", xlim=(-0.6, len(means) - 0.4))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
