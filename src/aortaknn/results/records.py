"""A film's record: all that the software found in it, and what that was made from."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from aortaknn._base.errors import InputError
from aortaknn._base.storage import path_from, replacing
from aortaknn.io import ReadOptions, SheetRow
from aortaknn.io.sheet import FILE_COLUMNS, NO_VALUE, OwnColumns

Row = dict[str, Any]
Claims = dict[str, list[str]]  # a file's name in the folder → the checksums under which it is ours


class Stored(Struct, kw_only=True):
    """Raise a kind's FORMAT when its layout changes, and convert the earlier one in `upgrading`."""

    FORMAT: ClassVar[int] = 1
    format: int = FORMAT

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(msgspec.json.encode(self))


class Source(Struct):
    """How a film was read and scored, so that it can be read again."""

    row: SheetRow  # with `stored_path`s, and no patient or split
    checksums: dict[str, str]  # by column, of the row's files that could be read
    options: ReadOptions
    find_landmarks: bool
    spacing_mm: tuple[float, float] | None  # for a film that has none of its own
    min_deposit_mm2: float
    category_cutoffs: list[int]
    model: str | None  # a `stored_path`; None is the bundled model

    def row_in(self, root: Path) -> SheetRow:
        return with_paths(self.row, lambda path: real_path(root, path))


class FilmSummary(Stored, kw_only=True):
    """The part of a record that lists of films need. A whole cohort's fit in memory."""

    id: str
    score: Row  # its automatic row of scores.csv
    source: Source | None = None  # None in a folder that holds nothing but that table
    columns: OwnColumns = []  # the sheet's own, such as `patient` and `visit`
    warnings: list[str] = []
    note: str = ""  # on the data, such as "Simulated images"
    method: Row = {}  # `Model.facts`
    plane: str | None = None  # see `spacing_plane`
    pixel_digest: str | None = None
    exposure: str | None = None  # a digest of the IrradiationEventUID
    examination: str | None = None  # a digest of the DICOM study's UID

    @property
    def image_checksum(self) -> str | None:
        return self.source.checksums.get("image") if self.source else None

    @property
    def patient(self) -> str | None:
        return dict(self.columns).get("patient") or None

    @property
    def modality(self) -> str | None:
        """The sheet's own, or else the header's."""
        return self.cell("modality") or self.score.get("modality")

    def cell(self, name: str) -> str | None:
        """Of the sheet's own column of that name, in any case of letters. None if it is blank."""
        if name == "patient":  # NA may be initials
            return self.patient
        cells = (cell for title, cell in self.columns if title.casefold() == name.casefold())
        return next((cell for cell in cells if cell.lower() not in NO_VALUE), None)

    @property
    def failure(self) -> str | None:
        return (self.score["reason"] or "It failed.") if self.score["status"] == "failed" else None

    @property
    def is_unreadable(self) -> bool:
        return self.score["flags"] == "unreadable"


class FilmRecord(FilmSummary, kw_only=True):
    corners: list[Any] | None = None
    deposits: list[Row] = []
    explanations: list[Row] = []
    made_from: dict[str, str] = {}  # by the names that a message gives them; empty until its files are whole
    files: Claims = {}
    corners_of: str | None = None  # the checksum of the image whose corners its landmarks file has held


class Index(Stored):
    ids: list[str] = []  # in the order of the tables
    warnings: list[str] = []  # about the films together
    is_of_predictions: bool = False  # a study's run would set aside every film that its sheet lacks
    without_patient: int = 0  # the films of a study of which no table or header says whose they are


class LeftOutFile(Struct):
    folder: str  # a `stored_path` to the folder that was searched
    name: str  # its path in there, quoted likewise
    reason: str
    same_as: str | None = None  # the id of the film that stands for it
    is_unread: bool = False  # it could not be looked into, and may hold films

    @property
    def path(self) -> str:
        """A `stored_path`."""
        return f"{self.folder}/{self.name}".removeprefix("./")


class LeftOutFiles(Stored):
    files: list[LeftOutFile] = []


class Receipt(Stored):
    """For the files of one part of the folder, such as its report."""

    files: Claims = {}
    made_from: str | None = None


Kind = TypeVar("Kind", bound=Stored)
_decoder = cache(msgspec.json.Decoder)


def load(path: Path, kind: type[Kind], earlier: Callable[[Any], Kind] | None = None) -> Kind | None:
    """None if there is no such file. `earlier` converts the content of one of an earlier format."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (twice as fast, and a cohort has many)
            content = file.read()
        with suppress(msgspec.ValidationError):
            if (stored := _decoder(kind).decode(content)).format == kind.FORMAT:
                return stored
        if (stated := (fields := json.loads(content)).get("format", 0)) > kind.FORMAT:
            raise InputError(f"{path} has format {stated}, which is later than this aortaknn's. Upgrade it.")
        if earlier and stated < kind.FORMAT:
            return earlier(fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (msgspec.DecodeError, AttributeError, LookupError, TypeError):
        pass
    raise InputError(f"{path} is damaged. Restore it from a backup, or move it away.")


def stored_path(root: Path, path: str | Path) -> str:
    """From the folder of results."""
    return quoted(path_from(root, path))


def quoted(path: str) -> str:
    """For JSON, since a file's name need not be UTF-8."""
    return quote(path, safe="/: ", errors="surrogateescape")


def real_path(root: Path, stored: str) -> str:
    """`root` must be free of links."""
    return os.path.normpath(root / unquote(stored, errors="surrogateescape"))


def with_paths(row: SheetRow, changed: Callable[[str], str]) -> SheetRow:
    paths: Row = {column: changed(path) for column in FILE_COLUMNS if (path := getattr(row, column))}
    return replace(row, **paths)
