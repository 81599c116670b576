"""Faults that show only when a study's rows are taken together."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from aortaknn.film import Film
from aortaknn.io.kinds import kind_of
from aortaknn.io.names import listing
from aortaknn.io.sheet import SheetRow


def mixed_plane_warnings(films: Iterable[tuple[str, str | None]]) -> list[str]:
    """From each film's id and `RawFilm.spacing_plane`."""
    planes = sorted(films, key=lambda film: film[0])
    patient, detector = ([id for id, own in planes if own == plane] for plane in ("patient", "detector"))
    if not (patient and detector):
        return []
    return [
        f"The films mix millimetres in the patient ({listing(patient)}) with millimetres at the detector "
        f"({listing(detector)}), where the magnification is not known. At a usual 1.25, the latter's lengths "
        "are 25% and their areas 56% too large. To compare them, give their spacing_mm in a sheet."
    ]


def annotation_marks(row: SheetRow, film: Film) -> list[tuple[str, str, int]]:
    """(column, file, a hash of what the film got from it). An empty mask may serve any number of films."""
    marks = []
    if row.mask and film.mask is not None and film.mask.any():
        marks.append(("mask", row.mask, hash(np.flatnonzero(film.mask).tobytes())))
    if row.landmarks and film.landmarks is not None:
        marks.append(("landmarks", row.landmarks, hash(film.landmarks.tobytes())))
    return [mark for mark in marks if kind_of(Path(mark[1])) in ("JSON", "XML")]  # these go by names


def shared_annotation_warnings(films: Iterable[tuple[str, str, Sequence[tuple[str, str, int]]]]) -> list[str]:
    """From (id, pixel digest, `annotation_marks`). A file that lists only `IM0001` fits every patient's."""
    users: dict[tuple[str, str, int], dict[str, str]] = {}
    for id, digest, marks in films:
        for mark in marks:
            users.setdefault(mark, {})[id] = digest
    return [
        f"Rows {listing(list(digests))} hold different images, but get the same {column} from {path}. "
        "It can have been drawn on only one of them."
        for (column, path, _), digests in users.items()
        if len(set(digests.values())) > 1
    ]
