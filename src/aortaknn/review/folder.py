"""A folder of results under review: its list of films, and each film's reading, saved at every edit."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from filelock import FileLock
from msgspec import to_builtins
from msgspec.structs import replace

from aortaknn._base.digests import digest, fingerprint
from aortaknn._base.errors import InputError
from aortaknn.detector.doubts import FLAGS
from aortaknn.io import file_token
from aortaknn.io.names import MAX_TOKEN_LENGTH
from aortaknn.results.consensus import reviewed_score
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.readings import ReadingRecord, ReadingSummary, clocks_of, reader_key
from aortaknn.results.records import FilmRecord, FilmSummary
from aortaknn.review.draft import History, signed
from aortaknn.review.edits import action_of, edited
from aortaknn.review.outcome import concluded
from aortaknn.review.scan import Scan
from aortaknn.review.view import deposit_pictures, film_view
from aortaknn.scoring.grades import Reading

LONGEST_NOTE = 1000
_OPEN_FILMS = 5  # the one shown, the one before, and those being read ahead


class NoSuchFilm(InputError):
    """The folder has no film of this id."""


class Outdated(InputError):
    """The edit was made on a view that another tab, reader or run has since changed."""


class ReviewFolder:
    """Nothing but the open images is kept in memory, so other runs and other readers' edits show."""

    def __init__(self, root: Path, reader: str) -> None:
        self.results, self.reader = ResultsFolder(root), reader
        self.outputs, self._ids = self.results.outputs, self.results.index().ids
        if not self._ids:
            raise InputError(
                f"{root} holds no scores with their records. Give the --out folder of `aortaknn predict`, or "
                "the outdir of a study whose target `scores` has been made."
            )
        own = self.outputs.review
        if own.folder.exists() and not own.readings.is_dir() and any(own.folder.iterdir()):
            raise InputError(f"{own.folder} is where corrections go, but it holds other files. Rename it.")
        own.readings.mkdir(parents=True, exist_ok=True)
        self.size, readers = len(self._ids), ThreadPoolExecutor(2)

        @lru_cache(_OPEN_FILMS)
        def opening(id: str, _state: str) -> Future[Scan]:  # two requests for one film share its reading
            return readers.submit(Scan, self.results, self._record(id))

        self._opening, self.listed = opening, Event()

    def films(self) -> list[dict[str, Any]]:
        """Those still to do, the most doubtful first; then those that could not be read; then the rest."""
        key = reader_key(self.reader)
        readings = {id: one for id, all in self.results.readings().items() for one in all if one.key == key}
        entries = sorted(
            (_entry(film, readings.get(film.id)) for film in self.results.each_film()), key=_urgency
        )
        self.listed.set()
        return entries

    def warm_up(self) -> None:
        """Map a film once, so that the reader's first corner does not wait for the search to load."""
        self.listed.wait()  # the list comes first
        with suppress(InputError):
            if first := next(
                (one for one in map(self.results.record, self._ids) if one and one.corners), None
            ):
                scan = self._scan(first)
                scan.mapped_again(scan.automatic, np.array(first.corners))

    def scan(self, id: str) -> Scan:
        return self._scan(self._record(id))

    def view(self, id: str) -> dict[str, Any]:
        record, stored = self._record(id), self.results.reading(id, reader_key(self.reader))
        reading, entry = _applying(record, stored), _entry(record, stored)
        view = {
            "entry": entry,
            "revision": _revision(record, stored),
            "score": reviewed_score(record, [stored] if stored else []),
            "doubts": [(flag, FLAGS.get(flag, flag)) for flag in entry["flags"]],
            "warnings": [text.removeprefix(f"Row {id!r}: ") for text in record.warnings],
            "data": record.note,
            "note": reading.note,
        }
        try:
            scan = self._scan(record)
            history = History.of(reading.steps, scan.automatic)
            return view | {"film": film_view(scan, history.now), "undoes": history.last_action}
        except InputError as error:
            return view | {"problem": str(error)}

    def pictures(self, id: str, peak: tuple[int, int]) -> list[list[str]]:
        record = self._record(id)
        scan, reading = (
            self._scan(record),
            _applying(record, self.results.reading(id, reader_key(self.reader))),
        )
        if not all(0 <= at < size for at, size in zip(peak, scan.shape, strict=True)):
            raise InputError("That pixel is outside the image.")
        return deposit_pictures(scan, History.of(reading.steps, scan.automatic).now, peak)

    def edit(self, id: str, revision: str, edit: Mapping[str, Any]) -> None:
        """It is on disk when this returns."""
        with FileLock(self.outputs.review.edit_lock):
            record, stored = self._record(id), self.results.reading(id, reader_key(self.reader))
            if revision != _revision(record, stored):
                raise Outdated(
                    "This film was changed in another tab, or by another reader or run. Your last edit was "
                    "not saved, and this is the film as it is now."
                )
            scan = self._scan(record)
            reading = self._with_step(_applying(record, stored, self.reader), scan, edit)
            if edit["action"] != "note":  # it would measure the film under new settings, unseen
                reading = concluded(reading, scan, History.of(reading.steps, scan.automatic))
            self.results.keep_reading(replace(reading, clocks=clocks_of(reading.steps)), stored)

    def _with_step(self, reading: ReadingRecord, scan: Scan, edit: Mapping[str, Any]) -> ReadingRecord:
        history = History.of(reading.steps, scan.automatic)
        action = action_of(scan, history.now, edit)
        content: dict[str, Any] = {}
        if action == "note":
            if not isinstance(text := edit.get("text"), str) or len(text) > LONGEST_NOTE:
                raise InputError(f"A note is text of at most {LONGEST_NOTE} characters.")
            text = " ".join(text.encode(errors="replace").decode().replace("\0", " ").split())
            reading, content = replace(reading, note=text), {"text": text}
        elif action == "start_again":
            content = {"start": vars(scan.automatic), "changes": {}}
        elif action != "undo":
            content = history.step_to(edited(scan, history, edit))
        elif history.last_action is None:
            raise InputError("There is nothing to undo on this film.")
        return replace(reading, steps=[*reading.steps, signed(action, self.reader, content)])

    def _record(self, id: str) -> FilmRecord:
        record = self.results.record(id) if len(file_token(id)) <= MAX_TOKEN_LENGTH else None
        if record is None or record.id != id:
            raise NoSuchFilm("This folder has no film of that id.")
        return record

    def _scan(self, record: FilmRecord) -> Scan:
        files = [str(self.outputs.map(file_token(record.id)))]
        files += record.source.row_in(self.results.real_root).files if record.source else []
        return self._opening(record.id, digest([_revision(record, None), fingerprint(files)])).result()


def _applying(film: FilmSummary, stored: ReadingRecord | None, reader: str = "") -> ReadingRecord:
    if stored and stored.is_of(film):
        return stored
    return ReadingRecord(
        grades=Reading(film.id, reader, None, blind=False), image_checksum=film.image_checksum
    )


def _revision(record: FilmRecord, stored: ReadingRecord | None) -> str:
    return digest([record.score, to_builtins(record.source), record.corners, stored and stored.steps])


def _entry(film: FilmSummary, stored: ReadingSummary | None) -> dict[str, Any]:
    score = reviewed_score(film, [stored] if stored else [])
    flags = [flag for flag in score["flags"].split(";") if flag]
    return {
        **{name: score.get(name) for name in ("id", "aac24", "status", "reviewed")},
        "flags": flags,
        "done": bool(stored and stored.is_of(film) and stored.finished) and "settings_changed" not in flags,
    }


def _urgency(entry: dict[str, Any]) -> tuple[Any, ...]:
    flags = entry["flags"]
    gravest = min((list(FLAGS).index(flag) for flag in flags if flag in FLAGS), default=len(FLAGS))
    return entry["done"], "unreadable" in flags, entry["status"] == "ok", gravest
