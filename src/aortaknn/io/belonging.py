"""Whether an annotation, be it a mask or landmarks, belongs to the image in its row."""

import filecmp
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product, starmap
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.film import SpineFrame
from aortaknn.io.names import folded, listing, words
from aortaknn.io.world import Grid, Size

if TYPE_CHECKING:
    from aortaknn.io.radiograph import Radiograph

_FORMAT = r"_(png|jpe?g|jfif|tiff?|bmp|gif|webp|dcm)"
_UPLOADS = (  # what annotation sites make of a file's name
    re.compile(rf"(?P<stem>.+){_FORMAT}\.rf\.[0-9a-z]+\.\w+"),  # Roboflow
    re.compile(rf"(?P<stem>.+?)({_FORMAT})*\.rf\.[0-9a-z]+\.\w+"),  # with no format, or with several
    re.compile(r"[0-9a-f]{8}(-|__)(?P<stem>.+)\.\w+"),  # Label Studio
)
_AS_UPLOAD = (1,)  # the likeness of such a name, below that of any plain one
_PATIENT_DEPTH = 3  # folders above a film: series, study, patient
_LETTER = re.compile(r"[^\W\d_]")
_DEPTH = re.compile(r"(?<!\d)(8|1[0246])[\W_]?bit|(png|tiff?|jpe?g)[\W_]?(8|16)$")  # as in a copy's folder
# Folders that hold one more copy of a film, and do not tell patients apart.
_COPIES = re.compile(
    r"(jpeg)?images?|imgs?|png|jpe?g|tiff?|bmp|dicom|dcm|\d*bit|\d+|raw|originals?|converted|data|default|"
    r"uploads?|export(s|ed)?|annotat(ed|ions?)|label(s|me|l?ed)|masks?|cvat|coco"
)


@dataclass(frozen=True, eq=False)
class Target:
    """The radiograph that an annotation must fit."""

    shape: tuple[int, ...]
    path: str
    sop_uid: str | None = None
    grid: Grid = field(default_factory=Grid)
    other_sizes: tuple[Size, ...] = ()  # pixel sizes that a user may have given the annotating program
    states_position: bool = False
    converted_mm: Size | None = None  # the pixel size that dcm2niix takes; None unless it is DICOM
    annotation: Path = Path()  # the names in it may lead from its folder
    # What may show which way up an annotation belongs:
    pixels: np.ndarray | None = None
    frame: SpineFrame | None = None
    other_annotation: np.ndarray | None = None  # the region for a mask, and the mask for a region

    @classmethod
    def of(cls, radiograph: "Radiograph", spacing_mm: Size | None = None) -> "Target":
        """`spacing_mm` is the pixel size in use."""
        header = radiograph.header
        sizes = [spacing_mm, radiograph.spacing_mm, *(header.spacings.values() if header else ())]
        return cls(
            radiograph.pixels.shape,
            radiograph.path,
            radiograph.sop_uid,
            radiograph.grid,
            tuple(size for size in sizes if size),
            bool(header and header.states_position),
            header.converted_mm if header else None,
            pixels=radiograph.pixels,
        )

    @property
    def is_dicom(self) -> bool:
        return self.converted_mm is not None

    @property
    def pixel_sizes(self) -> list[Size]:
        """Those that an annotating program may have used, ITK's first."""
        return list(dict.fromkeys([self.grid.pixel_mm, *self.other_sizes]))

    def check_size(self, rows: int | None, columns: int | None, hint: str = "") -> None:
        """A file may leave its size unsaid."""
        rows, columns = int(rows or self.shape[0]), int(columns or self.shape[1])
        if (rows, columns) != self.shape:
            hint = "It may be transposed or turned. " if (columns, rows) == self.shape else hint
            raise InputError(
                f"its size is {rows} × {columns} (rows × columns), but the image's is {self.shape[0]} × "
                f"{self.shape[1]}. {hint}Export it on the image's own grid; it is never resized."
            )

    def is_named(self, name: str) -> bool:
        return bool(self._likeness(name))

    def find_among(self, names: Sequence[str]) -> int:
        """Which of a file's images this is: by name, then by folders, then by extension."""
        likeness = [self._likeness(name) for name in names]
        ranked = sorted((at for at, like in enumerate(likeness) if like), key=likeness.__getitem__)
        own = PurePosixPath(self.path).name
        if not ranked:
            raise InputError(f"it has no image named {own!r}; it lists {listing(names) or 'no image'}.")
        best = [at for at in ranked if likeness[at] == likeness[ranked[-1]]]
        folders = {folder for name in names for folder in _parts(name)[:-1]}
        kept = [at for at in best if not self._is_another(names[at], folders)]
        if not kept:
            raise self._another_image([names[at] for at in best])
        if len(kept) > 1:
            raise InputError(
                f"several of its images are named like {own!r}: {listing([names[at] for at in kept])}. "
                "Export each image once, in the folders that it has here."
            )
        return kept[0]

    def check_name(self, name: str | None) -> tuple[str, ...]:
        """For a file of one image. Films get renamed, so a name that leads nowhere is only warned of."""
        if not name:
            return ()
        if self.is_named(name):
            if self._is_another(name, ()):
                raise self._another_image([name])
            return ()
        named = self.annotation.parent / name.replace("\\", "/")
        if named.suffix.lower() == Path(self.path).suffix.lower() and self._differs_from(named):
            raise self._another_image([name])
        return (f"it names another image, {name!r}. Is it in the right row?",)

    def _another_image(self, names: Sequence[str]) -> InputError:
        return InputError(
            f"it annotates {listing(names)}, which is another image than {self.path}. Give this image's "
            "own annotation or, if they are the same film, correct the name in the file."
        )

    @cached_property
    def _own_parts(self) -> tuple[str, ...]:
        return _parts(str(_absolute(self.path)))

    def _likeness(self, name: str) -> tuple[int, ...]:
        """Empty if the names differ. Tools that cannot open DICOM are given a PNG of the same name."""
        own, other = self._own_parts, _parts(name)
        if {own[-1], _stem(own[-1])} & {other[-1], _stem(other[-1])}:
            agree = [a == b for a, b in zip(_telling(own), _telling(other), strict=False)]
            exactly = [a == b for a, b in zip(own[-2::-1], other[-2::-1], strict=False)]
            return 2, [*agree, False].index(False), [*exactly, False].index(False), own[-1] == other[-1]
        uploads = [found["stem"] for pattern in _UPLOADS if (found := pattern.fullmatch(other[-1]))]
        # Roboflow turns punctuation into hyphens, and Label Studio drops it.
        spellings = {words(stem) for stem in (_stem(own[-1]), re.sub(r"[^-\w. ]", "", _stem(own[-1])))}
        return _AS_UPLOAD if any(words(unquote(stem)) in spellings for stem in uploads) else ()

    def _is_another(self, name: str, listed_folders: Collection[str]) -> bool:
        """Whether a name like the image's own is, by its folders, another patient's."""
        if self._likeness(name) == _AS_UPLOAD:
            return False  # the folders are the site's
        image, folder = _absolute(self.path), PurePosixPath(name.replace("\\", "/")).parent
        own, other = _telling(self._own_parts), _telling(_parts(name))
        if _differ_in_number(self._own_parts, _parts(name)):
            return True
        beside = _absolute(self.annotation.parent / folder / image.name)
        rivals = [] if {*_telling(_parts(str(beside)))} <= {*own} else [beside]
        if differing := [pair for pair in zip(own, other, strict=False) if pair[0] != pair[1]]:
            mine, theirs = differing[0]
            unlisted = [one for one in own[:_PATIENT_DEPTH] if one not in other]
            if any(_numbered_alike(one, theirs) for one in (mine, *unlisted)):
                return True
            if mine in listed_folders and mine not in other:
                return True
            ends = [folder.parts[at:] for at, part in enumerate(folder.parts) if folded(part) == theirs]
            rivals += [root.joinpath(*end, image.name) for root in image.parents for end in ends]
        return any(map(self._differs_from, rivals))

    def _differs_from(self, other: Path) -> bool:
        both_exist = os.path.isfile(other) and os.path.isfile(self.path)  # noqa: PTH113 (never raises)
        return both_exist and not filecmp.cmp(other, self.path, shallow=False)


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (links keep their names)


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(folded(path).replace("\\", "/")).parts or ("",)


def _telling(parts: tuple[str, ...]) -> list[str]:
    """The folders that may tell patients apart, the innermost first."""

    def holds_copies(folder: str) -> bool:
        return bool(_LETTER.search(folder)) and all(map(_COPIES.fullmatch, words(folder)))

    return [folder for folder in parts[-2::-1] if words(folder) and not holds_copies(folder)]


def _differ_in_number(own: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether two paths pass through folders such as P1 and P2, or dicom_1 and dicom_2, at any near depth."""

    def unshared(parts: tuple[str, ...], others: tuple[str, ...]) -> list[str]:
        near = parts[-2::-1][: _PATIENT_DEPTH + 1]
        return [one for one in near if one not in others and _LETTER.search(one) and not _DEPTH.search(one)]

    return any(starmap(_numbered_alike, product(unshared(own, other), unshared(other, own))))


def _numbered_alike(one: str, other: str) -> bool:
    """As P1 and P2, or two UIDs; but not P1 and P01."""
    letters = [re.sub(r"[\d\W_]+", "", name) for name in (one, other)]
    numbers = [[number.lstrip("0") for number in re.findall(r"\d+", name)] for name in (one, other)]
    return letters[0] == letters[1] and all(numbers) and numbers[0] != numbers[1]


def _stem(name: str) -> str:
    """The last number of a DICOM UID is no extension."""
    path = PurePosixPath(name.removesuffix(".gz"))
    return name if path.suffix[1:].isdigit() else path.stem
