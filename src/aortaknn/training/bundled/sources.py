"""Reading the films that materials are made from."""

from pathlib import Path

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath
from aortaknn.io import load_film, read_radiograph, read_sheet
from aortaknn.training.bundled.materials import Materials, render_materials

_PICTURES = (".dcm", ".jpeg", ".jpg", ".png", ".tif", ".tiff")


def load_materials(sheet: StrPath, frontal: StrPath | None, aortas: int, seed: int) -> Materials:
    """From a sample sheet of lateral films without calcium, and perhaps a folder of frontal views."""
    views = [] if frontal is None else _frontal_views(Path(frontal))
    films = [load_film(row) for row in read_sheet(sheet)]
    if calcified := [film.id for film in films if film.mask is not None and film.mask.any()]:
        raise InputError(f"{sheet}: backgrounds must be clear, but the masks of {calcified} show calcium.")
    return render_materials(films, views, aortas, seed)


def _frontal_views(folder: Path) -> list[np.ndarray]:
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in _PICTURES)
    if not paths:
        raise InputError(f"{folder} is not a folder with frontal views ({', '.join(_PICTURES)}).")
    return [read_radiograph(str(path)).pixels for path in paths]
