"""Searching the folders and archives that `predict` is given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aortaknn._base.archives import is_archive
from aortaknn._base.errors import InputError
from aortaknn.io.folders import FORMATS, files_in
from aortaknn.io.sorting import NO_IMAGE, LeftOut, sort_out, with_zipped
from aortaknn.results.outputs import Outputs
from aortaknn.results.records import LeftOutFile, quoted, stored_path


@dataclass
class Search:
    films: dict[Path, dict[Path, str]] = field(default_factory=dict)  # each place → its films → their names
    left_out: dict[Path, LeftOut] = field(default_factory=dict)
    folders: dict[Path, Path] = field(default_factory=dict)  # each file → the folder that its name leads from

    def name(self, file: Path) -> str:
        return file.relative_to(self.folders[file]).as_posix()

    def left_out_files(self, root: Path, ids: Mapping[Path, str]) -> list[LeftOutFile]:
        """As the folder of results at `root` keeps them. `ids` are the films'."""
        stored = {folder: stored_path(root, folder) for folder in set(self.folders.values())}
        return [
            LeftOutFile(
                stored[self.folders[path]],
                quoted(self.name(path)),
                why.reason,
                ids.get(why.same_as) if why.same_as else None,
                why.is_unread,
            )
            for path, why in self.left_out.items()
        ]


def search(paths: Sequence[Path], has_score: Callable[[Path], bool]) -> Search:
    """Copies are sought in all places together. A file that is itself among `paths` is not left out."""
    found, contents = Search(), {}
    for place in (path for path in paths if path.is_dir() or is_archive(path)):
        is_folder = place.is_dir()
        files, refused = with_zipped(files_in(place, _written_files) if is_folder else [place])
        contents[place] = [*_without_zipped_results(files), *refused]
        # An archive's name is part of its films' ids, as it is when its folder is searched.
        found.folders |= dict.fromkeys(contents[place], place if is_folder else place.parent)
        found.left_out |= refused
    readable = {path: folder for path, folder in found.folders.items() if path not in found.left_out}
    found.left_out |= sort_out(readable, has_score)
    for place, files in contents.items():
        found.films[place] = {path: found.name(path) for path in files if path not in found.left_out}
        is_alone = place.is_dir() or len(paths) == 1  # *.zip may take in a viewer's archive too
        if is_alone and all(found.left_out.get(path) == LeftOut(NO_IMAGE) for path in files):
            raise InputError(f"{place} holds no image. {FORMATS}")
    for path in set(paths).difference(contents):
        found.left_out.pop(path, None)
    return found


def _written_files(place: str) -> Collection[Path]:
    return Outputs(place).written_files()


def _without_zipped_results(files: list[Path]) -> list[Path]:
    """A folder of results that was zipped to be sent is full of pictures, and none of them is a film."""
    index = Outputs("").index.parts
    results = [Outputs(path.parents[len(index) - 1]) for path in files if path.parts[-len(index) :] == index]
    ours = {folder for outputs in results for folder in outputs.own_folders}
    return [path for path in files if not ours or ours.isdisjoint(path.parents)]
