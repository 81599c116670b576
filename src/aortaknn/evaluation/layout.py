"""Where a table of readings has its header, and which of its columns are whose grades."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn.evaluation.entries import HIGHEST_GRADE, HIGHEST_TOTAL, is_empty, whole_number
from aortaknn.evaluation.headings import (
    BLIND,
    EVENT_TITLES,
    ID_TITLES,
    PATIENT_TITLES,
    READER,
    RECORD_TITLES,
    ROLE,
    SOME_SCORE,
    TOTAL,
    Heading,
    heading,
    is_known_other,
    is_like_a_reader,
    is_like_grades,
    is_of_grades,
    place_of,
    spelling,
)
from aortaknn.io.names import listing
from aortaknn.io.spreadsheet import HEADER_WITHIN, Table, keyword, pages, table_under
from aortaknn.io.workbook import Cells
from aortaknn.scoring.grades import CELLS

HOW_TO_HEAD = (
    f"Head a total aac24 and the cells {CELLS[0]} to {CELLS[-1]}. Where each reader has columns of their "
    "own, add the reader, as in 'aac24 reader Ann'."
)
_ONLY_OF_24 = range(10, HIGHEST_TOTAL + 1)  # AAC-8 ends at 8, and 9 is often a code
_CLOSE_POINTS = 3  # two readers' totals seldom differ by more, on average
_ROWS_COMPARED = 500  # a cohort's table may have thousands of columns to compare


@dataclass
class Block:
    """The columns that hold one reading in each row."""

    reader: str  # as their titles say, if they do
    places: dict[str, int] = field(default_factory=dict)  # by `Heading.part`

    def total(self, row: list[str]) -> int | None:
        """As written or as the cells' sum, unchecked."""
        parts = [TOTAL] if TOTAL in self.places else CELLS
        numbers = [whole_number(cell_at(row, self.places.get(part))) for part in parts]
        return None if None in numbers else sum(filter(None, numbers))


class Layout:
    def __init__(self, table: Table) -> None:
        self.table, titles = table, table.titles
        self.id = place_of(ID_TITLES, titles) or 0
        self.patient = place_of(PATIENT_TITLES, titles)
        self.record, self.event = place_of(RECORD_TITLES, titles), place_of(EVENT_TITLES, titles)
        self.blind, self.role = place_of((BLIND,), titles), place_of((ROLE,), titles)
        self.is_sample_sheet = {"id", "image"} <= set(map(spelling, titles))
        self.faults = [
            f"two columns are headed {titles[place]!r}. Keep one."
            for place in (self.id, self.patient)
            if place is not None and table.header.count(table.header[place]) > 1
        ]
        self._guessed: list[int] = []
        self.blocks = self._blocks()
        if not self.blocks and (lost := [title for title in titles if is_of_grades(title)]):
            self.faults.append(f"the column {lost[0]!r} would be ignored. {HOW_TO_HEAD}")

    @property
    def read(self) -> set[int]:
        return {place for block in self.blocks for place in block.places.values()}

    def warnings(self) -> list[str]:
        """What was guessed, and what a user may expect to count although it does not."""
        titles, said = self.table.titles, []
        if self.blocks and spelling(titles[self.id]) != "id" and self._rival_ids():
            said.append(
                f"the films' ids are taken from the column {titles[self.id]!r}. If {self._rival_ids()[0]!r} "
                "or another has them, head that one id."
            )
        if guessed := [titles[place] for place in sorted(self.read.intersection(self._guessed))]:
            said.append(
                f"these columns are taken for readers' grades of the row's film: {listing(guessed)}. "
                "Rename any that holds something else, such as another visit's."
            )
        used = {self.id, self.patient, self.record, *self.read}
        unread = [at for at, title in enumerate(titles) if at not in used and not is_known_other(title)]
        unread = [place for place in unread if not self._repeats_a_sum(place)]
        people = [place for place in unread if is_like_a_reader(titles[place]) and self._filled(place)]
        if grades := [titles[at] for at in unread if at not in people and self._is_like_grades(at)]:
            subject = "the column {} is" if len(grades) == 1 else "the columns {} are"
            said.append(f"{subject.format(listing(grades))} not read as grades. {HOW_TO_HEAD}")
        return said + [
            f"the column {titles[place]!r} is not read. If it says who read each film, head it reader. If it "
            "holds a reader's totals, head it like 'aac24 reader Ann'."
            for place in people
            if self.blocks
        ]

    def _blocks(self) -> list[Block]:
        by_reader: dict[str, dict[int, Heading]] = {}
        for place, title in enumerate(self.table.titles):
            if place != self.id and (found := heading(title)):
                by_reader.setdefault(found.key, {})[place] = found
        sure, unsure = [], []
        for columns in by_reader.values():
            parts = self._parts(columns)
            graded = {place: part for place, part in parts.items() if part != READER}
            if any(columns[at].is_sure and columns[at].part != SOME_SCORE for at in graded):
                sure.append(self._block(columns, parts))
            elif graded and self._may_guess(graded):
                unsure.append((columns, parts))
        # Beside a total that is sure, another is more often made from it than by a second reader.
        guesses = [self._block(*one) for one in unsure if not sure or CELLS[0] in one[1].values()]
        self._guessed += [
            next(iter(block.places.values()))
            for block in guesses + [one for one in sure if self._is_merely_numbered(one)]
        ]
        blocks = sorted(sure + guesses, key=lambda block: block.reader)
        names = [place for place, one in by_reader.get("", {}).items() if one.part == READER]
        if len(blocks) == 1 and names:  # beside a column of readers, the "manual" of aac24_manual is none
            blocks[0].places.setdefault(
                READER, min(names, key=lambda place: self.table.header[place] != READER)
            )
        return blocks

    def _parts(self, columns: dict[int, Heading]) -> dict[int, str]:
        """What one reader's columns hold. `Reader 2` may be a name or a total, and `AAC` any score."""
        stated = {one.part for one in columns.values()}
        parts: dict[int, str] = {}
        for place, one in columns.items():
            if one.part == READER and one.key and self._holds_grades(place, HIGHEST_TOTAL):
                parts |= {place: TOTAL} if stated == {READER} and not self.is_sample_sheet else {}
            elif one.part == SOME_SCORE:
                is_total = TOTAL not in stated and self._is_out_of_24
                parts |= {place: TOTAL} if is_total and not self.is_sample_sheet else {}
            elif one.part != READER or one.is_sure:
                parts[place] = one.part
        return parts

    def _block(self, columns: dict[int, Heading], parts: dict[int, str]) -> Block:
        titles = self.table.titles
        block = Block(next(columns[place].reader for place in parts if parts[place] != READER))
        for part in dict.fromkeys(parts.values()):
            places = [place for place in parts if parts[place] == part]
            places = [place for place in places if spelling(titles[place]) == spelling(part)] or places
            block.places[part] = places[0]
            if len(places) > 1:
                self.faults.append(
                    f"two columns, {titles[places[0]]!r} and {titles[places[1]]!r}, would be {part}. "
                    + ("Head the one that is meant reader." if part == READER else f"Keep one. {HOW_TO_HEAD}")
                )
        named = block.places.get(READER)
        if named is not None and spelling(titles[named]) != READER and self._follows(named, block):
            self.faults.append(
                f"the column {titles[named]!r} seems to hold totals, and not names. If so, head it like "
                "'aac24 reader Ann'. If not, head it reader."
            )
        if 0 < len(absent := [name for name in CELLS if name not in block.places]) < len(CELLS):
            whose = f" for {block.reader!r}" if block.reader else ""
            self.faults.append(
                f"no column is headed {', '.join(absent)}{whose}. Give all eight cells, empty where not read."
            )
        return block

    def _may_guess(self, parts: dict[int, str]) -> bool:
        """In a sample sheet, a user renames the grades that are not to be learnt from."""
        return (
            not self.is_sample_sheet
            and len(set(parts.values()) - {TOTAL}) in (0, len(CELLS))
            and all(
                self._holds_grades(place, HIGHEST_TOTAL if part == TOTAL else HIGHEST_GRADE)
                for place, part in parts.items()
            )
        )

    def _is_merely_numbered(self, block: Block) -> bool:
        """As `aac24_2`, which could be a second visit."""
        title = self.table.titles[next(iter(block.places.values()))]
        return block.reader.startswith(f"{READER} ") and READER not in title.lower()

    def _rival_ids(self) -> list[str]:
        titles = self.table.titles
        places = (place for place, title in enumerate(titles) if spelling(title) in ID_TITLES)
        return [titles[place] for place in places if place not in (self.id, self.patient)]

    def _is_like_grades(self, place: int) -> bool:
        if is_like_grades(self.table.titles[place]):
            return bool(self._filled(place))
        return any(self._follows(place, block) for block in self.blocks)

    def _follows(self, place: int, block: Block) -> bool:
        """Whether a column of any title is as close to a reader's totals as another reader's would be."""
        rows = [cells for _, cells in self.table.rows[:_ROWS_COMPARED]]
        numbers = (
            (number, cells) for cells in rows if (number := whole_number(cell_at(cells, place))) is not None
        )
        pairs = [(number, total) for number, cells in numbers if (total := block.total(cells)) is not None]
        # Near 0 any code is close, and above 24 there are only codes.
        gaps = [abs(one - other) for one, other in pairs if HIGHEST_GRADE < max(one, other) <= HIGHEST_TOTAL]
        varies = len({number for number, _ in pairs}) > 2
        return varies and len(gaps) > 2 and sum(gaps) <= _CLOSE_POINTS * len(gaps)

    def _repeats_a_sum(self, place: int) -> bool:
        """As a column `Total` beside eight cells, by which nothing is lost."""
        filled = (cells for _, cells in self.table.rows if not is_empty(cell_at(cells, place)))
        sums = [block for block in self.blocks if TOTAL not in block.places]
        return bool(re.search("total|sum", self.table.titles[place], re.I)) and all(
            whole_number(cell_at(cells, place)) in {block.total(cells) for block in sums} - {None}
            for cells in filled
        )

    @cached_property
    def _is_out_of_24(self) -> bool:
        """Whether the columns that are headed only AAC hold what no shorter scale can."""
        headings = enumerate(map(heading, self.table.titles))
        places = [place for place, one in headings if one and one.part == SOME_SCORE]
        return any(number in _ONLY_OF_24 for place in places for number in self._numbers(place))

    def _holds_grades(self, place: int, highest: int) -> bool:
        """Mostly: a slip or a code must be named in its row, and not hide the column."""
        filled = self._filled(place)
        return 2 * sum(whole_number(text) in range(highest + 1) for text in filled) > len(filled)

    def _numbers(self, place: int) -> list[int | None]:
        return [whole_number(cell_at(cells, place)) for _, cells in self.table.rows]

    def _filled(self, place: int) -> list[str]:
        return [text for _, cells in self.table.rows if not is_empty(text := cell_at(cells, place))]


def cell_at(cells: list[str], place: int | None) -> str:
    return cells[place] if place is not None and place < len(cells) else ""


def read_layout(path: Path) -> Layout:
    """Of the first page that has a column `id`, or grades beside a column that stands for it."""
    others = []
    for first, rows in (remaining := pages(path)):
        if (layout := _layout_of(rows)) is None:
            continue
        if not (layout.blocks or layout.faults or "id" in layout.table.header):
            others.append(layout)
            continue
        for title, later in remaining if first else ():
            with suppress(InputError):  # a worksheet of something else
                if (other := _layout_of(later)) and (
                    other.blocks or any(map(is_of_grades, other.table.titles))
                ):
                    layout.faults.append(
                        f"the grades on the worksheet {title!r} would be ignored. Put all grades on "
                        f"{first!r}, with a column named reader, or give each worksheet a file of its own."
                    )
                    break
        return layout
    if others:
        return others[0]
    raise InputError("no column is headed 'id', record_id, film or the like. Head the films' ids id.")


def _layout_of(rows: Iterator[Cells]) -> Layout | None:
    top = list(islice(rows, HEADER_WITHIN))
    candidates = [at for at, (_, cells) in enumerate(top) if place_of(ID_TITLES, cells) is not None]
    if not candidates:
        return None
    at = max(candidates, key=lambda at: _likeness_to_a_header(top[at][1]))  # "Study ID" may be in a title
    above, titles = top[at - 1][1] if at else [], top[at][1]
    layout = _under(titles, list(chain(top[at + 1 :], rows)))
    body, choices = layout.table.rows, [layout]
    if layout.faults or not layout.blocks:
        choices.append(_under(_joined(above, titles, layout.id), body))
    if body and cell_at(body[0][1], layout.id) in ("", titles[layout.id]):
        choices.append(_under(_joined(titles, body[0][1], layout.id), body[1:]))
    return max(choices, key=lambda one: 0 if one.faults else len(one.read))


def _likeness_to_a_header(cells: list[str]) -> tuple[bool, bool, int]:
    headings = [one for one in map(heading, cells) if one and one.is_sure]
    return any(one.part in (TOTAL, *CELLS) for one in headings), "id" in map(spelling, cells), len(headings)


def _under(titles: list[str], rows: list[Cells]) -> Layout:
    return Layout(table_under(list(map(keyword, titles)), titles, rows))


def _joined(upper: list[str], lower: list[str], id_place: int) -> list[str]:
    """A header of two rows, in which `Reader 1` or `L1` stands over several columns."""
    titles, spread = [], ""
    for place, (over, under) in enumerate(zip_longest(upper, lower, fillvalue="")):
        is_alone = not under or under == over or spelling(under) in ID_TITLES
        spread = "" if is_alone or place == id_place else over or spread
        titles.append(f"{spread} {under or over}".strip())
    return titles
