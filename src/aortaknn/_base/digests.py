"""Noticing that a user's file has changed."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from aortaknn._base.archives import on_disk, stated_content
from aortaknn._base.storage import checksum

_LARGEST_READ = 10**6  # bytes: a dry run must not read a whole cohort
_SAMPLE = 2**14  # bytes from the middle of a larger file: one export's films share a size and a date


def fingerprint(paths: Iterable[str]) -> str:
    """Of small files' content, and of large ones' size, date and middle.

    It goes into a rule's parameters, since Snakemake misses a file that is replaced by an older one.
    """
    return digest([_state(path) for path in paths])


def digest(content: Any) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def checksums(paths: Iterable[str]) -> dict[str, str]:
    """The SHA-256 of each file that can be read. Its reader names the fault of any other."""
    found = {}
    for path in paths:
        try:
            found[path] = checksum(path)
        except (OSError, ValueError):
            continue
    return found


def _state(path: str) -> str:
    try:
        if on_disk(path) != Path(path):  # the archive's date changes whenever it gains a film
            return stated_content(Path(path))
        status = Path(path).stat()
        return _content(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, ValueError):
        return "unreadable"


@cache
def _content(path: str, size: int, modified: int, _changed: int) -> str:
    if size <= _LARGEST_READ:
        return checksum(path)
    with Path(path).open("rb") as stream:
        stream.seek(size // 2)
        return f"{size}@{modified}:{hashlib.sha256(stream.read(_SAMPLE)).hexdigest()}"
