"""The rows of a table of readings, once its layout is known."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from aortaknn._base.cells import from_text
from aortaknn._base.errors import InputError
from aortaknn.evaluation.entries import HIGHEST_GRADE, HIGHEST_TOTAL, Codes, whole_number
from aortaknn.evaluation.headings import ADJUDICATOR, READER, TOTAL, spelling
from aortaknn.evaluation.layout import Block, Layout, cell_at
from aortaknn.io.names import folded, listing
from aortaknn.io.sheet import is_patient
from aortaknn.scoring.grades import CELLS, Reading

UNNAMED_READER = "reader"

_BLIND = dict.fromkeys(("yes", "true", "1"), True) | dict.fromkeys(("no", "false", "0"), False)
_SUMMARIES = ("total", "totals", "sum", "mean", "average", "median", "sd", "min", "max", "count")

# Warnings, each with a place for its ids.
_SUMMARY = "rows that sum up the others are left out {}."
_NO_TOTAL = (
    "readings with an empty cell and no aac24 count only in the measures by cell {}. "
    "If an empty cell means 0, write 0."
)
_ZERO_WITHOUT_CELLS = (
    "totals of 0 beside eight empty cells count as 0 {}. If a formula wrote them for films that were not "
    "read, empty them."
)
_CODE_IS_A_TOTAL = (
    "totals that equal a code for a missing grade count as totals {}. If they are none, empty them."
)


class Rows:
    """The readings and patients of a table, and a fault for each row that cannot be read."""

    def __init__(self, layout: Layout, missing: Codes, reserved: Collection[str]) -> None:
        self.readings: list[Reading] = []
        self.patients: dict[str, str] = {}  # by id
        self.ids: set[str] = set()
        self.faults: list[str] = []
        self._layout, self._missing, self._reserved = (
            layout,
            missing,
            reserved,
        )  # no reader may have those names
        self._first: dict[tuple[str, str], tuple[int, str]] = {}  # (film, reader) → (row, reader as typed)
        self._readers: dict[str, list[str]] = defaultdict(list)  # each one's spellings
        self._patient_spellings: dict[str, str] = {}  # as each is first spelt
        self._doubts: dict[str, list[str]] = defaultdict(list)  # a warning → the ids that it is about
        if layout.blocks:
            self._read()

    def _read(self) -> None:
        for (number, cells), (id, patient) in zip(
            self._layout.table.rows, _identities(self._layout), strict=True
        ):
            self.ids.add(id)
            try:
                self._layout.table.record(cells)
                self._take_patient(id, patient)
                for block in self._layout.blocks:
                    if one := self._reading(id, cells, block):
                        self._take(one, number)
            except InputError as error:
                if spelling(label := id or next(filter(None, cells))) in _SUMMARIES:
                    self._doubts[_SUMMARY].append(label)
                else:
                    self.faults.append(f"row {number} (id {id[:60]!r}): {error}")

    def warnings(self) -> list[str]:
        said = [
            f"the readers {' and '.join(map(repr, names))} are taken for one, as their names differ only in "
            "case or spaces. If they are two, name them apart."
            for names in self._readers.values()
            if len({unicodedata.normalize("NFC", name) for name in names}) > 1
        ]
        return said + [
            text.format(f"({len(ids)}): {listing(list(dict.fromkeys(ids)))}")
            for text, ids in self._doubts.items()
        ]

    def _take_patient(self, id: str, patient: str) -> None:
        _refuse_control_characters(id=id, patient=patient)
        if id and patient:
            patient = self._patient_spellings.setdefault(folded(patient), patient)
            if (earlier := self.patients.setdefault(id, patient)) != patient:
                raise InputError(f"patient is {patient!r} here, and {earlier!r} above.")

    def _take(self, one: Reading, number: int) -> None:
        spellings, key = self._readers[folded(one.reader)], (folded(one.id), folded(one.reader))
        spellings += [] if one.reader in spellings else [one.reader]
        if key in self._first:
            row, name = self._first[key]
            raise InputError(
                f"row {row} has this film too. Keep one, or tell them apart in a column named reader. "
                "A film of another visit needs an id of its own."
                + (f" {name!r} and {one.reader!r} count as one name." if name != one.reader else "")
            )
        self._first[key] = number, one.reader
        self.readings.append(replace(one, reader=spellings[0]))

    def _reading(self, id: str, row: list[str], block: Block) -> Reading | None:
        texts = {part: cell_at(row, place) for part, place in block.places.items()}
        if not id and all(whole_number(texts[part]) is None for part in texts.keys() - {READER}):
            return None  # a row of units or remarks
        titles = {part: self._layout.table.titles[place] for part, place in block.places.items()}
        grades = {
            part: self._missing.grade(text, titles[part], HIGHEST_TOTAL if part == TOTAL else HIGHEST_GRADE)
            for part, text in texts.items()
            if part != READER
        }
        cells, total = tuple(map(grades.get, CELLS)), grades.get(TOTAL)
        least, ungraded = sum(filter(None, cells)), cells.count(None)
        is_sum_of_nothing = total == 0 and ungraded == len(CELLS) and CELLS[0] in texts  # as =SUM() gives
        if (total is None and ungraded == len(CELLS)) or (is_sum_of_nothing and not id):
            return None
        if total is not None and not least <= total <= least + HIGHEST_GRADE * ungraded:
            given = f"the {len(CELLS) - ungraded} cells that are filled" if ungraded else "its cells"
            raise InputError(
                f"{titles[TOTAL]} is {total}, but {given} add up to {least}. Correct one or the other."
            )
        if not id:
            raise InputError("id is empty.")
        if folded(reader := _reader(texts, titles, block)) in self._reserved:
            raise InputError(f"the name {reader!r} is kept for a rater of our own. Give the reader another.")
        doubts = {
            _NO_TOTAL: total is None and ungraded,
            _ZERO_WITHOUT_CELLS: is_sum_of_nothing,
            _CODE_IS_A_TOTAL: total is not None and ungraded and texts[TOTAL] in self._missing,
        }
        for text in filter(doubts.get, doubts):
            self._doubts[text].append(id)
        blind, role = (cell_at(row, place).lower() for place in (self._layout.blind, self._layout.role))
        return Reading(
            id, reader, total if ungraded else least, cells, _BLIND.get(blind), role == ADJUDICATOR
        )


def _reader(texts: Mapping[str, str], titles: Mapping[str, str], block: Block) -> str:
    _refuse_control_characters(
        reader=(reader := str(from_text(texts.get(READER, block.reader or UNNAMED_READER))))
    )
    if not reader:
        raise InputError(f"{titles[READER]} is empty. Name who read it.")
    return reader


def _refuse_control_characters(**cells: str) -> None:
    for name, text in cells.items():
        if re.search(r"[\x00-\x1f]", text):
            raise InputError(f"{name} holds a line break or control character. Is a quote left open?")


def _identities(layout: Layout) -> list[tuple[str, str]]:
    """Each row's (id, patient). REDCap gives a record several rows, and writes each field on only one."""
    places = layout.record, layout.event, layout.id, layout.patient
    rows = [[str(from_text(cell_at(cells, place))) for place in places] for _, cells in layout.table.rows]
    films, patients = defaultdict[object, set[str]](set), defaultdict[str, set[str]](set)
    for record, event, id, patient in rows:
        for key in (record, (record, event)) if record and id else ():
            films[key].add(id)
        if record and is_patient(patient):
            patients[record].add(patient)
    has_several = any(len(ids) > 1 for ids in films.values())
    is_by_record = has_several and layout.patient is None and not layout.is_sample_sheet
    return [
        (
            id or _only(films[record, event]),
            patient if is_patient(patient) else record if is_by_record else _only(patients[record]),
        )
        for record, event, id, patient in rows
    ]


def _only(names: set[str]) -> str:
    return min(names) if len(names) == 1 else ""
