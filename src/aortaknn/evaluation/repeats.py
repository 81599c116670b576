"""Telling one person's repeat reading from another reader's, by its name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from statistics import mean

_OCCASION = r"(?:read(?:ing)?|round|session|pass|time)"
_REPEAT = re.compile(
    rf"(?P<person>.*\w)(?:[\s_,:-]+|\s*\()(?:again|repeat(?:ed)?|retest|re-?(?:read|scored?)"
    rf"|(?:(?P<first>first|1st)|second|2nd|third|3rd)(?:[\s_-]*{_OCCASION})?"
    rf"|{_OCCASION}[\s_-]*(?:(?P<one>1)|\d))(?:[\s_-]*\d)?\)?",
    re.IGNORECASE,
)


def by_person(names: Iterable[str]) -> list[list[str]]:
    """The names under which each person read, such as `A` and `A again`, with the first reading first."""
    people = defaultdict(list)
    for name in sorted(set(names)):
        found = _REPEAT.fullmatch(name)
        is_later = bool(found and not (found["first"] or found["one"]))
        people[(found["person"] if found else name).casefold()].append((is_later, name))
    # Names that differ only in case are two people's, as `alike_readers` warns.
    return sorted(group for own in people.values() for group in _grouped([name for _, name in sorted(own)]))


def _grouped(names: list[str]) -> list[list[str]]:
    return [names] if any(map(_REPEAT.fullmatch, names)) else [[name] for name in names]


def readers_mean(totals: Iterable[tuple[str, float | None]]) -> float | None:
    """Of one film's (reader, total). A person counts once, however often they read it."""
    given = {name: total for name, total in totals if total is not None}
    return float(mean(mean(given[name] for name in own) for own in by_person(given))) if given else None
