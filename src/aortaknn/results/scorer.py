"""A row of a sheet → its record and its files, for `predict` and the workflow alike."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from aortaknn._base.digests import checksums, digest
from aortaknn._base.errors import FILM_FAILURES, InputError
from aortaknn._base.runtime import in_threads
from aortaknn._base.versions import SCORING
from aortaknn.detector import Analysis, Model, analyse
from aortaknn.detector.explanation import Explanation
from aortaknn.detector.pictures.explanations import draw_explanations
from aortaknn.detector.pictures.raster import write_picture
from aortaknn.io import SheetRow, file_token
from aortaknn.io.landmarks import write_landmarks
from aortaknn.io.maps import write_map, write_mask
from aortaknn.io.names import printable
from aortaknn.io.quality import pixel_digest
from aortaknn.io.raw import RawFilm, read_row
from aortaknn.io.sheet import FILE_COLUMNS
from aortaknn.results.outputs import Outputs
from aortaknn.results.records import FilmRecord, Row, Source, stored_path, with_paths
from aortaknn.results.segmentations import write_segmentations
from aortaknn.scoring import FilmScore


@dataclass(frozen=True)
class Task:
    row: SheetRow
    faults: Sequence[str] = ()  # of its cells in the sheet
    spacing_mm: tuple[float, float] | None = None  # if the film has none of its own


@dataclass(frozen=True, eq=False)
class Scorer:
    root: Path  # the folder of results
    model: Model
    model_digest: str
    model_file: Path | None  # None is the bundled model
    note: str
    find_landmarks: bool = True
    segmentations: bool = False

    def __call__(self, task: Task, staged: Path) -> FilmRecord:
        """The film's files go into the folder `staged`. This is all that a worker process does."""
        source = self.source(task)
        try:
            if task.faults:
                raise InputError(" ".join(task.faults))
            raw = read_row(
                task.row, source.options, spacing_mm=task.spacing_mm, find_landmarks=self.find_landmarks
            )
            record = self._written(
                raw, replace(analyse(raw, model=self.model), note=self.note), Outputs(staged)
            )
            if self.source(task) != source:
                raise InputError(f"Row {task.row.id!r}: its files changed while they were read. Run again.")
        except FILM_FAILURES as error:
            shutil.rmtree(staged, ignore_errors=True)
            return self.failed(task, error)
        record.source, record.made_from = source, self.made_from(task, source)
        return record

    def failed(self, task: Task, error: Exception) -> FilmRecord:
        id, source, is_memory = task.row.id, self.source(task), isinstance(error, MemoryError)
        reason = f"Row {id!r}: there was not enough memory for it." if is_memory else str(error)
        reason = printable(" ".join(reason.splitlines()))
        score = {"id": id, "status": "failed", "flags": "unreadable", "reason": reason}
        made_from = {} if is_memory else self.made_from(task, source)  # the next run may have more
        return FilmRecord(id=id, score=score, source=source, note=self.note, made_from=made_from)

    def source(self, task: Task) -> Source:
        row, read = task.row, checksums(task.row.files)
        return Source(
            with_paths(replace(row, patient="", split=None), lambda path: stored_path(self.root, path)),
            {column: read[path] for column in FILE_COLUMNS if (path := getattr(row, column)) in read},
            self.model.read_options,
            self.find_landmarks,
            task.spacing_mm,
            self.model.min_deposit_mm2,
            list(self.model.category_cutoffs),
            stored_path(self.root, self.model_file) if self.model_file else None,
        )

    def made_from(self, task: Task, source: Source) -> dict[str, str]:
        """All that decides the result. Files count by their content, so that moving them redoes nothing."""
        row = task.row
        scoring = [source.find_landmarks, source.min_deposit_mm2, source.category_cutoffs]
        return {
            **{
                f"its {name}": source.checksums.get(name, "?")[:16] if getattr(row, name) else ""
                for name in FILE_COLUMNS
            },
            "its pixel size or side": digest([row.spacing_mm, task.spacing_mm, row.anterior, task.faults]),
            "the model": self.model_digest,
            "the settings": digest([asdict(source.options), *scoring]),
            **SCORING.versions(),
        }

    def _written(self, raw: RawFilm, found: Analysis, staged: Outputs) -> FilmRecord:
        film, token, header = found.film, file_token(found.film.id), raw.radiograph.header
        record = FilmRecord(id=film.id, score=found.as_row(), note=self.note, pixel_digest=pixel_digest(film))
        record.score["modality"] = header.acquisition.modality if header else None
        if header:
            record.examination, record.exposure = header.examination, header.exposure
        if (prediction := found.prediction) is None:
            record.score["reason"] = printable(record.score["reason"])
            return record
        writers = (
            lambda: write_map(staged.map(token), found.probability, film.spacing_mm),
            lambda: write_picture(staged.overlay(token), found.overlay()),
            lambda: write_mask(staged.mask(token), found.mask),
        )
        in_threads(lambda write: write(), writers)
        # Only now, since a font serves one thread.
        write_picture(staged.explanation(token), draw_explanations(prediction.explanations, self.note))
        if found.corners is not None:
            write_landmarks(staged.landmarks(token), found.corners)
            record.corners = found.corners.tolist()
        warnings = list(found.warnings)
        if self.segmentations:
            warnings += write_segmentations(staged, raw.row, found.mask, self.model_digest)
        record.score |= {"map": staged.relative(staged.map(token)), "model": self.model_digest}
        record.warnings = [printable(f"Row {film.id!r}: {text}") for text in warnings]
        record.deposits = deposit_rows(found.score, found.probability)
        record.explanations = explanation_rows(film.id, prediction.explanations)
        record.method, record.plane = self.model.facts(prediction.feature_set), raw.spacing_plane
        return record


def deposit_rows(score: FilmScore, probability: np.ndarray) -> list[Row]:
    return [
        {"id": score.id, "deposit": one.number}
        | {name: getattr(one, name) for name in ("level", "wall", "area_mm2", "length_mm", "pixels")}
        | {"row": one.peak[0], "column": one.peak[1], "probability": float(probability[one.peak])}
        for one in score.deposits
    ]


def explanation_rows(id: str, explanations: Sequence[Explanation]) -> list[Row]:
    return [
        {"id": id, "deposit": one.deposit.number, "row": one.deposit.peak[0], "column": one.deposit.peak[1]}
        | {name: getattr(one, name) for name in ("probability", "calcium_neighbors", "neighbors")}
        | {"rank": voter.rank, "training_id": voter.film}
        | {"training_row": voter.pixel[0], "training_column": voter.pixel[1]}
        for one in explanations
        for voter in one.voters
    ]
