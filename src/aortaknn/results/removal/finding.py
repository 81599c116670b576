"""Whom a request to remove means, among all the films that a folder has or once had."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import msgspec

from aortaknn._base.errors import InputError
from aortaknn._base.storage import read_json, read_summary
from aortaknn.detector.model_formats import id_digest
from aortaknn.io import file_token
from aortaknn.io.identity import Person, identity_at
from aortaknn.io.names import fold_without, folded, words
from aortaknn.io.sheet import FILE_COLUMNS
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.left_out import stored_left_out
from aortaknn.results.records import FilmRecord, LeftOutFile, Stored, load, real_path
from aortaknn.results.register import read_register
from aortaknn.results.removal.contents import LAYOUT, as_written, own_files, owner_of
from aortaknn.results.sharing.codes import read_codes

_SHORTEST_WORD = 4  # characters; a shorter name or number may be in a file's name by chance


class Removal(Stored, kw_only=True):
    """All that is to go. It is stored first, since a run that was killed may have lost the means to tell."""

    asked: list[str] = []
    ids: list[str] = []
    patients: list[str] = []  # who have no film left
    touched: list[str] = []  # those, and the patients who lose only some films
    folds: list[str] = []  # that are named after them
    header_text: list[str] = []  # the numbers and names of the patients who have no film left
    digests: list[str] = []  # by which a model knows the films
    checksums: list[str] = []  # of the files that they were read from
    images: list[str] = []  # each is a `stored_path`, as in the next two
    inputs: list[str] = []  # the images and annotations that no other film has
    left_out: list[str] = []
    files: list[str] = []  # to be deleted
    spared: list[str] = []  # the user's own, though they bear such a name
    parts: list[str] = []  # of the folder, which rest on them


class _Reading(msgspec.Struct):
    image_checksum: str | None = None  # every format has it


@dataclass
class Known:
    """One film, by every record of it."""

    patient: str = ""
    person: Person = field(default_factory=Person)
    held_out_as: str = ""  # its patient in a study's folds
    checksums: set[str | None] = field(default_factory=set)  # of its images
    read: set[str] = field(default_factory=set)  # the checksums of all its files
    digests: set[str | None] = field(default_factory=set)
    images: set[str] = field(default_factory=set)
    inputs: set[str] = field(default_factory=set)
    claimed: set[str] = field(default_factory=set)


class Census:
    def __init__(self, folder: ResultsFolder) -> None:
        self.folder, self.files = folder, own_files(folder.outputs)
        self.current, self.left_out = set(folder.index().ids), stored_left_out(folder)
        self.films = {id: Known() for id in self.current}
        for name in self.files:
            with suppress(InputError, ValueError):  # a damaged file still goes, by its name
                self._enter(name)
        self._register = read_register(folder, folder.films())
        for id, entry in self._register.entries.items():
            film = self._film(id)
            film.patient = entry.named or entry.code or film.patient
            film.person = entry.identity.person if entry.identity else film.person
            film.images |= {entry.image} - {""}

    def of_film(self, id: str) -> Removal:
        id = next((own for own, code in read_codes(self.folder).films.items() if code == id), id)
        ids = [id] if id in self.films else [own for own in self.films if folded(own) == folded(id)]
        return self._removal(ids[:1], set())

    def of_patient(self, name: str) -> Removal:
        name = next((own for own, code in read_codes(self.folder).patients.items() if code == name), name)
        named = {
            id for id, film in self.films.items() if film.patient and folded(film.patient) == folded(name)
        }
        ids = named or set(self._register.films_of(name))
        number = name.strip().upper()
        if others := {
            film.patient or id
            for id, film in self.films.items()
            if named and id not in named and film.person.number == number
        }:
            raise InputError(
                f"{name!r} is one patient's name in the tables, and the PatientID of "
                f"{', '.join(sorted(others))}. Remove the films that you mean with --film."
            )
        return self._removal(ids, set() if ids else {number} - {""})

    def _enter(self, name: str) -> None:
        path, written = self.folder.outputs.root / name, as_written(name)[1]
        if path.name != written.name or path.suffix != ".json":
            return
        if written.parent == LAYOUT.record("*").parent and (record := load(path, FilmRecord)):
            film = self._film(record.id)
            film.patient = record.patient or film.patient
            film.checksums.add(record.image_checksum)
            film.digests.add(record.pixel_digest)
            film.claimed.update(record.files)
            if record.source:
                film.read.update(record.source.checksums.values())
                film.images.add(record.source.row.image)
                film.inputs.update(filter(None, (getattr(record.source.row, one) for one in FILE_COLUMNS)))
        elif written.is_relative_to(LAYOUT.review.folder) and (id := owner_of(name)):
            self._film(id).checksums.add(msgspec.json.decode(path.read_bytes(), type=_Reading).image_checksum)
        elif written.match(str(LAYOUT.pool("*"))):  # a study may train on a film without ever mapping it
            for entry in read_json(path):
                film = self._film(entry["id"])
                film.held_out_as = entry["patient"]
                film.patient = film.patient or entry["patient"]
                film.digests.add(entry["digest"])

    def _film(self, id: str) -> Known:
        return self.films.setdefault(id, Known())

    def _removal(self, asked: Collection[str], numbers: set[str]) -> Removal:
        """`numbers` are PatientIDs that no scored film has."""
        checksums = {checksum for id in asked for checksum in self.films[id].checksums} - {None}
        patients = {self.films[id].patient for id in asked}
        earlier = {  # ids that these images have had
            id
            for id, film in self.films.items()
            if id not in self.current and film.checksums & checksums and film.patient in {"", *patients}
        }
        ids = sorted({*asked, *earlier})
        own, rest = [self.films[id] for id in ids], [self.films[id] for id in self.films.keys() - ids]
        gone = patients - {film.patient for film in rest} - {""}
        numbers = (
            (numbers | {film.person.number for film in own}) - {film.person.number for film in rest} - {""}
        )
        names = {film.person.name for film in own} - {film.person.name for film in rest} - {""}
        folds = {film.held_out_as for film in own} - {film.held_out_as for film in rest} - {""}
        images = {path for film in own for path in film.images}
        shared = {path for film in rest for path in film.inputs | film.images}
        left_out = sorted(self._left_out(ids, own, rest, numbers))
        return Removal(
            ids=ids,
            patients=sorted(gone),
            touched=sorted(patients - {""}),
            folds=sorted(map(fold_without, folds)),
            header_text=sorted(numbers | names),
            digests=sorted(
                filter(None, {*map(id_digest, ids), *(one for film in own for one in film.digests)})
            ),
            checksums=sorted({one for film in own for one in film.read} | self._trained_from(ids)),
            images=sorted(images),
            inputs=sorted({*images, *(path for film in own for path in film.inputs)} - shared),
            left_out=left_out,
        )

    def _trained_from(self, ids: Collection[str]) -> set[str]:
        out, tokens = self.folder.outputs, list(map(file_token, ids))
        paths = filter(Path.exists, (*map(out.examples, tokens), *map(out.graded, tokens)))
        return {one for path in paths for one in read_summary(path).get("checksums", {}).values()}

    def _left_out(
        self, ids: Collection[str], own: list[Known], rest: list[Known], numbers: set[str]
    ) -> Iterator[str]:
        """Their copies and other views: by the header, or else by a folder or a word that is only theirs.

        `numbers` are the PatientIDs that no film keeps.
        """
        images = {image for film in own for image in film.images}
        folders = _folders(own) - _folders(rest)
        telling = {word for word in _own_words(own) - _all_words(rest) if len(word) >= _SHORTEST_WORD}
        gone = {number.lstrip("0") for number in numbers}
        touched = {film.person.number.lstrip("0") for film in own}

        def is_theirs(file: LeftOutFile) -> bool:
            if file.same_as or file.path in images:
                return file.same_as in ids or file.path in images
            header = identity_at(Path(real_path(self.folder.real_root, file.path)))
            if (number := header and header.person.number.lstrip("0")) and (
                number in gone or number not in touched
            ):
                return number in gone
            within = PurePosixPath(file.path).parents[: file.name.count("/") + 1]
            return not (folders.isdisjoint(within) and telling.isdisjoint(words(unquote(file.name))))

        return (file.path for file in self.left_out if is_theirs(file))


def _folders(films: Iterable[Known]) -> set[PurePosixPath]:
    return {folder for film in films for image in film.images for folder in PurePosixPath(image).parents}


def _own_words(films: Iterable[Known]) -> set[str]:
    return {
        word for film in films for word in words(f"{film.person.name} {film.person.number} {film.patient}")
    }


def _all_words(films: Collection[Known]) -> set[str]:
    return _own_words(films) | {
        word for film in films for image in film.images for word in words(unquote(image))
    }
