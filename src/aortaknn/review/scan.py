"""A film that is open for review: read once, then located, mapped and scored as often as it is edited."""

from collections.abc import Callable
from dataclasses import asdict, astuple, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from aortaknn._base.archives import is_file
from aortaknn._base.digests import checksums
from aortaknn._base.errors import InputError
from aortaknn.detector import Model, analyse, load_model
from aortaknn.detector.doubts.places import flag_outlines
from aortaknn.detector.locating import located
from aortaknn.detector.model_file import model_digest
from aortaknn.detector.spine import find_spine
from aortaknn.film import VERTEBRAE, Film
from aortaknn.io import file_token
from aortaknn.io.locating import locate
from aortaknn.io.maps import read_map
from aortaknn.io.raw import RawFilm, read_row
from aortaknn.results.bitmaps import pack, unpack
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import FilmRecord, Row, real_path
from aortaknn.results.scorer import deposit_rows, explanation_rows
from aortaknn.review.draft import Draft
from aortaknn.review.grading import Graded
from aortaknn.scoring import FilmScore, WallLine, score_film

Value = TypeVar("Value")


class _Last(Generic[Value]):
    """The value for the latest key, which may be anything that can be compared."""

    _kept: tuple[object, Value] | None = None

    def __call__(self, key: object, make: Callable[[], Value]) -> Value:
        kept = self._kept
        if kept is None or kept[0] != key:
            self._kept = kept = key, make()
        return kept[1]


class Scan:
    def __init__(self, folder: ResultsFolder, record: FilmRecord) -> None:
        """An InputError says why the film cannot be shown."""
        assert record.source is not None
        self.source, self._root = source, _ = record.source, folder.real_root
        row = replace(source.row_in(self._root), landmarks=None, mask=None)  # the record has the corners
        if not is_file(row.image):
            raise InputError(
                f"{row.image}: no such file. If the films have moved, run `predict` or the workflow on them "
                "again, into this folder. Your corrections are kept."
            )
        may_estimate = source.find_landmarks or bool(record.failure)
        self.raw = read_row(row, source.options, spacing_mm=source.spacing_mm, find_landmarks=may_estimate)
        if checksums([row.image]).get(row.image) != record.image_checksum:
            raise InputError(
                f"{row.image} has changed since it was scored. Score it again, and then review it."
            )
        self.shape = self.raw.radiograph.pixels.shape
        self.grey_range = self.raw.radiograph.pixels.min(), self.raw.radiograph.pixels.max()
        self._whole, self._readable, self._score = _Last[Film](), _Last[Film](), _Last[FilmScore]()
        self._peaks, self._causes, found = _Last[np.ndarray](), _Last[dict[str, list[Any]]](), ""
        if not record.failure:  # from the map, since the mask of that name may be the user's own
            probability = read_map(folder.outputs.map(file_token(record.id)), self.shape, row.image)
            found = pack(probability >= record.score["threshold"])
        self.automatic = Draft(record.corners, found, record.score, record.deposits, record.explanations)

    @property
    def model(self) -> Model:
        """With the settings by which the film was scored."""
        source = self.source
        scoring = {"min_deposit_mm2": source.min_deposit_mm2, "category_cutoffs": source.category_cutoffs}
        return self._model_and_digest()[0].with_settings(asdict(source.options) | scoring)

    @cached_property
    def vertebrae(self) -> list[np.ndarray]:
        """All that the spine finder sees, T12 and L5 among them."""
        spine = find_spine(self.raw.radiograph, spacing_mm=self.raw.spacing_mm)
        return list(spine.corners.values()) if spine else []

    def film(self, draft: Draft) -> Film:
        """With the reading's corners. Its region leaves out the unreadable levels."""
        whole = self._whole_film(draft)
        return self._readable((whole, draft.unreadable), lambda: _without(whole, draft.unreadable_levels))

    def causes(self, draft: Draft) -> dict[str, list[Any]]:
        """Flag → the outlines of what raised it."""
        film, flags = self._whole_film(draft), draft.row["flags"].split(";")
        return self._causes((film, flags), lambda: flag_outlines(film, flags))

    def mapped_again(self, draft: Draft, corners: np.ndarray) -> Draft:
        """With all that `analyse` says for these corners, its flags too."""
        found = analyse(self._with(corners.tolist()), model=self.model)
        assert found.prediction is not None
        self._whole(corners.tolist(), lambda: found.film)
        return replace(
            draft,
            corners=corners.tolist(),
            found=pack(found.probability >= found.prediction.threshold),
            row=draft.row
            | found.as_row()
            | {"model": self._model_and_digest()[1], "landmarks_source": "corrected"},
            line=list(astuple(found.score.line)) if found.score.line else None,
            deposits=deposit_rows(found.score, found.probability),
            explanations=explanation_rows(found.film.id, found.prediction.explanations),
        )

    def score(self, draft: Draft) -> FilmScore | None:
        """None for a film that failed and still has no spine, or has no readable level."""
        is_mapped = draft.corners is not None or draft.row["status"] != "failed"
        if not (is_mapped and self.film(draft).region.any()):
            return None
        measured = replace(draft, grades={}, accepted=False)
        return self._score(measured, lambda: self._scored(draft))

    def cells(self, draft: Draft) -> Graded:
        """The reader's grades, and where they gave none, the map's."""
        score = None if draft.is_all_graded else self.score(draft)
        return (score.cells if score and score.line else {}) | draft.graded

    def unpainted_peaks(self, draft: Draft) -> set[tuple[int, int]]:
        """Of the deposits without the reader's paint in them: the model can speak for no others."""
        if (score := self.score(draft)) is None:
            return set()
        painted = set(score.labels[unpack(draft.painted, self.shape)].tolist()) if draft.painted else set()
        return {deposit.peak for deposit in score.deposits if deposit.number not in painted}

    def _scored(self, draft: Draft) -> FilmScore:
        return score_film(
            self.film(draft),
            draft.calcium(self.shape),
            min_deposit_mm2=self.source.min_deposit_mm2,
            category_cutoffs=self.source.category_cutoffs,
            probability=self.peaks(draft),
            line=self._line(draft),
        )

    def _line(self, draft: Draft) -> WallLine | None:
        if draft.dragged_line and (frame := self.film(draft).frame):
            columns, rows = np.transpose(draft.dragged_line)
            return WallLine.through(*frame.to_frame(rows, columns), frame.level_edges_mm[-1])
        return WallLine(*draft.line) if draft.line else None

    def peaks(self, draft: Draft) -> np.ndarray:
        """In place of the map: each automatic deposit's probability, at the pixel that is explained."""
        return self._peaks(draft.deposits, lambda: _peak_image(draft.deposits, self.shape))

    def _whole_film(self, draft: Draft) -> Film:
        return self._whole(draft.corners, lambda: self._located(draft.corners))

    def _with(self, corners: list[Any] | None) -> RawFilm:
        return replace(self.raw, landmarks=None if corners is None else np.array(corners))

    def _located(self, corners: list[Any] | None) -> Film:
        raw, options = self._with(corners), self.source.options
        return locate(raw, options) if corners is None else located(raw, options).film

    def _model_and_digest(self) -> tuple[Model, str]:
        if self.source.model is None:
            return _load(None, 0)
        if not (path := Path(real_path(self._root, self.source.model))).is_file():
            raise InputError(f"{path}, the model that mapped this film, is gone. Score the film again.")
        return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _load(path: Path | None, _modified: int) -> tuple[Model, str]:
    model = load_model(path)
    return model, model_digest(model)


def _peak_image(deposits: list[Row], shape: tuple[int, ...]) -> np.ndarray:
    peaks = np.zeros(shape, dtype=np.float32)
    for deposit in deposits:
        peaks[deposit["row"], deposit["column"]] = deposit["probability"]
    return peaks


def _without(film: Film, levels: list[str]) -> Film:
    if not levels or film.frame is None:
        return film
    rows, columns = np.nonzero(film.region)
    level = np.digitize(film.frame.to_frame(rows, columns)[0], film.frame.level_edges_mm[1:-1])
    region = film.region.copy()
    region[rows, columns] = ~np.isin(level, [VERTEBRAE.index(name) for name in levels])
    return replace(film, region=region)
