"""What is written in a cell of grades: a number, a mark for none, or something that must be asked about."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from aortaknn._base.errors import InputError
from aortaknn.io.names import folded
from aortaknn.scoring.grades import CELLS

HIGHEST_GRADE = 3
HIGHEST_TOTAL = HIGHEST_GRADE * len(CELLS)

# As R and pandas, SAS and Stata, SPSS, and Excel in several languages write an empty cell.
_NO_VALUE = re.compile(r"|na|n/a|n\.a\.|<na>|nan|null|\.[a-z_]?|#null!|#n/?[abdv]|#i/t")
_MAY_MEAN_ZERO = re.compile(r"none|no|nil|absent|neg(ative)?|normal|[-–—−]+")
_LABELLED = re.compile(
    r"(\d+)(?:\s+[-–]\s+|\s*[=:]\s*|,\s+)(?=.*(?:[^\W\d_]|\d/3)).+"
)  # as "1 - under a third"
_ROUNDING = 1e-9  # pandas reads the 0 of a SAS transport file as 5e-79


def is_empty(text: str) -> bool:
    return bool(_NO_VALUE.fullmatch(text.lower()))


@lru_cache(maxsize=4096)
def whole_number(text: str) -> int | None:
    text = found[1] if (found := _LABELLED.fullmatch(text)) else text
    with suppress(ValueError):
        number = float(text.replace(",", ".").replace("−", "-"))
        if "_" not in text and math.isfinite(number) and abs(number - round(number)) < _ROUNDING:
            return round(number)
    return None


class Codes:
    """The user's own marks for a grade that is missing."""

    def __init__(self, declared: str | float | Iterable[str | float] = ()) -> None:
        declared = [declared] if isinstance(declared, str | int | float) else declared
        self._codes = {_code(str(code)) for code in declared}
        if grades := sorted(self._codes & set(range(HIGHEST_GRADE + 1))):
            raise InputError(f"{grades[0]} is a grade, so it cannot be the code for a missing one.")

    def __contains__(self, text: str) -> bool:
        return _code(text) in self._codes

    def grade(self, text: str, title: str, highest: int) -> int | None:
        """A code counts only where it can be no grade: the 9 of an unreadable wall is also a total."""
        if (number := whole_number(text)) in range(highest + 1):
            return number
        if is_empty(text) or text in self:
            return None
        if _MAY_MEAN_ZERO.fullmatch(text.lower()):
            advice = "That may mean 0, or that it was not read. Write 0 for no calcium"
        else:
            advice = f"Write a whole number from 0 to {highest}"
        code = text if re.fullmatch(r"[-\w]{1,20}", text) else "CODE"
        raise InputError(
            f"{title} is {text[:60]!r}. {advice}. If it was not read, leave it empty, or declare the code "
            f"with --missing={code} (in a study, the setting missing)."
        )


def _code(text: str) -> int | str:
    number = whole_number(text)
    return folded(text) if number is None else number
