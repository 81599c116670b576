"""A folder of results as one reader has it: its films, and their own reading of each, saved at every edit."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from msgspec import to_builtins

from aortaknn._base.digests import digest, fingerprint
from aortaknn._base.errors import InputError, explained
from aortaknn.io import file_token
from aortaknn.results.consensus import grades_digest, readers_finished
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.readings import ReadingRecord, ReadingSummary
from aortaknn.results.records import FilmRecord, Row
from aortaknn.review.draft import Draft, History
from aortaknn.review.grading import Refused
from aortaknn.review.panel import agreed_grades, panel_view, side_by_side
from aortaknn.review.role import Role
from aortaknn.review.roster import Roster
from aortaknn.review.scan import Scan
from aortaknn.review.steps import with_edit
from aortaknn.review.view import deposit_pictures, film_view, plain_view
from aortaknn.scoring.grades import Reading

_OPEN_FILMS = 6  # the one shown, the one beside it, the one before, and those being read ahead
_UNEXPLAINED = (
    "A file could not be read or written, and its name is hidden from a blind reader. Whoever runs the "
    "study can see the cause by opening this folder without --blind."
)


class Outdated(Refused):
    """The edit was made on a view that another tab or run has since changed."""


class OutdatedButNoted(Outdated):
    """A note is saved whatever has changed. The edits that follow it must still be stopped."""


class _OnDisk(NamedTuple):
    """One film."""

    record: FilmRecord
    stored: ReadingRecord | None  # the reader's own, which may be of an earlier image
    judged: list[ReadingSummary]  # the readers' readings, which only an adjudicator gets

    @property
    def revision(self) -> str:
        return digest([_state(self.record), self.stored and self.stored.steps, grades_digest(self.judged)])

    def start(self, scan: Scan) -> Draft:
        return replace(scan.automatic, grades=agreed_grades(self.judged))


class ReviewFolder:
    """Nothing but the open images is kept in memory, so other runs and other tabs' edits show.

    A film is known here by its `name`: its id or, to a blind reader, its number.
    """

    def __init__(self, root: Path, reader: str, *, blind: bool = False, adjudicates: bool = False) -> None:
        self.results, self.role = ResultsFolder(root), Role(reader, blind, adjudicates)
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
        self.roster = Roster(self.results, self.role, self._ids)
        self.size, readers = len(self._ids), ThreadPoolExecutor(2)

        @lru_cache(_OPEN_FILMS)
        def opening(name: str, _state: str) -> Future[Scan]:  # two requests for one film share its reading
            return readers.submit(Scan, self.results, self.roster.record(name))

        self._opening, self.listed = opening, Event()

    def films(self) -> list[Row]:
        entries = self.roster.entries()
        self.listed.set()
        return entries

    def warm_up(self) -> None:
        """Map a film once, so that the reader's first corner does not wait for the search to load."""
        self.listed.wait()  # the list comes first
        records = map(self.results.record, () if self.role.grades_only else self._ids)
        with suppress(InputError):
            if first := next((one for one in records if one and one.corners), None):
                scan = self._scan(first)
                scan.mapped_again(scan.automatic, np.array(first.corners))

    def scan(self, name: str) -> Scan:
        return self._scan(self.roster.record(name))

    def view(self, name: str) -> Row:
        """All that the page is sent of a film."""
        film, role = self._on_disk(name), self.role
        reading = self._applying(film)
        entry = self.roster.entry(film.record, [*film.judged, *filter(None, [film.stored])])
        view: Row = {"entry": entry, "revision": film.revision, "note": reading.note}
        if role.adjudicates:
            view["readings"] = side_by_side(film.record, film.judged, role.blind)
        try:
            scan = self._scan(film.record)
            history = History.of(reading.steps, film.start(scan))
            shown = plain_view(scan) if role.blind else film_view(scan, history.now)
            return view | panel_view(film.record, film.stored, history, role) | {"film": shown}
        except InputError as error:
            return view | panel_view(film.record, film.stored, None, role) | {"problem": self.told(error)}

    def told(self, fault: Exception | str) -> str:
        """A fault in the words that this reader may see. A file's name may hold an id or a date."""
        if self.role.blind and fault and not isinstance(fault, Refused):
            return _UNEXPLAINED
        return fault if isinstance(fault, str) else explained(fault)

    def pictures(self, name: str, peak: tuple[int, int]) -> list[list[str]]:
        if self.role.blind:
            raise Refused("A blind reader is shown no deposits.")
        film = self._on_disk(name)
        scan = self._scan(film.record)
        if not all(0 <= at < size for at, size in zip(peak, scan.shape, strict=True)):
            raise InputError("That pixel is outside the image.")
        return deposit_pictures(scan, History.of(self._applying(film).steps, scan.automatic).now, peak)

    def edit(self, name: str, revision: str, edit: Mapping[str, Any]) -> Row:
        """It is on disk when this returns. Gives what the reader is to be told of it."""
        film, is_note = self._on_disk(name), edit.get("action") == "note"
        if revision != film.revision and not is_note:
            raise _outdated(is_note)
        if self.role.adjudicates and len(film.judged) < 2:
            raise Refused("This film has fewer than two finished readings, so there is nothing to settle.")
        scan = self._scan(film.record)
        reading, told = with_edit(self._applying(film), scan, film.start(scan), self.role, edit)
        if self.role.adjudicates and edit["action"] == "accept":
            reading.settles = grades_digest(film.judged)
        with FileLock(self.outputs.review.edit_lock):  # only now, so that no reader waits for another's map
            if self._on_disk(name).revision != film.revision:
                raise _outdated(False)
            self.results.keep_reading(reading, film.stored)
        if revision != film.revision:  # the edits that follow the note were made on the old view too
            raise _outdated(is_note)
        return told

    def take_back(self, action: str) -> tuple[str, Row]:
        """Undo the reader's last act, or redo the last one undone. Gives (its film, what to tell them)."""
        clocks = {name: one.clocks for name, one in self.roster.own_readings().items()}
        times = {name: one.undoable if action == "undo" else one.redoable for name, one in clocks.items()}
        since = 0 if action == "undo" else max((one.acted for one in clocks.values()), default=0)
        if max(times.values(), default=0) <= since:
            raise Refused(f"There is nothing to {action}.")
        name = max(times, key=times.__getitem__)
        return name, self.edit(name, self._on_disk(name).revision, {"action": action})

    def _on_disk(self, name: str) -> _OnDisk:
        record = self.roster.record(name)
        others = self.results.readings(record.id).get(record.id, []) if self.role.adjudicates else []
        return _OnDisk(
            record, self.results.reading(record.id, self.role.key), readers_finished(record, others)
        )

    def _applying(self, film: _OnDisk) -> ReadingRecord:
        if film.stored and film.stored.is_of(film.record):
            return film.stored
        grades = Reading(film.record.id, self.role.reader, None, adjudicates=self.role.adjudicates)
        return ReadingRecord(grades=grades, image_checksum=film.record.image_checksum)

    def _scan(self, record: FilmRecord) -> Scan:
        files = [str(self.outputs.map(file_token(record.id)))]
        files += record.source.row_in(self.results.real_root).files if record.source else []
        name = self.roster.name(record.id)
        return self._opening(name, digest([_state(record), fingerprint(files)])).result()


def _state(record: FilmRecord) -> list[Any]:
    return [record.score, to_builtins(record.source), record.corners]


def _outdated(saved_note: bool) -> Outdated:
    fate = "Your note was saved" if saved_note else "Your last edit was not saved"
    return (OutdatedButNoted if saved_note else Outdated)(
        f"This film was changed in another tab, or by a run. {fate}, and this is the film as it is now."
    )
