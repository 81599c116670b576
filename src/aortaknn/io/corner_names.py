"""What users call the corners of the vertebrae."""

import re

from aortaknn.film import CORNERS, VERTEBRAE
from aortaknn.io.spreadsheet import keyword

NAMES = [f"{vertebra} {corner}" for vertebra in VERTEBRAE for corner in CORNERS]

_SPELLINGS = {
    vertebra + spelling: name
    for name, (vertebra, side, end) in ((name, keyword(name).split("_")) for name in NAMES)
    for spelling in (side + end, end + side, side[0] + end[0])
}
_VERTEBRA = re.compile(r"(l|t|th|s|c)_?\d{1,2}(?!\d)")


def corner_named(label: str) -> str | None:
    """Which of `NAMES` is meant: `L1 anterior_superior` may be written `l1-AnteriorSuperior` or `L1_AS`."""
    return _SPELLINGS.get(keyword(label).replace("_", ""))


def vertebra_named(label: str) -> str | None:
    """The vertebra with which a label starts, such as `L5` or `T12`."""
    found = _VERTEBRA.match(keyword(label))
    return found[0].replace("_", "").upper() if found else None
