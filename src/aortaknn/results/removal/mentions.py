"""Finding those who are removed in files that are no one film's, and taking their lines out."""

import csv
import html
import io
import json
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn._base.cells import from_text
from aortaknn.io import file_token
from aortaknn.io.names import printable
from aortaknn.results.records import real_path
from aortaknn.results.removal.contents import owner_of
from aortaknn.results.removal.finding import Census, Removal

_SHORTEST_NAME = 5  # characters; a shorter one, such as 7, is known only in quotes or in its own column
_TEXT = {"encoding": "utf-8", "errors": "surrogateescape"}


class Mentions:
    def __init__(self, census: Census, removal: Removal) -> None:
        self._ids, self._touched, self._read = set(removal.ids), set(removal.touched), set(removal.checksums)
        rest = {id: film for id, film in census.films.items() if id not in self._ids}
        others = {*rest, *(film.patient for film in rest.values())}
        self.owners = {*removal.ids, *removal.patients, *removal.folds} - others
        self._also_others = self._read & {one for film in rest.values() for one in film.read}
        self._paths = [f"/{_tail(real_path(census.folder.real_root, path))}" for path in removal.inputs]
        tails = [_tail(real_path(Path(), path)) for path in (*removal.inputs, *removal.left_out)]
        of_others = "\n".join(others)
        names = [name for name in self.owners if not _pattern([name]).search(of_others)]
        names = [name for name in (*names, *removal.header_text, *tails) if len(name) >= _SHORTEST_NAME]
        self._named = _pattern([*names, *map(html.escape, names)])
        self._quoted = _pattern([*map(repr, self.owners), *(f'#film-{file_token(id)}"' for id in self._ids)])

    def named_in(self, text: str) -> bool:
        """By a name that is long enough to be theirs alone."""
        return bool(self._named.search(text))

    def are_in(self, text: str) -> bool:
        return self.named_in(text) or bool(self._quoted.search(text))

    def without(self, path: Path) -> bytes | None:
        """Its content less their rows, lines or entries. None if it has none, or is of another kind."""
        edit = {".csv": self._table, ".json": self._json, ".sha256": self._checksums, ".log": self._log}
        if path.suffix not in edit:
            return None
        text = path.read_bytes().decode(**_TEXT)
        return None if (edited := edit[path.suffix](text)) == text else edited.encode(**_TEXT)

    def held_by(self, path: Path) -> bool:
        if path.suffix == ".npz":
            with (
                suppress(ValueError, OSError, zipfile.BadZipFile),
                np.load(path, allow_pickle=False) as arrays,
            ):
                texts = (str(text) for one in arrays.values() if one.dtype.kind == "U" for text in one.flat)
                quoted = [json.dumps(name) for name in self.owners]
                return any(text in self.owners or any(one in text for one in quoted) for text in texts)
            return True  # it is damaged, and of no use to anyone
        if path.suffix == ".html":
            return self.are_in(path.read_text(**_TEXT))
        return self.without(path) is not None

    def _table(self, text: str) -> str:
        """A table of films goes by their ids, one of patients by those, and any other by its text."""
        rows = list(csv.reader(io.StringIO(text, newline="")))
        titles = rows[0] if rows else []

        def is_theirs(row: list[str]) -> bool:
            cells = {title: str(from_text(cell)) for title, cell in zip(titles, row, strict=False)}
            if "id" in cells:
                return cells["id"] in self._ids
            if "patient" in cells:
                return cells["patient"] in self._touched
            return any(map(self.are_in, [*row, f"{cells.get('folder')}/{cells.get('file')}"]))

        if len(kept := [row for row in rows[1:] if not is_theirs(row)]) >= len(rows) - 1:
            return text
        csv.writer(edited := io.StringIO(), lineterminator="\n").writerows([titles, *kept])
        return edited.getvalue()

    def _json(self, text: str) -> str:
        def is_theirs(item: Any) -> bool:
            if isinstance(item, str):
                return self.are_in(item) or ("/" in item.strip("/") and owner_of(item) in self.owners)
            return isinstance(item, dict) and str(item.get("id")) in self._ids

        def pruned(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: pruned(item) for key, item in value.items()}
            return (
                [pruned(item) for item in value if not is_theirs(item)] if isinstance(value, list) else value
            )

        with suppress(ValueError):
            if json.dumps(rest := pruned(content := json.loads(text))) != json.dumps(content):
                return json.dumps(rest, indent=1) + "\n"
        return text

    def _checksums(self, text: str) -> str:
        """A file that equals another film's, as blank masks do, is known by the end of its path."""

        def is_theirs(line: str) -> bool:
            checksum, _, path = line.rstrip("\n").partition("  ")
            if checksum in self._also_others:
                return any(own.endswith(f"/{_tail(path)}") for own in self._paths)
            return checksum in self._read

        return "".join(line for line in text.splitlines(keepends=True) if not is_theirs(line))

    def _log(self, text: str) -> str:
        return "".join(line for line in text.splitlines(keepends=True) if not self.are_in(line))


def _tail(path: str) -> str:
    """What is the same from whichever folder above it a file is named."""
    return re.sub(r"^(\.\./)+", "", printable(path).replace("\\", "/"))


def _pattern(names: Iterable[str]) -> re.Pattern[str]:
    """P1 is not in P10."""
    either = "|".join(map(re.escape, sorted(set(names)))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])")
