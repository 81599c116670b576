"""The codes that a shared copy has for films, patients and readers. They stay in `private/`."""

import secrets
from collections.abc import Collection, Iterable

from msgspec import field

from aortaknn._base.errors import InputError
from aortaknn._base.tables import writing_rows
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import Stored, load

_LETTERS, _LENGTH = "BCDFGHJKLMNPQRSTVWXZ", 6  # without vowels or digits, no code spells a name or a number
_PART, _COLUMNS = "export_key", ("code", "kind", "stands_for")


class Codes(Stored):
    """They are drawn at random, so neither a code nor its place in a sorted list tells anything."""

    films: dict[str, str] = field(default_factory=dict)
    patients: dict[str, str] = field(default_factory=dict)
    readers: dict[str, str] = field(default_factory=dict)

    def extend(self, films: Iterable[str], patients: Iterable[str], readers: Iterable[str]) -> None:
        for kind, names in (("film", films), ("patient", patients), ("reader", readers)):
            given = self._by_kind()[kind]
            taken = set(given.values())
            for name in names:
                while name not in given:
                    code = f"{kind[0].upper()}-{''.join(secrets.choice(_LETTERS) for _ in range(_LENGTH))}"
                    if code not in taken:
                        given[name] = code
                        taken.add(code)

    def drop(self, films: Collection[str], patients: Collection[str]) -> None:
        self.films = {id: code for id, code in self.films.items() if id not in films}
        self.patients = {name: code for name, code in self.patients.items() if name not in patients}

    def keep(self, folder: ResultsFolder) -> list[str]:
        """With a table of them, for people. Returns what to warn of."""
        self.save(folder.outputs.export_codes)
        try:
            with folder.publishing(_PART) as staged, writing_rows(staged.export_key, _COLUMNS) as write:
                for kind, given in self._by_kind().items():
                    write({"code": given[name], "kind": kind, "stands_for": name} for name in sorted(given))
        except InputError as error:
            return [f"The key to the copy's codes is not up to date: {error}"]
        return []

    def _by_kind(self) -> dict[str, dict[str, str]]:
        return {"patient": self.patients, "film": self.films, "reader": self.readers}


def read_codes(folder: ResultsFolder) -> Codes:
    return load(folder.outputs.export_codes, Codes) or Codes()
