"""The reviewed films as a sample sheet, with the masks, regions and corners that it names."""

from collections.abc import Sequence

import numpy as np

from aortaknn._base.digests import digest
from aortaknn._base.storage import path_from
from aortaknn._base.tables import writing_rows
from aortaknn.io import file_token
from aortaknn.io.landmarks import write_landmarks
from aortaknn.io.maps import write_mask
from aortaknn.io.names import printable
from aortaknn.results.bitmaps import unpack
from aortaknn.results.consensus import consensus
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.readings_table import GRADE_COLUMNS, grade_cells
from aortaknn.results.records import FilmSummary, Row

SHEET_PART = "reviewed"  # each film's annotation is a part of its own, within this one's name
_COLUMNS = ("id", "patient", "image", "mask", "region", "landmarks", "spacing_mm", "anterior", "mask_origin")


def write_training_sheet(folder: ResultsFolder, films: Sequence[FilmSummary]) -> None:
    """The region is what the reader judged: the model's own band, less the unreadable levels.

    A film that was graded by hand has its grades, and no mask. One on which readers differ is left out.
    """
    out, rows, readings, tolerance = folder.outputs, {}, folder.readings(), folder.tolerance
    for film in (film for film in films if film.id in readings):
        standing, state = consensus(film, readings[film.id], tolerance)
        reading = folder.reading(film.id, standing.key) if standing and state != "disputed" else None
        if film.source and reading and (annotation := reading.annotation):
            rows[file_token(film.id)] = {
                "id": film.id,
                "patient": film.patient,  # if none has one, training goes by the headers
                "image": printable(path_from(out.review.folder, film.source.row_in(folder.real_root).image)),
                **_annotation_cells(folder, file_token(film.id), annotation),
                "spacing_mm": "x".join(dict.fromkeys(map(repr, annotation["spacing_mm"] or ()))),
                "anterior": annotation["anterior"],
                **(
                    grade_cells(reading.grades) if annotation["mask"] is None else {"mask_origin": "aortaknn"}
                ),
            }
    if not (rows or out.receipt(SHEET_PART).exists()):
        return
    with folder.publishing(SHEET_PART) as staged:
        if rows:
            grades = GRADE_COLUMNS if any("mask" not in row for row in rows.values()) else ()
            with writing_rows(staged.review.sheet, (*_COLUMNS, *grades)) as write:
                write(rows.values())
    for receipt in out.existing(out.receipt(f"{SHEET_PART}/*")):
        if receipt.stem not in rows:
            with folder.publishing(f"{SHEET_PART}/{receipt.stem}"):  # as nothing: its reading can remake it
                pass
            receipt.unlink()


def _annotation_cells(folder: ResultsFolder, token: str, annotation: Row) -> dict[str, str]:
    """The files are written if they are not already there."""
    own, part, made_from = folder.outputs.review, f"{SHEET_PART}/{token}", digest(annotation)
    files = {name: path for name, path in own.annotation_files(token).items() if annotation[name] is not None}
    if folder.receipt(part).made_from != made_from or not all(path.exists() for path in files.values()):
        with folder.publishing(part, made_from) as staged:
            places = staged.review.annotation_files(token)
            for name in files.keys() & {"mask", "region"}:
                write_mask(places[name], unpack(annotation[name], tuple(annotation["shape"])))
            if "landmarks" in files:
                write_landmarks(places["landmarks"], np.array(annotation["landmarks"]))
    return {name: path.relative_to(own.folder).as_posix() for name, path in files.items()}
