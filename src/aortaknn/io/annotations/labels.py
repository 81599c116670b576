"""What every annotation reader gives, and choosing the label that the user means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError
from aortaknn.io.corner_names import corner_named, vertebra_named
from aortaknn.io.names import folded, listing
from aortaknn.io.polygons import fill_rings

Painter = Callable[[np.ndarray], object]  # sets the pixels of one shape in a boolean image

_POINTS = ("point", "points", "multipoint", "keypoints", "skeleton")  # as the tools call them


@dataclass(frozen=True)
class Unreadable:
    """Stands for the painter of a shape that has no area, or whose area is not read."""

    kind: str

    def __call__(self, canvas: np.ndarray) -> None:
        raise InputError(
            f"it holds a shape of kind {self.kind!r}, which is not read. Redraw it as a polygon."
        )


@dataclass(frozen=True)
class Shape:
    """Something drawn. It is painted only if chosen, so that other labels may hold lines or points."""

    label: str  # empty if it has no name
    paint: Painter
    aliases: tuple[str, ...] = ()  # its value, colour or longer name
    erases: bool = False  # a hole in whatever was drawn before it

    def answers_to(self, wanted: str) -> bool:
        return _matches(wanted, (self.label, *self.aliases))

    @property
    def is_point(self) -> bool:
        return isinstance(self.paint, Unreadable) and self.paint.kind.lower() in _POINTS

    @property
    def is_landmark(self) -> bool:
        """A corner, a skeleton, or a point on any vertebra: one file may hold these beside the mask."""
        on_vertebra = self.is_point and vertebra_named(self.label)
        return bool(on_vertebra or self.paint == Unreadable("skeleton") or corner_named(self.label))


@dataclass(frozen=True)
class Annotation:
    shapes: Sequence[Shape]
    declared: Sequence[str] = ()  # every label of the project, in formats that list them
    warnings: tuple[str, ...] = ()
    turned: bool = False  # by its EXIF orientation
    in_doubt: tuple[int, ...] = ()  # axes along which it may be flipped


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


def drawn_elsewhere(shapes: Iterable[Shape]) -> list[Shape]:
    """The labels of a file's other images, so that one with only the aorta is not taken to have calcium."""
    labels = {(shape.label, shape.aliases): shape for shape in shapes if not (shape.is_point or shape.erases)}
    return [replace(labels[key], paint=outline([])) for key in sorted(labels) if not labels[key].is_landmark]


def choose(annotation: Annotation, wanted: str | None, setting: str) -> tuple[list[Shape], list[str]]:
    """The shapes that `wanted` names, and any warning. `setting` is the config key that it came from."""
    drawn, strays = _without_points(annotation.shapes, wanted)
    shapes = [shape for shape in drawn if not shape.erases]
    labels = list({folded(_title(shape)): _title(shape) for shape in shapes}.values())
    if wanted is None:
        if len(labels) > 1:
            raise InputError(
                f"it has several labels: {listing(labels)}. Say which is meant with the setting {setting} "
                "('*' takes them all)."
            )
        return drawn, [f"its points {listing(strays)} have no area, and were left out."] if strays else []
    if any(shape.answers_to(wanted) for shape in shapes):
        return [shape for shape in drawn if shape.erases or shape.answers_to(wanted)], []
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


def _without_points(shapes: Sequence[Shape], wanted: str | None) -> tuple[list[Shape], list[str]]:
    """Less the landmarks, and points that merely stand beside outlines; and the labels of the latter."""
    shapes = [shape for shape in shapes if not shape.is_landmark]
    outlined = {_title(shape) for shape in shapes if not shape.is_point}
    if not outlined or wanted not in (None, "*"):
        return shapes, []
    strays = sorted({_title(shape) for shape in shapes} - outlined)
    return [shape for shape in shapes if _title(shape) in outlined], strays


def _title(shape: Shape) -> str:
    return shape.label or next(iter(shape.aliases), "")


def _matches(wanted: str, names: Iterable[str]) -> bool:
    pattern = folded(wanted)
    return any(name == pattern or fnmatchcase(name, pattern) for name in map(folded, names))
