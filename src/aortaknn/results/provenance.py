"""What a run was made from: its settings, the libraries' versions and the inputs' checksums."""

import platform
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

import aortaknn
from aortaknn._base.storage import real, way_to, write_text
from aortaknn._base.versions import REPORTING, library_versions
from aortaknn.io.names import printable
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import FilmSummary, real_path


def write_settings(folder: ResultsFolder, settings: Mapping[str, Any]) -> None:
    code, *_ = REPORTING.versions().values()
    lines = [
        f"# aortaknn {aortaknn.__version__}, source {code}",
        f"# Python {platform.python_version()} on {platform.system()} {platform.machine()}",
        *library_versions(),
    ]
    with folder.publishing("settings") as staged:
        write_text(staged.settings, yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True))
        write_text(staged.versions, "".join(f"{line}\n" for line in lines))


def write_checksums(
    folder: ResultsFolder,
    films: Iterable[FilmSummary],
    seen_from: Path,
    others: Iterable[tuple[str, str]] = (),
) -> None:
    """As `sha256sum --check` reads them. Each was taken when its file was read, so none is opened here."""
    read = {real(path): checksum for path, checksum in others}
    for film in films:
        if film.source and not film.is_unreadable:
            for column, checksum in film.source.checksums.items():
                read[real_path(folder.real_root, getattr(film.source.row, column))] = checksum
    lines = sorted((way_to(path, seen_from), checksum) for path, checksum in read.items())
    with folder.publishing("checksums") as staged:
        write_text(staged.checksums, printable("".join(f"{checksum}  {path}\n" for path, checksum in lines)))
