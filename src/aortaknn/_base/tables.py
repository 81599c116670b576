"""Result tables on disk."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from aortaknn._base.cells import as_text, from_text
from aortaknn._base.storage import StrPath, replacing

if TYPE_CHECKING:
    import pandas as pd

_TEXT_COLUMNS = ("id", "patient", "dataset", "fold", "training_id", "model", "rater", "against")


@contextmanager
def writing_rows(
    path: StrPath, columns: Sequence[str]
) -> Iterator[Callable[[Iterable[Mapping[str, Any]]], None]]:
    """UTF-8 CSV with six significant digits; a missing value is an empty cell."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(as_text, columns))
        yield lambda rows: writer.writerows(map(_cell, map(row.get, columns)) for row in rows)


@lru_cache(maxsize=2**14, typed=True)  # most cells repeat
def _cell(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(as_text(value))


def write_table(path: StrPath, table: "pd.DataFrame", note: str = "") -> None:
    """As `writing_rows`. A `note` on the data, such as "Simulated images", becomes a last column."""
    safe = table.assign(data=note) if note else table.copy()
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(as_text)
    with replacing(path) as scratch:
        safe.rename(columns=as_text).to_csv(scratch, index=False, float_format="%.6g", lineterminator="\n")


def read_table(path: StrPath) -> "pd.DataFrame":
    """Read what `write_table` wrote. The ids `007`, `7` and `NA` stay three different texts."""
    import pandas as pd

    table = pd.read_csv(path, dtype=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False, na_values=[""])
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(from_text)
    return table


def as_records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """The rows, with None for a missing value."""
    return table.astype(object).where(table.notna(), None).rename(columns=str).to_dict("records")  # type: ignore[return-value]
