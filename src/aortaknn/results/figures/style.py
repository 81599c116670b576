"""The look that all figures share, and saving them reproducibly with their numbers."""

from collections.abc import Iterable
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from aortaknn._base.storage import StrPath, replacing
from aortaknn._base.tables import write_table
from aortaknn.detector.pictures.lettering import house_typeface, lettered

# Okabe and Ito's colours, told apart with any colour vision; dashes and markers do so in grey.
COLOURS = ("#000000", "#E69F00", "#56B4E9", "#009E73", "#D55E00", "#0072B2", "#CC79A7", "#999999")
DASHES = (":", "-.", "--", (0, (5, 1, 1, 1, 1, 1)), "-", (0, (7, 2)), (0, (2, 1)), (0, (1, 3)))
MARKERS = ("o", "s", "^", "v", "D", "P", "X", "*")
PAGE_WIDTH = 7.1  # inches: two journal columns
_UNDER_AXIS_LABEL = 0.4  # inches below the axes
_NO_DATES = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}

STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals ask for embedded, editable fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "aortaknn",
    "savefig.dpi": 300,
    "text.parse_math": False,  # an id with dollar signs stays text
}


def panels(
    rows: int = 1, columns: int = 1, *, height: float = 3.2, width: float = PAGE_WIDTH, **sharing: bool | str
) -> tuple[Figure, np.ndarray]:
    """A figure in the house style, and its (rows, columns) array of axes."""
    matplotlib.rcParams.update(STYLE)  # type: ignore[arg-type]
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)  # type: ignore[call-overload]


def legend_below(axes: Axes, title: str = "") -> None:
    """Beneath the axis label, where it can cover no curve."""
    drop = ScaledTranslation(0, -_UNDER_AXIS_LABEL, axes.figure.dpi_scale_trans)
    place = {"bbox_to_anchor": (0.5, 0), "bbox_transform": axes.transAxes + drop}
    axes.legend(title=title, title_fontsize=7, handlelength=3, loc="upper center", **place)


def letter(figure: Figure) -> None:
    """Give each text a font that has its characters. Tick labels must have been `shortened`."""
    for text in figure.findobj(Text):
        content, typeface = lettered(text.get_text())
        text.set_text(content)
        if typeface != house_typeface():
            text.set_fontfamily([typeface.family, "sans-serif"])


def save(
    figure: Figure, stem: StrPath, numbers: pd.DataFrame, note: str = "", formats: Iterable[str] = _NO_DATES
) -> None:
    """Write `stem`.pdf, .svg, .png and .csv. `note` says what the data are, such as "Simulated images"."""
    if note:
        figure.suptitle(note, x=0.995, ha="right", fontsize=7, style="italic", color="#555555")
    letter(figure)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # lay out once, not for each format
    for suffix in formats:
        with replacing(Path(f"{stem}.{suffix}")) as scratch:
            figure.savefig(scratch, format=suffix, metadata=_NO_DATES[suffix])
    write_table(f"{stem}.csv", numbers, note)
