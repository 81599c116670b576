"""Faults that show only when a study's rows are taken together."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from aortaknn._base.digests import digest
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


def annotation_marks(row: SheetRow, film: Film) -> list[tuple[str, str, str]]:
    """(column, file, a digest of what the film got from it). An empty mask may serve any number of films."""
    marks = []
    if row.mask and film.mask is not None and film.mask.any():
        marks.append(("mask", row.mask, digest(np.flatnonzero(film.mask).tolist())))
    if row.landmarks and film.landmarks is not None:
        marks.append(("landmarks", row.landmarks, digest(film.landmarks.tolist())))
    return [mark for mark in marks if kind_of(Path(mark[1])) in ("JSON", "XML")]  # these go by names


def shared_annotations(films: Iterable[tuple[str, str, Sequence[tuple[str, str, str]]]]) -> list[str]:
    """From (id, pixel digest, `annotation_marks`). A file that lists only `IM0001` fits every patient's."""
    users: dict[tuple[str, str, str], dict[str, str]] = {}
    for id, pixels, marks in films:
        for column, path, content in marks:
            users.setdefault((column, path, content), {})[id] = pixels
    return [
        f"Rows {listing(list(digests))} hold different images, but get the same {column} from {path}. "
        "It can have been drawn on only one of them. Name each image's folder in that file."
        for (column, path, _), digests in users.items()
        if len(set(digests.values())) > 1
    ]
