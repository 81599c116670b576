"""Reading a film as the study's plan describes it."""

from typing import Any

from aortaknn.geometry import Film
from aortaknn.io import ReadOptions, SheetRow, load_film


def read_film(source: dict[str, Any]) -> Film:
    return load_film(SheetRow(**source["row"]), ReadOptions(**source["options"]))
