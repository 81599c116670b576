"""The file that keeps all that training needs of a film with a reading, and a pool of such files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn._base.errors import FILM_FAILURES, InputError
from aortaknn._base.runtime import generator
from aortaknn._base.storage import json_array, under, write_arrays
from aortaknn.detector import analyse, load_model
from aortaknn.detector.adapting import prepare
from aortaknn.detector.features.strip import Strip, straighten
from aortaknn.detector.from_readings import GradedFilm, clear_walls, inserted_examples
from aortaknn.io.quality import duplicate_warnings, pixel_digest
from aortaknn.training.films import Source, read_raw
from aortaknn.training.pools import Entry

_MOST_JUDGED = 150  # films on which a threshold is set


def store_graded(
    out: Path,
    source: Source,
    clear: Sequence[bool],
    settings: Mapping[str, Any],
    points_per_image: int,
    seed: int,
) -> None:
    """With the bundled model's score of it. A film that cannot be read, or has no spine, teaches nothing."""
    summary: dict[str, Any] = {"id": source["row"]["id"], "points": 0, "calcium_points": 0}
    model, arrays = load_model().with_settings(settings), {}
    try:
        raw, read = read_raw(source, model.read_options)
        found = analyse(raw, model=model)
        if (line := found.score.line) is None:
            raise InputError(found.reason)
        film = found.film.upright()
        if film.mask is None and (walls := clear_walls(film, clear, line)).any():  # a mask teaches better
            examples = prepare(inserted_examples(film, walls, points_per_image, seed))
            summary |= {"points": len(examples.labels), "calcium_points": int(examples.labels.sum())}
            arrays = examples.to_arrays()
        summary |= {
            "failure": None,
            "checksums": read,
            "digest": pixel_digest(film),
            "bundled": found.score.as_row(),
        }
        arrays |= {f"whole.{name}": array for name, array in asdict(straighten(film)).items()}
    except FILM_FAILURES as error:
        summary["failure"] = str(error) or "No memory was left."
    write_arrays(out, {"summary": json_array(summary), **arrays})


def graded_films(entries: Sequence[Entry], seed: int) -> Iterator[GradedFilm]:
    """Those that have a total, read one at a time."""
    films = [film for film in entries if film["aac24"] is not None]
    films.sort(key=lambda film: generator(seed, "judged", film["id"]).random())
    for film in films[:_MOST_JUDGED]:
        with np.load(film["file"]) as arrays:
            yield GradedFilm(film["patient"], film["aac24"], Strip(**under("whole.", arrays)))


def graded_warnings(films: Sequence[Mapping[str, Any]], patients: Mapping[str, str]) -> list[str]:
    """Of the summaries that `store_graded` wrote."""
    return [
        f"Film {film['id']!r} has a reading, but was not learnt from. {film['failure']}"
        for film in films
        if film["failure"]
    ] + duplicate_warnings(
        (film["id"], patients[film["id"]], film["digest"]) for film in films if not film["failure"]
    )
