"""Which files in a folder that users also write to are ours to replace, and where the others go.

A file is ours if its checksum is one that we noted. The note comes before the file, so a kill between the
two leaves nothing unclaimed. An input is the user's even if we wrote it.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, checksum, plain, real, replacing
from aortaknn.results.outputs import Outputs
from aortaknn.results.records import Claims


def claims_on(root: Path, paths: Iterable[Path]) -> Claims:
    """Of the files as they are now."""
    return {path.relative_to(root).as_posix(): [checksum(path)] for path in paths if path.is_file()}


class Custody:
    def __init__(self, outputs: Outputs, displaces: bool) -> None:
        """With `displaces`, a user's file that is in a result's way is set aside, and else it is refused."""
        self._outputs, self.displaces = outputs, displaces
        self._inputs: dict[str, StrPath] = {}
        self.set_aside_names: list[str] = []

    def note_inputs(self, paths: Iterable[StrPath]) -> None:
        self._inputs |= {real(path).casefold(): path for path in paths}

    def is_input(self, path: Path) -> bool:
        with suppress(KeyError, OSError):  # only the file system knows whether case tells files apart
            return path.samefile(self._inputs[real(path).casefold()])
        return False

    def is_users(self, path: Path, claims: Claims) -> bool:
        return os.path.lexists(path) and (self.is_input(path) or not self._is_claimed(path, claims))

    def problems(self, paths: Iterable[Path], claims: Claims) -> list[str]:
        """With writing to these paths."""
        return [
            f"{path} is an input, and would be overwritten. Name another folder."
            if self.is_input(path)
            else f"{path} was not written by aortaknn, or was changed since. Move or rename it."
            for path in paths
            if self.is_users(path, claims)
        ]

    def move_in(self, staged: Path, earlier: Claims, new: Claims, note: Callable[[Claims], None]) -> None:
        """Put the `new` files of the folder `staged` in the place of the `earlier` ones."""
        root = self._outputs.root
        both = {name: sorted({*earlier.get(name, ()), *new.get(name, ())}) for name in earlier | new}
        if self.displaces and not any(map(self._is_reviewed, new)):
            self.set_aside(name for name in new if self.is_users(root / name, both))
        if problems := self.problems([root / name for name in new], both):
            raise InputError("\n".join(problems))
        note(both)
        for name in new:
            if not self._is_claimed(root / name, new):
                if name.endswith(".npz"):  # a model, which other cohorts' scores may rest on
                    self.set_aside([name], shutil.copy2)
                with replacing(root / name) as scratch:
                    shutil.copyfile(staged / name, scratch)
        left = [name for name in earlier.keys() - new.keys() if not self.is_users(root / name, earlier)]
        for name in self.movable(left):  # it would pass for part of its successor
            if self._is_reviewed(name):  # a reading can make it again
                (root / name).unlink()
            else:
                self.set_aside([name])

    def movable(self, names: Iterable[str]) -> list[str]:
        paths = {name: self._outputs.root / name for name in names if ".." not in Path(name).parts}
        return [name for name, path in paths.items() if os.path.lexists(path) and not self.is_input(path)]

    def set_aside(self, names: Iterable[str], move: Callable[[Path, Path], object] = shutil.move) -> None:
        for name in self.movable(names):
            (self._aside / name).parent.mkdir(parents=True, exist_ok=True)
            move(self._outputs.root / name, self._aside / name)
            self.set_aside_names.append(name)

    @property
    def notices(self) -> list[str]:
        """One line on all that was set aside, if anything was."""
        names = self.set_aside_names
        return [f"Earlier results are kept in {plain(self._aside)}: {summed_up(names)}."] if names else []

    @cached_property
    def _aside(self) -> Path:
        now = time.strftime("%Y-%m-%d_%H%M%S")
        for name in (f"{now}_{number}" if number else now for number in count()):
            with suppress(FileExistsError):
                (self._outputs.outdated / name).mkdir(parents=True)
                break
        return self._outputs.outdated / name

    def _is_reviewed(self, name: str) -> bool:
        return (self._outputs.root / name).is_relative_to(self._outputs.review.folder)

    def _is_claimed(self, path: Path, claims: Claims) -> bool:
        return path.is_file() and checksum(path) in claims.get(self._outputs.relative(path), ())


def summed_up(names: Iterable[str]) -> str:
    """`model.npz, maps/ (14 files), tables/scores.csv`."""
    folders: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: ("/" in name, name)):
        folders.setdefault(name.partition("/")[0], []).append(name)
    return ", ".join(
        own[0] if len(own) == 1 else f"{folder}/ ({len(own)} files)" for folder, own in folders.items()
    )
