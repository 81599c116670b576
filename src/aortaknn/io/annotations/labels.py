"""What every annotation reader takes and gives, and choosing the label that the user means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import ArrayLike

from aortaknn.errors import InputError
from aortaknn.io.names import folded
from aortaknn.io.polygons import fill_rings

Painter = Callable[[np.ndarray], object]  # sets the pixels of one shape in a boolean image


@dataclass(frozen=True)
class Target:
    """The radiograph that an annotation must fit."""

    shape: tuple[int, ...]
    path: str
    sop_uid: str | None = None

    def check_size(self, rows: int, columns: int) -> None:
        if (rows, columns) != self.shape:
            hint = "It may be transposed or turned. " if (columns, rows) == self.shape else ""
            raise InputError(
                f"its size is {rows} × {columns} (rows × columns), but the image's is {self.shape[0]} × "
                f"{self.shape[1]}. {hint}Export it on the image's own grid; it is never resized."
            )

    def is_named(self, name: str) -> bool:
        return _likeness(_parts(self.path), _parts(name))[0] > 0

    def find_among(self, names: Sequence[str]) -> int:
        """Which of a file's images this is: by name, then without the extension, then by folders."""
        own = _parts(self.path)
        likeness = [_likeness(own, _parts(name)) for name in names]
        best = max(likeness, default=(0, False))
        if not best[0]:
            listed = listing(names) or "no image"
            raise InputError(f"it has no image named {PurePosixPath(self.path).name!r}; it lists {listed}.")
        if likeness.count(best) > 1:
            raise InputError(f"several of its images are named like {PurePosixPath(self.path).name!r}.")
        return likeness.index(best)


@dataclass(frozen=True)
class Shape:
    """Something drawn. It is painted only if chosen, so that other labels may hold lines or points."""

    label: str  # empty if it has no name
    paint: Painter
    aliases: tuple[str, ...] = ()  # its value, colour or longer name
    erases: bool = False  # a hole in whatever was drawn before it

    def answers_to(self, wanted: str) -> bool:
        return _matches(wanted, (self.label, *self.aliases))


@dataclass(frozen=True)
class Annotation:
    shapes: Sequence[Shape]
    declared: Sequence[str] = ()  # every label of the project, in formats that list them
    warnings: tuple[str, ...] = ()
    turned: bool = False  # by its EXIF orientation


def outline(rings: Sequence[ArrayLike]) -> Painter:
    def paint(canvas: np.ndarray) -> None:
        fill_rings(rings, canvas.shape, canvas)
        for points in (np.reshape(ring, (-1, 2)) for ring in rings[:1]):
            if len(points) and ((points >= canvas.shape[::-1]).all(axis=0) | (points <= 0).all(axis=0)).any():
                raise InputError("an outline lies wholly outside the image. Was it drawn on another?")

    return paint


def patch(pixels: Callable[[], np.ndarray], top: int = 0, left: int = 0) -> Painter:
    def paint(canvas: np.ndarray) -> None:
        inside = pixels()
        window = canvas[top : top + inside.shape[0], left : left + inside.shape[1]]
        if min(top, left) < 0 or window.shape != inside.shape:
            raise InputError(
                f"a part of {inside.shape[0]} × {inside.shape[1]} pixels at row {top}, column {left} does "
                f"not fit the image's size of {canvas.shape[0]} × {canvas.shape[1]}."
            )
        window |= inside

    return paint


def runs(counts: Sequence[int], shape: Sequence[int]) -> np.ndarray:
    """Run lengths of background and foreground in turn, row by row."""
    if min(counts, default=0) < 0 or sum(counts) != shape[0] * shape[1]:
        raise InputError("a run-length mask does not add up to its size. Export it again.")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(shape)


def unreadable(kind: str) -> Painter:
    def refuse(canvas: np.ndarray) -> None:
        raise InputError(f"it holds a shape of kind {kind!r}, which is not read. Redraw it as a polygon.")

    return refuse


def choose(annotation: Annotation, wanted: str | None, setting: str) -> tuple[list[Shape], list[str]]:
    """The shapes that `wanted` names, and any warning. `setting` is the config key that it came from."""
    shapes = [shape for shape in annotation.shapes if not shape.erases]
    labels = list({folded(_title(shape)): _title(shape) for shape in shapes}.values())
    if wanted is None:
        if len(labels) > 1:
            raise InputError(
                f"it has several labels: {listing(labels)}. Say which is meant with the setting {setting} "
                "('*' takes them all)."
            )
        return list(annotation.shapes), []
    if any(shape.answers_to(wanted) for shape in shapes):
        return [shape for shape in annotation.shapes if shape.erases or shape.answers_to(wanted)], []
    if not shapes or _matches(wanted, annotation.declared):
        return [], []
    unnamed = not any(shape.label for shape in shapes)
    by_value = wanted.isdigit() or wanted.startswith("#")
    if unnamed and len(labels) == 1 and (not by_value or labels[0] in ("", "255")):
        return shapes, []  # a plain binary mask, in a study whose other files have labels
    absent = f"it has no label {wanted!r} ({setting}), only {listing(annotation.declared or labels)}"
    misspelt = not by_value and get_close_matches(folded(wanted), map(folded, labels), cutoff=0.75)
    if annotation.declared or misspelt or (unnamed and not by_value):
        raise InputError(f"{absent}.")
    return [], [f"{absent}, so it counts as empty."]


def listing(names: Sequence[str]) -> str:
    return ", ".join(repr(name) for name in names[:8]) + (f" and {len(names) - 8} more" * (len(names) > 8))


def _title(shape: Shape) -> str:
    return shape.label or next(iter(shape.aliases), "")


def _matches(wanted: str, names: Iterable[str]) -> bool:
    pattern = folded(wanted)
    return any(name == pattern or fnmatchcase(name, pattern) for name in map(folded, names))


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(folded(path).replace("\\", "/")).parts or ("",)


def _likeness(own: tuple[str, ...], other: tuple[str, ...]) -> tuple[int, bool]:
    """How many names agree, counted from the end, and whether the extension does too.

    Tools that cannot open DICOM are given a PNG of the same name.
    """
    if not {own[-1], _stem(own[-1])} & {other[-1], _stem(other[-1])}:
        return 0, False
    agree = [a == b for a, b in zip(own[-2::-1], other[-2::-1], strict=False)]
    return 1 + [*agree, False].index(False), own[-1] == other[-1]


def _stem(name: str) -> str:
    """The last number of a DICOM UID is no extension."""
    path = PurePosixPath(name.removesuffix(".gz"))
    return name if path.suffix[1:].isdigit() else path.stem
