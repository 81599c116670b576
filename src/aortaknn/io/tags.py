"""A DICOM tag's value, however it is written. A fault in one that is optional does not stop the film."""

import math
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydicom import Dataset
    from pydicom.tag import BaseTag

_FUNCTIONAL_GROUPS = ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence")


def values(dataset: "Dataset", tag: str) -> list[Any]:
    """Empty if it cannot be parsed. Newer classes of image keep it in functional groups (PS3.3 C.7.6.16)."""
    return _own(dataset, tag) or grouped(dataset, tag)


def grouped(dataset: "Dataset", tag: str) -> list[Any]:
    """From the first frame's functional groups, or else from those that all frames share."""
    return next((found for macro in _macros(dataset) if (found := _own(macro, tag))), [])


def items(dataset: "Dataset", tag: str) -> list["Dataset"]:
    """Of a sequence."""
    return _datasets(values(dataset, tag))


def text(dataset: "Dataset", tag: str) -> str:
    """In capitals, with spaces between several values."""
    return " ".join(map(str, values(dataset, tag))).strip().upper()


def numbers(dataset: "Dataset", tag: str) -> list[float]:
    """Empty unless all are numbers. Some devices write their country's decimal comma."""
    try:
        found = [float(str(value).replace(",", ".")) for value in values(dataset, tag)]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


@cache
def _number(tag: str | int) -> "BaseTag":
    """pydicom is slow to look up a keyword, and a cohort's headers are asked for many."""
    from pydicom.tag import Tag

    return Tag(tag)


def _own(dataset: "Dataset", tag: str | int) -> list[Any]:
    if (number := _number(tag)) not in dataset:
        return []
    try:
        value = dataset[number].value
    except Exception:  # pydicom parses on first use, and each kind of fault has its own class
        return []
    if value is None or value == "":
        return []
    if dataset[number].VR == "PN":  # pydicom's class for a name is a sequence of letters
        return [str(value)]
    return [value] if isinstance(value, str | bytes | int | float) else list(value)


def _macros(dataset: "Dataset") -> Iterator["Dataset"]:
    for name in _FUNCTIONAL_GROUPS:
        for groups in _datasets(_own(dataset, name)[:1]):
            for tag in sorted(groups.keys()):
                yield from _datasets(_own(groups, tag))


def _datasets(found: list[Any]) -> list["Dataset"]:
    from pydicom import Dataset

    return [item for item in found if isinstance(item, Dataset)]
