"""What is measured of one film's map against its mask, so that nothing later opens a map."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from aortaknn._base.storage import json_array, read_arrays, under, write_arrays
from aortaknn.detector import Model
from aortaknn.detector.locating import located
from aortaknn.detector.model_formats import id_digest
from aortaknn.evaluation.detection import film_detection
from aortaknn.evaluation.roc import map_histogram
from aortaknn.io import ReadOptions, SheetRow, file_token
from aortaknn.io.maps import read_map
from aortaknn.io.names import listing
from aortaknn.io.raw import read_row
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import FilmSummary, Row
from aortaknn.scoring import MIN_DEPOSIT_MM2, score_film
from aortaknn.scoring.grades import category

_READ_AS_MAPPED = ("region", "spacing_mm", "anterior")


@dataclass(frozen=True, eq=False)
class JudgedFilm:
    score: Row  # the automatic one
    # With a mask: its own score, the map's `map_histogram`, and its `film_detection`.
    annotated: Row | None = None
    pixel_mm2: float | None = None
    histogram: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    detection: Mapping[str, np.ndarray] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        rows = json_array([self.score, self.annotated, self.pixel_mm2])
        counts = {f"detection.{name}": values for name, values in self.detection.items()}
        write_arrays(path, {"summary": rows, "histogram": self.histogram, **counts})

    @classmethod
    def load(cls, path: Path) -> "JudgedFilm":
        arrays = read_arrays(path)
        score, annotated, pixel_mm2 = json.loads(str(arrays["summary"]))
        return cls(score, annotated, pixel_mm2, arrays["histogram"], under("detection.", arrays))


def judge(
    folder: ResultsFolder,
    film: FilmSummary,
    row: SheetRow | None,
    cutoffs: Sequence[int],
    label: str | None = None,
) -> JudgedFilm:
    """The film is read as it was for its map, except that what the `row` with its mask gives comes first."""
    score = film.score | {"category": category(film.score.get("aac24"), cutoffs)}
    if row is None or not row.mask or film.failure:
        return JudgedFilm(score)
    source, record = film.source, folder.record(film.id)
    options = source.options if source else ReadOptions()
    options = replace(options, calcium_label=label or options.calcium_label)
    if source:
        mapped = source.row_in(folder.real_root)
        row = replace(row, **{name: getattr(row, name) or getattr(mapped, name) for name in _READ_AS_MAPPED})
    finds, spacing = (source.find_landmarks, source.spacing_mm) if source else (False, None)
    raw = read_row(replace(row, id=film.id), options, spacing_mm=spacing, find_landmarks=finds)
    if raw.landmarks is None and record and record.corners:
        raw = replace(raw, landmarks=np.array(record.corners))
    probability = read_map(folder.outputs.map(file_token(film.id)), raw.radiograph.pixels.shape, row.image)
    truth = located(raw, options).film
    assert truth.mask is not None
    return JudgedFilm(
        score,
        score_film(truth, truth.mask, category_cutoffs=cutoffs).as_row(),
        truth.pixel_mm2,
        map_histogram(probability[truth.region], truth.mask[truth.region]),
        film_detection(
            truth, probability, film.score["threshold"], source.min_deposit_mm2 if source else MIN_DEPOSIT_MM2
        ),
    )


def training_overlap(model: Model, films: Iterable[FilmSummary]) -> list[str]:
    """A warning, if the model is being judged on films that it learnt from."""
    known = set(model.trained_on)
    if not (seen := sorted(film.id for film in films if known & {film.pixel_digest, id_digest(film.id)})):
        return []
    return [
        f"The model was trained on {len(seen)} of the films that it is judged on, so its accuracy is "
        f"overstated: {listing(seen)}."
    ]
