"""Noticing that a user's file has changed."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from aortaknn.storage import checksum

_LARGEST_READ = 10**6  # bytes: a dry run must not read a whole cohort


def fingerprint(paths: Iterable[str]) -> str:
    """Of small files' content, and large ones' size and date.

    It goes into a rule's parameters, since Snakemake misses a file that is replaced by an older one.
    """
    return hashlib.sha256(" ".join(map(_state, paths)).encode()).hexdigest()[:16]


def declarable(paths: Iterable[str]) -> list[str]:
    """Those that can be a rule's input. Snakemake reads braces as wildcards; fingerprints watch the rest."""
    return [path for path in paths if not {"{", "}"} & set(path)]


@cache
def _state(path: str) -> str:
    status = Path(path).stat()
    return checksum(path) if status.st_size <= _LARGEST_READ else f"{status.st_size}@{status.st_mtime_ns}"
