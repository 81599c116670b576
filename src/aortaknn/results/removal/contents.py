"""The files that aortaknn keeps in a folder, and whose they are.

A file is a film's if the film's token is its name up to the first dot. So a new kind of file is covered as
soon as it is named in that way and lies under one of `Outputs.own_folders`.
"""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from aortaknn._base.storage import PARTIAL
from aortaknn.results.outputs import Outputs

LAYOUT = Outputs("")  # its paths are the names within any folder
_OF_THE_COHORT = {
    path.parent.as_posix()
    for path in (
        *(*LAYOUT.study_files, LAYOUT.index, LAYOUT.register, LAYOUT.review.sheet, LAYOUT.logs / "*"),
        *(LAYOUT.receipt("*"), LAYOUT.stamp("*")),
    )
}


def own_files(out: Outputs) -> list[str]:
    """The names of all that lies in our folders, hidden files too."""
    return sorted(name for folder in out.own_folders for name in files_under(out, folder))


def files_under(out: Outputs, folder: Path) -> Iterator[str]:
    return (out.relative(Path(place, name)) for place, _, names in os.walk(folder) for name in names)


def as_written(name: str) -> tuple[str, Path]:
    """(the folder in outdated/ to which it was set aside, or nothing; the name that it had before)."""
    parts = PurePosixPath(name).parts
    depth = 2 * (parts[0] == LAYOUT.outdated.name and len(parts) > 2)
    return "/".join(parts[:depth]), Path(*parts[depth:-1], parts[-1].removeprefix(PARTIAL))


def owner_of(name: str) -> str | None:
    """The film, patient or fold that it is named after. tables/scores.csv is not of a film called scores."""
    path = as_written(name)[1]
    return None if path.parent.as_posix() in _OF_THE_COHORT else unquote(path.name.partition(".")[0])


def is_model(name: str) -> bool:
    path = as_written(name)[1]
    folders = LAYOUT.detector("*").parent, LAYOUT.used_model("*").parent
    return path in (LAYOUT.model, LAYOUT.rejected_model, LAYOUT.trained_model) or path.parent in folders
