"""A folder of results. Everything that writes one does so through this class.

Many runs add to a folder, some of them at once, and any may be killed. So files are made elsewhere and moved
in when they are finished, and nothing is removed to make room. Each belongs either to a film, whose record
claims it, or to a *part* such as the report, whose receipt does.
"""

import dataclasses
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from msgspec.structs import replace

from aortaknn._base.digests import digest
from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, plain, real, replacing, scratch_folder, unlimited
from aortaknn.io import file_token
from aortaknn.io.names import printable
from aortaknn.io.sheet import OwnColumns
from aortaknn.results.claims import Custody, claims_on
from aortaknn.results.consensus import ReadingRules
from aortaknn.results.outputs import Outputs
from aortaknn.results.readings import ReadingRecord, ReadingSummary, from_earlier
from aortaknn.results.records import Claims, FilmRecord, FilmSummary, Index, Receipt, load
from aortaknn.results.upgrading import films_of_table, upgrade


class ResultsFolder:
    """Commands hold `lock` while they write. The workflow's jobs need not: no two share a file."""

    def __init__(self, root: StrPath, *, displaces: bool = False, converts: bool = True) -> None:
        self.outputs = Outputs(unlimited(root))
        if self.outputs.root.is_file():
            raise InputError(f"{root} is a file. Name a folder.")
        self.real_root = Path(real(root))
        self.custody = Custody(self.outputs, displaces)
        self.lock = FileLock(self.outputs.lock)
        if converts:
            upgrade(self.outputs, self.custody, self.lock)

    @property
    def is_unfinished(self) -> bool:
        """A study whose run has not got to its scores may hold records of two sets of settings."""
        return (stamp := self.outputs.stamp("scores")).parent.exists() and not stamp.exists()

    def refuse_unfinished(self) -> None:
        if self.is_unfinished:
            raise InputError(
                f"the study in {plain(self.outputs.root)} has unfinished scores. Run it to its end."
            )

    @property
    def is_study(self) -> bool:
        out = self.outputs
        return (
            out.ledger.exists() or out.stamp("settings").parent.exists()
        ) and not self.index().is_of_predictions

    def index(self) -> Index:
        return load(self.outputs.index, Index) or Index()

    def films(self) -> list[FilmSummary]:
        """In the order of the tables."""
        return list(self.each_film()) if self.outputs.index.exists() else films_of_table(self.outputs.scores)

    def each_film(self) -> Iterator[FilmSummary]:
        return filter(None, map(self.summary, self.index().ids))

    def summary(self, id: str) -> FilmSummary | None:
        return load(self.outputs.record(file_token(id)), FilmSummary)

    def record(self, id: str) -> FilmRecord | None:
        return load(self.outputs.record(file_token(id)), FilmRecord)

    def reading(self, id: str, key: str) -> ReadingRecord | None:
        """Of the reader who has that `reader_key`."""
        own, token = self.outputs.review, file_token(id)
        stored = (
            load(path, ReadingRecord, from_earlier) for path in (own.reading(token, key), own.reading(token))
        )
        return next((one for one in stored if one and one.key == key), None)

    def readings(self, id: str | None = None) -> dict[str, list[ReadingSummary]]:
        """Every reader's, by the film's id: of that film, or of all."""
        own, found = self.outputs.review, defaultdict(list)
        for path in self.outputs.existing(own.reading("*" if id is None else f"{file_token(id)}*")):
            if (one := load(path, ReadingSummary, from_earlier)) and id in (None, one.grades.id):
                token = file_token(one.grades.id)
                if path.stem in (token, f"{token}.{one.key}"):  # any other is a user's copy
                    found[one.grades.id].append(one)
        return dict(found)

    @property
    def tolerance(self) -> int:
        return (load(self.outputs.review.rules, ReadingRules) or ReadingRules()).tolerance

    def follow_readings(self, films: Sequence[FilmSummary]) -> None:
        """A reading whose film has got another id goes with its image, unless several films have that."""
        readings, ids = self.readings(), {film.id for film in films}
        for id in sorted(readings.keys() - ids):
            for one in readings[id]:
                heirs = [film.id for film in films if one.is_of(film)]
                if (
                    len(heirs) == 1
                    and not self.reading(heirs[0], one.key)
                    and (whole := self.reading(id, one.key))
                ):
                    earlier = self._place_of(whole)
                    whole.grades = dataclasses.replace(whole.grades, id=heirs[0])
                    self.keep_reading(whole, None)
                    earlier.unlink()

    def is_whole(self, record: FilmRecord) -> bool:
        return bool(record.made_from) and all((self.outputs.root / name).exists() for name in record.files)

    def save(self, record: FilmRecord) -> None:
        record.save(self.outputs.record(file_token(record.id)))

    def describe(self, id: str, columns: OwnColumns) -> None:
        """A sheet's own columns decide no result, so they change without scoring the film again."""
        columns = [(key, cell) for key, cell in columns]  # JSON has made lists of the pairs
        if (record := self.record(id)) and record.columns != columns:
            self.save(replace(record, columns=columns))

    def keep(self, record: FilmRecord, staged: Path) -> FilmRecord:
        """Make this the film's result, and move its files in from the folder `staged`."""
        earlier = self.record(record.id)
        if earlier and record.is_unreadable and not earlier.is_unreadable:
            raise InputError(f"{record.failure} Its earlier result was kept.")
        if (
            earlier
            and not earlier.failure
            and (record.failure or record.image_checksum != earlier.image_checksum)
        ):
            self.custody.set_aside(self.files_of(earlier))
        new, claimed = claims_on(staged, sorted(staged.rglob("*"))), dict(earlier.files if earlier else {})
        for path in self.users_annotations(record.id, claimed):
            claimed.pop(name := self.outputs.relative(path), None)
            if new.pop(name, None) and not self.custody.is_input(path):
                record = replace(record, warnings=[*record.warnings, left_alone(record.id, path)])
        self.custody.move_in(
            staged, claimed, new, lambda both: self.save(replace(earlier or record, files=both, made_from={}))
        )
        self.save(record := replace(record, files=new))
        return record

    def keep_reading(self, reading: ReadingRecord, earlier: ReadingRecord | None) -> None:
        """An `earlier` one of another image is kept beside it."""
        own, token = self.outputs.review, file_token(reading.grades.id)
        if earlier and earlier.image_checksum != reading.image_checksum:
            earlier.save(own.superseded(token, digest(earlier.steps)))
        reading.save(self._place_of(reading))

    def _place_of(self, reading: ReadingSummary) -> Path:
        own, token = self.outputs.review, file_token(reading.grades.id)
        if (keyed := own.reading(token, reading.key)).exists():
            return keyed
        first = load(own.reading(token), ReadingSummary, from_earlier)
        return keyed if first and first.key != reading.key else own.reading(token)

    def users_annotations(self, id: str, claims: Claims) -> list[Path]:
        """Masks, corners and segmentations under our names that we did not write, or that are an input."""
        return [
            path for path in self.outputs.annotations(file_token(id)) if self.custody.is_users(path, claims)
        ]

    def files_of(self, record: FilmRecord) -> list[str]:
        """The names of what leaves with a film's result. A user's own annotations stay."""
        stay = set(map(self.outputs.relative, self.users_annotations(record.id, record.files)))
        own = self.outputs.relative(self.outputs.record(file_token(record.id)))
        return [*(name for name in record.files if name not in stay), own]

    def receipt(self, part: str) -> Receipt:
        return load(self.outputs.receipt(part), Receipt) or Receipt()

    def refuse_conflicts(self, part: str, paths: Iterable[Path]) -> None:
        refuse(self.custody.problems(paths, self.receipt(part).files))

    @contextmanager
    def publishing(self, part: str, made_from: str | None = None) -> Iterator[Outputs]:
        """What is written to these outputs takes the part's place, if all of it gets written."""
        with scratch_folder() as scratch:
            yield (staged := Outputs(scratch))
            path, new = self.outputs.receipt(part), claims_on(staged.root, sorted(staged.root.rglob("*")))
            earlier = self.receipt(part)
            self.custody.move_in(
                staged.root, earlier.files, new, lambda both: replace(earlier, files=both).save(path)
            )
            Receipt(new, made_from).save(path)

    def amend(self, name: str, content: bytes) -> None:
        """Change one file. If it was a part's, it stays so."""
        path = self.outputs.root / name
        for part in self.outputs.parts:
            if name in (receipt := self.receipt(part)).files and not self.custody.is_users(
                path, receipt.files
            ):
                receipt.files[name] = sorted({*receipt.files[name], hashlib.sha256(content).hexdigest()})
                receipt.save(self.outputs.receipt(part))
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    def retire(self, part: str) -> None:
        """Set an outdated part aside."""
        self.custody.set_aside(self.receipt(part).files)
        self.outputs.receipt(part).unlink(missing_ok=True)


def refuse(problems: Sequence[str]) -> None:
    if problems:
        raise InputError("\n".join([*problems, "Nothing was written."]))


def left_alone(id: str, path: Path) -> str:
    return printable(f"Row {id!r}: {plain(path)} is your own file. It was neither used nor replaced.")
