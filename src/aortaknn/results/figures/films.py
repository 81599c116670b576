"""Films as they were read, with their regions, masks and landmarks drawn on."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from aortaknn._base.storage import StrPath, read_arrays, read_summary, replacing, under
from aortaknn.detector.pictures.lettering import shortened
from aortaknn.film import VERTEBRAE, Film
from aortaknn.io.sheet import format_spacing
from aortaknn.io.thumbnails import thumbnail
from aortaknn.results.figures.style import COLOURS, PAGE_WIDTH, letter, panels, save
from aortaknn.results.outputs import Outputs

Thumbnail = Mapping[str, np.ndarray]

_MASK, _REGION, _LANDMARK = COLOURS[1], COLOURS[2], COLOURS[6]
_MOST_COLUMNS = 7
_PICTURE_INCHES, _PICTURE_DPI = (5, 6.5), 170


def film_picture(film: Film, path: StrPath) -> None:
    """One film as a PNG, large enough to see whether its annotations fit."""
    figure, axes = panels(height=_PICTURE_INCHES[1], width=_PICTURE_INCHES[0])
    _draw(axes[0, 0], thumbnail(film, size=1200), named=True)
    axes[0, 0].set_title(f"{shortened(film.id, 40)} (anterior: {film.anterior})")
    _legend(figure, film.landmarks is not None)
    letter(figure)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=_PICTURE_DPI)


def is_film_picture(path: StrPath) -> bool:
    """Whether `film_picture` wrote it, by the size and the signature that every release has given them."""
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
        size = tuple(int(_PICTURE_DPI * inches) for inches in _PICTURE_INCHES)
        return image.size == size and "Matplotlib" in str(image.info.get("Software"))
    return False


def inputs_sheet(outputs: Outputs, examples: list[Path], note: str) -> None:
    """A contact sheet of the `io.thumbnail`s that are kept with the training examples."""
    thumbnails = {read_summary(path)["id"]: under("thumbnail.", read_arrays(path)) for path in examples}
    rows = math.ceil(len(thumbnails) / _MOST_COLUMNS)
    columns = max(math.ceil(len(thumbnails) / rows), 3)
    tallness = np.median([small["grey"].shape[0] / small["grey"].shape[1] for small in thumbnails.values()])
    height = rows * (min(tallness, 2) * PAGE_WIDTH / columns + 0.2) + 0.45
    figure, grid = panels(rows, columns, height=height)
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, (id, small) in zip(grid.flat, thumbnails.items(), strict=False):
        _draw(axes, small, named=False)
        axes.set_title(shortened(id, 105 // columns), fontsize=7, pad=2)
    _legend(figure, any(len(small["landmarks"]) for small in thumbnails.values()))
    save(
        figure,
        outputs.inputs_figure,
        pd.DataFrame([_numbers(id, small) for id, small in thumbnails.items()]),
        note,
    )


def _draw(axes: Axes, small: Thumbnail, named: bool) -> None:
    left, right, bottom, top = small["extent"]
    row_mm, column_mm = small["spacing_mm"] if len(small["spacing_mm"]) else (1, 1)
    extent = left, right, bottom, top
    axes.imshow(small["grey"], cmap="gray", vmin=0, vmax=255, extent=extent, aspect=row_mm / column_mm)
    # A rim of zeros closes the outlines that reach the edge.
    height, width = small["grey"].shape
    x = left + (np.arange(width + 2) - 0.5) * (right - left) / width
    y = top + (np.arange(height + 2) - 0.5) * (bottom - top) / height
    for name, colour, dashes in (("region", _REGION, "dashed"), ("mask", _MASK, "solid")):
        if small[name].any():
            inside = np.pad(small[name], 1)
            axes.contour(x, y, inside, [0.5], colors=colour, linewidths=0.6, linestyles=dashes)
    for vertebra, corners in zip(VERTEBRAE, small["landmarks"], strict=False):
        axes.plot(*corners.T, "+", color=_LANDMARK, markersize=6 if named else 3, markeredgewidth=0.8)
        if named:
            axes.annotate(vertebra, corners.mean(axis=0), color=_LANDMARK, ha="center", va="center")
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()


def _legend(figure: Figure, with_landmarks: bool) -> None:
    keys = [
        Line2D([], [], color=_MASK, label="Mask"),
        Line2D([], [], color=_REGION, linestyle="dashed", label="Region"),
        Line2D(
            [], [], color=_LANDMARK, linestyle="none", marker="+", markersize=5, label="Vertebral corners"
        ),
    ]
    figure.legend(handles=keys[: 2 + with_landmarks], loc="outside lower center", ncols=3)


def _numbers(id: str, small: Thumbnail) -> dict[str, object]:
    rows, columns, region_pixels, mask_pixels = small["counts"].tolist()
    return {
        "id": id,
        "rows": rows,
        "columns": columns,
        "spacing_mm": format_spacing(tuple(small["spacing_mm"])),
        "region_pixels": region_pixels,
        "mask_pixels": "" if mask_pixels < 0 else mask_pixels,
    }
