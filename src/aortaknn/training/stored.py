"""Reading what `extracting` stored, without the imports that extracting needs."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aortaknn.detector.features import Examples


def read_examples(path: Path, patient: str) -> Examples:
    with np.load(path) as arrays:
        return Examples.from_arrays(json.loads(str(arrays["summary"]))["id"], patient, arrays)


@dataclass(frozen=True)
class StoredFilms:
    """Films that are read one at a time, each time that they are gone through."""

    paths: Sequence[Path]
    patients: Sequence[str]

    def __iter__(self) -> Iterator[Examples]:
        return map(read_examples, self.paths, self.patients)
