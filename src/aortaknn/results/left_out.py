"""The files that `predict` found and did not score. Their table and their part of the report are views."""

from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import unquote

from msgspec.structs import asdict

from aortaknn._base.archives import is_file
from aortaknn._base.errors import InputError
from aortaknn._base.storage import real
from aortaknn._base.tables import writing_rows
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import LeftOutFile, LeftOutFiles, Row, load, real_path
from aortaknn.results.searching import Search

COLUMNS = ("file", "reason", "same_as", "folder")


def left_out_rows(folder: ResultsFolder) -> list[Row]:
    return [
        asdict(one) | {"file": unquote(one.name), "folder": unquote(one.folder)}
        for one in stored_left_out(folder)
    ]


def update_left_out(folder: ResultsFolder, found: Search, ids: Mapping[Path, str]) -> None:
    """An earlier run's files stay listed, unless this one has searched their folder or scored them."""
    now = found.left_out_files(folder.real_root, ids)
    seen = {Path(real(path)) for path in (*found.films, *ids)}
    names = {one.name for one in now}
    kept = [one for one in stored_left_out(folder) if not _is_superseded(one, folder.real_root, seen, names)]
    _keep(folder, [*kept, *now])


def drop_left_out(folder: ResultsFolder, paths: Collection[str]) -> list[str]:
    """Returns what to warn of."""
    try:
        if folder.outputs.left_out_files.exists():
            _keep(folder, [one for one in stored_left_out(folder) if one.path not in paths])
    except InputError as error:
        return [f"The table of files that were left out is not up to date: {error}"]
    return []


def _keep(folder: ResultsFolder, files: list[LeftOutFile]) -> None:
    LeftOutFiles(sorted(files, key=lambda one: (one.folder, one.name))).save(folder.outputs.left_out_files)
    with folder.publishing("left_out") as staged, writing_rows(staged.left_out, COLUMNS) as write:
        write(left_out_rows(folder))


def stored_left_out(folder: ResultsFolder) -> list[LeftOutFile]:
    return (load(folder.outputs.left_out_files, LeftOutFiles) or LeftOutFiles()).files


def _is_superseded(one: LeftOutFile, root: Path, seen: Collection[Path], names: Collection[str]) -> bool:
    path = Path(real_path(root, one.path))
    has_moved = one.name in names and not is_file(path)
    return has_moved or any(place in seen for place in (path, *path.parents))
