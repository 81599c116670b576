"""What is kept of each mapped film, so that no later step opens a map."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aortaknn.storage import StrPath, json_array, read_arrays, under, write_arrays


@dataclass(frozen=True, eq=False)
class MappedFilm:
    score: dict[str, Any]
    explanations: list[dict[str, Any]]
    warnings: Sequence[str]
    # With an annotation: its own score, the map's `map_histogram`, and its `film_detection`.
    annotated: dict[str, Any] | None = None
    histogram: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    detection: Mapping[str, np.ndarray] = field(default_factory=dict)

    def save(self, path: StrPath) -> None:
        rows = {name: getattr(self, name) for name in ("score", "explanations", "warnings", "annotated")}
        counts = {f"detection.{name}": values for name, values in self.detection.items()}
        write_arrays(path, {"rows": json_array(rows), "histogram": self.histogram, **counts})

    @classmethod
    def load(cls, path: StrPath) -> "MappedFilm":
        arrays = read_arrays(path)
        rows = json.loads(str(arrays["rows"]))
        return cls(**rows, histogram=arrays["histogram"], detection=under("detection.", arrays))
