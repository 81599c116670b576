"""The first stage of loading a film: its files, as they are. Nothing is placed or clipped yet."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.film import SpineFrame, anterior_side
from aortaknn.io.annotations import read_annotation
from aortaknn.io.belonging import Target
from aortaknn.io.landmarks import check_landmarks, read_landmarks
from aortaknn.io.options import ReadOptions
from aortaknn.io.quality import spacing_warnings
from aortaknn.io.radiograph import Radiograph, as_radiograph, read_radiograph
from aortaknn.io.sheet import SheetRow, format_spacing, parse_spacing


@dataclass(frozen=True, eq=False)
class RawFilm:
    row: SheetRow
    radiograph: Radiograph
    spacing_mm: tuple[float, float] | None
    spacing_source: str | None  # as in `Origins`
    landmarks: np.ndarray | None
    region: np.ndarray | None
    mask: np.ndarray | None
    warnings: tuple[str, ...]
    finds_landmarks: bool = True  # whether corners and a pixel size that it lacks may come from its vertebrae

    @property
    def spacing_plane(self) -> str | None:
        """Whether its pixel size holds in the "patient" or at the "detector", if the header says."""
        header = None if self.row.spacing_mm else self.radiograph.header
        return header.scale.plane if header and header.scale else None

    @property
    def stated_side(self) -> str | None:
        """Where the row, or else the header, says that the belly is."""
        return self.row.anterior or (self.radiograph.header.anterior if self.radiograph.header else None)


NO_SPACING = (
    "has no pixel size. Give it as spacing_mm: in a sheet, or with --spacing-mm. "
    "To train without one, set scale_unit=px."
)


def given_film(image: Any, options: ReadOptions, spacing_mm: Any, corners: Any) -> RawFilm:
    """From the arguments of `analyse`, as if they were a row of a sheet."""
    radiograph, is_file = as_radiograph(image, options.channel), isinstance(corners, str | os.PathLike)
    row = SheetRow(
        id=Path(radiograph.path).stem or "image",
        image=radiograph.path or "the image",
        landmarks=os.fspath(corners) if is_file else None,
        spacing_mm=None if spacing_mm is None else parse_spacing("x".join(map(str, np.ravel(spacing_mm)))),
    )
    raw = read_row(row, options, radiograph=radiograph)
    if is_file or corners is None:
        return raw
    try:
        check_landmarks(landmarks := np.array(corners, dtype=float), radiograph, raw.spacing_mm)
    except (ValueError, TypeError) as error:
        raise InputError(f"The corners: {error}") from None
    return replace(raw, landmarks=landmarks)


def read_row(
    row: SheetRow,
    options: ReadOptions,
    *,
    needs_spacing: bool = False,
    spacing_mm: tuple[float, float] | None = None,
    find_landmarks: bool = True,
    radiograph: Radiograph | None = None,
) -> RawFilm:
    """Read a row's files onto the image's own grid. An InputError has a line for each file at fault.

    `spacing_mm` is for a film that has no pixel size in its row or its file. `radiograph` is the row's
    image, if that has been read.
    """
    reader = _RowReader(row)
    with reader.noting("image"):
        radiograph = radiograph or read_radiograph(row.image, options.channel)
    reader.stop_on_problems()
    assert radiograph is not None
    offered = {
        "sheet": row.spacing_mm,
        radiograph.spacing_source: radiograph.spacing_mm,
        "option": spacing_mm,
    }
    source, spacing = next(((source, size) for source, size in offered.items() if size), (None, None))
    if spacing_mm not in (None, spacing):
        own = format_spacing(spacing)
        reader.warnings.append(f"Its own pixel size, {own} mm, was kept. Only a sheet overrides that.")
    if spacing and spacing[0] == spacing[1] and (aspect := radiograph.pixel_shape[0]) != 1:
        spacing = spacing[1] * aspect, spacing[1]
        reader.warnings.append(
            "Its header says that its pixels are not square, so the size given was taken for their width: "
            f"{format_spacing(spacing)} mm. If that is wrong, give both sides as spacing_mm."
        )
    if spacing is None and needs_spacing:
        reader.problem(f"image {row.image} {NO_SPACING}")
    reader.warnings += spacing_warnings(
        spacing, radiograph.pixels.shape, "spacing_mm" if source in ("sheet", "option") else str(source)
    )
    landmarks, target = reader.landmarks(radiograph, spacing), Target.of(radiograph, spacing)
    reader.warnings += [
        f"The image {row.image} {text}" for text in _header_warnings(row, radiograph, landmarks)
    ]
    if landmarks is not None and spacing:
        target = replace(target, frame=SpineFrame(landmarks, spacing))
    read_region = partial(
        reader.annotation, "region", radiograph.turned, options.region_label, "region_label"
    )
    region = read_region(target)
    target = replace(target, other_annotation=region)
    mask = reader.annotation("mask", radiograph.turned, options.calcium_label, "calcium_label", target)
    if (
        row.region and region is None and mask is not None
    ):  # the mask may show which way up the region belongs
        reader.problems.pop()
        region = read_region(replace(target, other_annotation=mask))
    reader.stop_on_problems()
    return RawFilm(
        row, radiograph, spacing, source, landmarks, region, mask, (*reader.warnings,), find_landmarks
    )


def _header_warnings(row: SheetRow, radiograph: Radiograph, landmarks: np.ndarray | None) -> Iterator[str]:
    """Of what the row does not overrule."""
    if (header := radiograph.header) is None:
        return
    if radiograph.other_view:
        yield f"is {radiograph.other_view}, by its header. Only lateral radiographs can be scored."
    elif radiograph.is_part_disputed:
        yield "is described as lumbar, but its header also names another part of the body. Look at it."
    if header.scale and not row.spacing_mm:
        yield from header.scale.warnings
    if landmarks is not None and not row.anterior and header.anterior not in (None, anterior_side(landmarks)):
        yield (
            f"has the belly on the {header.anterior}, by its header, but not by its landmarks, which were "
            "followed. Are their anterior and posterior swapped? If not, give anterior in the sheet."
        )


class _RowReader:
    """Gathers one row's problems and warnings, so that one bad file does not hide the next."""

    def __init__(self, row: SheetRow) -> None:
        self.row = row
        self.problems: list[str] = []
        self.warnings: list[str] = []

    @contextmanager
    def noting(self, column: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problem(f"{column} {error}")

    def problem(self, text: str) -> None:
        self.problems.append(f"Row {self.row.id!r}: {text}")

    def stop_on_problems(self) -> None:
        if self.problems:
            raise InputError("\n".join(self.problems))

    def annotation(
        self, column: str, turned: bool, label: str | None, setting: str, target: Target
    ) -> np.ndarray | None:
        if path := getattr(self.row, column):
            with self.noting(column):
                pixels, warnings = read_annotation(Path(path), target, label, setting, turned)
                self.warnings += [f"The {column} {warning}" for warning in warnings]
                return pixels
        return None

    def landmarks(self, radiograph: Radiograph, spacing: tuple[float, float] | None) -> np.ndarray | None:
        if path := self.row.landmarks:
            with self.noting("landmarks"):
                landmarks, warnings = read_landmarks(Path(path), radiograph, spacing)
                self.warnings += [f"The landmarks {warning}" for warning in warnings]
                if self.row.anterior not in (None, side := anterior_side(landmarks)):
                    raise InputError(
                        f"{path}: they have the belly on the {side}, but the sheet's anterior is "
                        f"{self.row.anterior!r}. Correct one of them."
                    )
                return landmarks
        return None
