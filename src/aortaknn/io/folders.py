"""The images in a folder of a user's, as `init` and `predict` both see them."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from aortaknn._base.digests import digest
from aortaknn._base.errors import InputError
from aortaknn.io.names import IMAGE_SUFFIX, MAX_TOKEN_LENGTH, file_token, folded, printable

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
FORMATS = "A radiograph is DICOM, PNG, TIFF, JPEG, NIfTI or NRRD."

_ENDS_KEPT = 5  # characters at each end of a name that is too long for an id


def files_in(folder: Path, passed_over: Callable[[str], Collection[Path]] = lambda _: ()) -> Iterator[Path]:
    """At any depth and through links, without hidden files. `passed_over` gives more for each folder met."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: this folder cannot be read ({error.strerror}).")

    visited, unwanted = set(), set[Path]()
    for place, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(place))
        unwanted.update(passed_over(place))
        folders[:] = [
            name
            for name in sorted(folders)
            if name[0] != "." and os.path.realpath(Path(place, name)) not in visited
        ]
        yield from (
            Path(place, name) for name in files if name[0] != "." and Path(place, name) not in unwanted
        )


def film_ids(names: Mapping[Path, str], taken: Iterable[str] = ()) -> dict[Path, str]:
    """A film's id is its path in its folder, less its suffix unless another film would have the same.

    Only a known suffix is dropped: the dots of a DICOM file that is named by its UID are none.
    """
    choices = {
        path: [_usable(id) for id in (IMAGE_SUFFIX.sub("", name) or name, name, f"{name}-{digest(name)[:6]}")]
        for path, name in names.items()
    }
    uses = Counter(id for ids in choices.values() for id in set(map(folded, ids)))
    uses.update(map(folded, taken))
    return {path: next((id for id in ids if uses[folded(id)] == 1), ids[-1]) for path, ids in choices.items()}


def _usable(id: str) -> str:
    """Shortened if it is too long to name a file, as the nested UIDs of an export may be."""
    id = printable(id)
    if len(file_token(id)) <= MAX_TOKEN_LENGTH:
        return id
    return f"{id[:_ENDS_KEPT]}..{id[-_ENDS_KEPT:]}-{digest(id)}"
