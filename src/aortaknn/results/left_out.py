"""The files that were found and not scored. Their table and their part of the report are views."""

import csv
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from msgspec.structs import asdict

from aortaknn._base.archives import is_file
from aortaknn._base.errors import InputError
from aortaknn._base.storage import real
from aortaknn._base.tables import writing_rows
from aortaknn.io.drafting import LEFT_OUT_COLUMNS, LEFT_OUT_NAME, SHEET_NAME
from aortaknn.io.sheet import parse_sheet
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import LeftOutFile, LeftOutFiles, Row, load, quoted, real_path, stored_path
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


def keep_left_out_by_init(folder: ResultsFolder, sheet: Path) -> None:
    """For a study's report: the list that `init` wrote beside its sheet, less what has since got a row."""
    table, rows = sheet.with_name(LEFT_OUT_NAME), []
    if sheet.name == SHEET_NAME and table.is_file():
        with suppress(ValueError, csv.Error), table.open(encoding="utf-8-sig", newline="") as stream:
            rows = [row for row in csv.DictReader(stream) if tuple(row) == LEFT_OUT_COLUMNS and row["reason"]]
    if not rows:
        folder.outputs.left_out_files.unlink(missing_ok=True)
        return
    ids = {real(row.image): row.id for row in parse_sheet(sheet).rows}
    place = stored_path(folder.real_root, sheet.parent)
    files = [
        LeftOutFile(
            place,
            quoted(row["file"]),
            row["reason"],
            ids.get(real(sheet.parent / row["same_as"])) if row["same_as"] else None,
            row["unread"] == "yes",
        )
        for row in rows
        if real(sheet.parent / row["file"]) not in ids
    ]
    LeftOutFiles(files).save(folder.outputs.left_out_files)


def stored_left_out(folder: ResultsFolder) -> list[LeftOutFile]:
    return (load(folder.outputs.left_out_files, LeftOutFiles) or LeftOutFiles()).files


def _is_superseded(one: LeftOutFile, root: Path, seen: Collection[Path], names: Collection[str]) -> bool:
    path = Path(real_path(root, one.path))
    has_moved = one.name in names and not is_file(path)
    return has_moved or any(place in seen for place in (path, *path.parents))
