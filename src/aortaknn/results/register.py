"""The register in `private/`: what each film's header says of its patient and day, and the patient's code.

No other file in a folder holds a header's name, number or date. private/key.csv is a view of it, for people.

To list: `register = read_register(folder, folder.films())`. `register.entries` has an `Entry` for each film
that the folder has or once had, `register.patients()` gives each one's patient, and `register.films_of(p)`
finds a patient's films by a code, a sheet's name or a PatientID. `results.visits.places` adds the visits.

To code: `read_register` gives a code to each person whom no sheet names, and `keep_register` makes it last,
as `update_tables` does. A code is never given twice, so the others keep theirs when a patient leaves.

To drop: under the folder's lock, first take the films out of the folder's index, or they are entered again.
Then call `register.drop(ids)` and `keep_register(folder, register)`, which also rewrites the key.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct, field

from aortaknn._base.archives import is_file
from aortaknn._base.digests import checksums, digest
from aortaknn._base.errors import InputError
from aortaknn._base.tables import writing_rows
from aortaknn.io import SheetRow
from aortaknn.io.identity import Identity, identity_at, people
from aortaknn.io.names import folded, printable
from aortaknn.io.patients import patient_code
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import FilmSummary, Row, Stored, load, real_path, stored_path

KEY_PART = "key"
KEY_COLUMNS = ("patient", "id", "patient_id", "issuer", "name", "date", "machine", "image")


class Entry(Struct):
    image: str = ""  # a `stored_path`
    checksum: str | None = None  # of the image whose header was read; None until the film has a record
    identity: Identity | None = None  # None without a header
    named: str = ""  # its patient, by a sheet
    code: str = ""  # its patient, by the headers


class Register(Stored):
    entries: dict[str, Entry] = field(default_factory=dict)  # by the film's id
    codes_given: int = 0

    def patients(self) -> dict[str, str]:
        """By id, for the films whose patient is known. A sheet's name wins."""
        return {id: patient for id, one in self.entries.items() if (patient := one.named or one.code)}

    def films_of(self, patient: str) -> list[str]:
        """`patient` is as scores.csv has it, or else a PatientID that only one patient has."""
        patients = self.patients()
        if ids := [id for id, own in patients.items() if folded(own) == folded(patient)]:
            return ids
        numbered = [
            id
            for id, one in self.entries.items()
            if one.identity and one.identity.person.number == (patient.strip().upper() or None)
        ]
        owners = {patients.get(id, id) for id in numbered}
        if len(owners) > 1:
            raise InputError(f"That PatientID is shared by {', '.join(sorted(owners))}. Name one of them.")
        return [id for id in self.entries if patients.get(id, id) in owners]

    def drop(self, ids: Iterable[str]) -> None:
        for id in ids:
            self.entries.pop(id, None)

    def give_codes(self, present: Iterable[str]) -> None:
        """Codes are counted in the order of the films' ids, so they reveal no header."""
        entries = self.entries
        groups = people({id: one.identity for id, one in entries.items() if one.identity})
        present, earlier = set(present), {id: one.code for id, one in entries.items()}
        taken = {folded(one.named) for one in entries.values()}
        for id in present & entries.keys():
            entries[id].code = ""
        for ids in groups:
            if not (unnamed := [id for id in ids if id in present and not entries[id].named]):
                continue
            names = {entries[id].named for id in ids if id in present} - {""}
            if len(names) > 1:  # the sheet has parted them, and does not say where these belong
                continue
            own = (earlier[id] for id in ids if earlier[id] and folded(earlier[id]) not in taken)
            code = next(iter(names), "") or min(own, default="") or self._new_code(taken)
            taken.add(folded(code))
            for id in unnamed:
                entries[id].code = code

    def _new_code(self, taken: set[str]) -> str:
        self.codes_given += 1
        while patient_code(self.codes_given) in taken:
            self.codes_given += 1
        return patient_code(self.codes_given)


def read_register(
    folder: ResultsFolder, films: Sequence[FilmSummary], awaited: Sequence[SheetRow] = ()
) -> Register:
    """The stored register, brought up to date with these films. Nothing is written.

    Rows that are `awaited` get their codes before they are scored, so that no code depends on which is first.
    """
    register = load(folder.outputs.register, Register) or Register()
    for row in awaited:
        if row.id not in register.entries:
            image, named = stored_path(folder.real_root, row.image), row.patient * (row.patient != row.id)
            register.entries[row.id] = Entry(image, None, identity_at(Path(row.image)), named)
    for film in films:
        entry = register.entries.setdefault(film.id, Entry())
        entry.named = film.patient or ""
        if film.source:
            entry.image = film.source.row.image
        if film.image_checksum not in (None, entry.checksum):
            _read_header(entry, film, real_path(folder.real_root, entry.image))
    register.give_codes([*(film.id for film in films), *(row.id for row in awaited)])
    return register


def keep_register(folder: ResultsFolder, register: Register) -> list[str]:
    """Returns what to warn of."""
    out = folder.outputs
    if register != load(out.register, Register):
        register.save(out.register)
    try:
        with folder.publishing(KEY_PART) as staged, writing_rows(staged.key, KEY_COLUMNS) as write:
            write(_key_row(folder, id, entry) for id, entry in sorted(register.entries.items()))
    except InputError as error:
        return [f"The key to the patients' codes is not up to date: {error}"]
    return []


def _read_header(entry: Entry, film: FilmSummary, image: str) -> None:
    """Only from the file that was scored: another disc may since have been mounted at its path."""
    now = identity_at(Path(image))
    if now is None:
        is_scored_file = is_file(image) and film.examination is None
    elif film.examination:
        is_scored_file = film.examination == digest(now.study)
    else:
        is_scored_file = checksums([image]).get(image) == film.image_checksum
    if is_scored_file:
        if not (now and entry.identity and now.person.number == entry.identity.person.number):
            entry.code = ""
        entry.identity, entry.checksum = now, film.image_checksum
    elif entry.checksum:  # what it holds is of an earlier image
        entry.identity, entry.checksum, entry.code = None, None, ""


def _key_row(folder: ResultsFolder, id: str, entry: Entry) -> Row:
    identity = entry.identity or Identity()
    person = identity.person
    cells = entry.named or entry.code, id, person.number, person.issuer, person.name, str(identity.day or "")
    image = entry.image and printable(real_path(Path(), entry.image))
    return dict(zip(KEY_COLUMNS, (*cells, identity.machine, image), strict=True))
