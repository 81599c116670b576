"""Ids as file names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import quote

MAX_TOKEN_LENGTH = 180  # file systems allow 255 bytes, and Snakemake and we add prefixes and suffixes
_DEVICE_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]", re.IGNORECASE | re.ASCII)


def file_token(id: str) -> str:
    """`id` with all but ASCII letters, digits, `-` and `_` percent-encoded, as `unquote` reads it."""
    if _DEVICE_ON_WINDOWS.fullmatch(id):
        return f"%{ord(id[0]):X}{id[1:]}"
    return quote(id, safe="").replace(".", "%2E").replace("~", "%7E")


def printable(text: str) -> str:
    """With U+FFFD for each byte of a file's name that is not UTF-8, so that it can be written to a table."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def folded(name: str) -> str:
    """Equal for names that a reader, or macOS or Windows, would take for the same."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def same_films(given: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """Each given id that is one of `ids`, with its spelling there.

    A film in a subfolder is P1/lat, and a table may have it as P1_lat. These match if neither fits another.
    """
    spelling, given = {folded(id): id for id in ids}, set(given)
    same = {id: spelling[folded(id)] for id in given if folded(id) in spelling}
    alike: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((given, spelling.values())):
        for id in names:
            alike[folded(id).replace("/", "_")][side].append(id)
    for theirs, ours in alike.values():
        if len(set(map(folded, theirs))) == len(ours) == 1:
            same |= dict.fromkeys(theirs, ours[0])
    return same


def words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", folded(name)))


def listing(names: Sequence[str], spelt: Callable[[str], str] = repr) -> str:
    return ", ".join(map(spelt, names[:8])) + (f" and {len(names) - 8} more" * (len(names) > 8))
