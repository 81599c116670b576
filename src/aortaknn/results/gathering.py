"""What `predict` is given, sheets, images and folders, as one task for each film."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from aortaknn._base.archives import is_file
from aortaknn._base.digests import checksums
from aortaknn._base.errors import InputError
from aortaknn._base.storage import real, way_to
from aortaknn.evaluation.readings import is_grade
from aortaknn.io import SheetRow, file_token
from aortaknn.io.folders import SHEET_SUFFIXES, film_ids
from aortaknn.io.header import header_at
from aortaknn.io.names import folded
from aortaknn.io.sheet import OwnColumns, Sheet, parse_sheet
from aortaknn.io.sorting import notes_on
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import real_path, with_paths
from aortaknn.results.scorer import Task
from aortaknn.results.searching import Search, search

_KEPT_SPACING = "Some films keep the pixel size of an earlier --spacing-mm. If that was wrong, give another."


@dataclass
class Gathering:
    """A film that the folder already has keeps its id, and whatever it was given before and is not now."""

    folder: ResultsFolder
    anterior: str | None = None  # this and the next are for films that give none of their own
    spacing_mm: tuple[float, float] | None = None
    tasks: dict[str, Task] = field(default_factory=dict)  # by folded id
    columns: dict[str, OwnColumns] = field(default_factory=dict)  # of the films that came in a sheet
    missing: dict[str, str] = field(default_factory=dict)  # id → why. A typing slip must not get a row
    warnings: list[str] = field(default_factory=list)
    found: Search = field(default_factory=Search)  # in the folders and archives among what was given

    def of(self, paths: Sequence[Path]) -> "Gathering":
        if self.anterior not in (None, "left", "right"):
            raise InputError(f"anterior is {self.anterior!r}. Write left or right.")
        self.found = search(paths, self._has_score)
        self._note_left_out()
        for sheet in map(self._sheet, paths):
            if sheet.in_doubt:
                raise InputError("\n".join(sheet.complaints))
            self.columns |= sheet.own_columns
            for row in sheet.rows:
                if twin := self.tasks.get(folded(row.id)):
                    raise InputError(
                        f"{twin.row.image} and {row.image} would both be {row.id!r}. Name them apart in a "
                        "sheet, or give a folder that holds both."
                    )
                self.tasks[folded(row.id)] = self._task(row, sheet)
        if not (self.tasks or self.missing) and self.warnings:
            advice = "There is no lateral film. To score a file anyway, name it."
            raise InputError("\n".join([advice, *self.warnings]))
        return self

    def others(self) -> tuple[list[str], list[str]]:
        """(the ids of the folder's films that were not given, those of them whose images have gone)."""
        images = {
            id: image for image, ids in self._known.items() for id in ids if folded(id) not in self.tasks
        }
        return list(images), [id for id, image in images.items() if image in self._vanished]

    def _sheet(self, path: Path) -> Sheet:
        if path in self.found.films:
            return self._named(self.found.films[path])
        if path.suffix.lower() in SHEET_SUFFIXES:
            self.warnings += _unused_truth(path, sheet := parse_sheet(path))
            return sheet
        if is_file(path):
            return self._named({path: path.name})
        self.missing[film_ids({path: path.name})[path]] = f"{path}: no such file or folder."
        return Sheet()

    def _note_left_out(self) -> None:
        for path, why in self.found.left_out.items():
            is_link = why.same_as and real(why.same_as) == real(path)
            for id in () if is_link else self._known.get(real(path), ()):
                stays = f"{why.reason}. The row {id!r}, from an earlier run with that path, stays as it was"
                self.found.left_out[path] = replace(why, reason=stays)
        self.warnings += notes_on(self.found.left_out)

    def _has_score(self, image: Path) -> bool:
        records = map(self.folder.record, self._known.get(real(image), ()))
        return any(record and not record.is_unreadable for record in records)

    def _named(self, names: dict[Path, str]) -> Sheet:
        """A film is known by its path or, once it has left that, by its content."""
        usual, kept, claimed = film_ids(names), dict[Path, str](), set[str]()
        gone: dict[str | None, list[str]] = {}
        for image in self._vanished - set(map(real, names)):
            for id, checksum in self._known[image].items():
                gone.setdefault(checksum, []).append(id)
        for path in sorted(names, key=Path.is_symlink):
            ids = [id for id in self._known.get(real(path), ()) if id not in claimed]
            if not ids and gone:
                ids = gone.get(checksums([str(path)]).get(str(path), ""), [])
            if ids:
                ids.remove(id := usual[path] if usual[path] in ids else min(ids))
                kept[path] = id
                claimed.add(id)
        ids_by_path = film_ids(names, claimed) | kept
        return Sheet([SheetRow(ids_by_path[path], str(path)) for path in names])

    @cached_property
    def _known(self) -> dict[str, dict[str, str | None]]:
        """Image → the ids that the folder has for it → its checksum then."""
        known: dict[str, dict[str, str | None]] = {}
        for film in self.folder.each_film():
            if film.source:
                image = real_path(self.folder.real_root, film.source.row.image)
                known.setdefault(image, {})[film.id] = film.image_checksum
        return known

    @cached_property
    def _vanished(self) -> set[str]:
        """The known images that have left their paths."""
        return {image for image in self._known if not (os.path.lexists(image) or is_file(image))}

    def _task(self, row: SheetRow, sheet: Sheet) -> Task:
        row, spacing, side = replace(row, mask=None), self.spacing_mm, None
        if (record := self.folder.record(row.id)) and record.source and not record.is_unreadable:
            then, own = (
                record.source.row_in(self.folder.real_root),
                self.folder.outputs.landmarks(file_token(row.id)),
            )
            is_edited = own.is_file() and self.folder.custody.is_users(own, record.files)
            if (
                is_edited
                and not row.landmarks
                and checksums([row.image]).get(row.image, "") == record.corners_of
            ):
                row = replace(row, landmarks=str(own))
            if then.landmarks == real(own):  # it counts only as above, for the image that it is of
                then = replace(then, landmarks=None)
            then = with_paths(then, lambda path: _moved_with(path, then.image, row.image))
            unsaid = {"landmarks", "region", "spacing_mm"} - set(sheet.header)
            row = replace(row, **{name: getattr(row, name) or getattr(then, name) for name in unsaid})
            if not spacing and "spacing_mm" in unsaid and record.score.get("spacing_source") == "option":
                spacing = record.source.spacing_mm
                self.warnings += [] if _KEPT_SPACING in self.warnings else [_KEPT_SPACING]
            side = None if "anterior" in sheet.header or row.landmarks != then.landmarks else then.anterior
        return Task(self._with_side(row, side), sheet.faults.get(row.id, ()), spacing)

    def _with_side(self, row: SheetRow, earlier: str | None) -> SheetRow:
        if self.anterior is None or row.anterior or row.landmarks:
            return replace(row, anterior=row.anterior or earlier)
        header = header_at(Path(row.image))
        if header is None or header.anterior in (None, self.anterior):
            return replace(row, anterior=self.anterior)
        self.warnings.append(
            f"Row {row.id!r}: Its header has the belly on the {header.anterior}, which was kept. "
            "Only a sheet overrides that."
        )
        return row


def _moved_with(path: str, image_then: str, image_now: str) -> str:
    """Where a film's file is, if it has left its place because the whole cohort has."""
    moved = os.path.normpath(Path(real(image_now)).parent / way_to(path, Path(image_then).parent))
    return moved if not os.path.lexists(path) and os.path.lexists(moved) else path


def _unused_truth(path: Path, sheet: Sheet) -> list[str]:
    cells = (cell for columns in sheet.own_columns.values() for cell in columns)
    held = {"masks": any(row.mask for row in sheet.rows), "grades": any(is_grade(*cell) for cell in cells)}
    if not (kinds := " and ".join(kind for kind, is_there in held.items() if is_there)):
        return []
    return [
        f"{path} holds {kinds}, which `predict` does not use. To compare the scores with them, give this "
        "folder and sheet to `aortaknn evaluate`."
    ]
