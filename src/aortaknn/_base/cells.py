"""Users' text in a table's cells stays text."""

import re

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-\d*[.,]?\d+([eE][+-]?\d+)?")  # no formula, and R must read it as a number


def as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text such as `=1+1` as a formula."""
    if not isinstance(cell, str) or _NEGATIVE_NUMBER.fullmatch(cell):
        return cell
    return f"'{cell}" if cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def from_text(cell: object) -> object:
    """Undo `as_text`."""
    escaped = isinstance(cell, str) and cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS)
    return str(cell)[1:] if escaped else cell
