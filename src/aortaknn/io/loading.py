"""A row of the sample sheet → a film."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from aortaknn.errors import InputError
from aortaknn.geometry import Film, SpineFrame, anterior_side
from aortaknn.io.annotations import Target, read_annotation
from aortaknn.io.borders import fill_padding, inside_borders
from aortaknn.io.landmarks import read_landmarks
from aortaknn.io.options import ReadOptions
from aortaknn.io.quality import looks_inverted, spacing_warnings
from aortaknn.io.radiograph import Radiograph, read_radiograph
from aortaknn.io.sheet import SheetRow

NO_SPACING = "has no pixel size. Give it in the sheet's spacing_mm column, or set scale_unit=px."

_DEFAULTS = ReadOptions()
_TOLERATED_LOSS = 0.01


def load_film(row: SheetRow, options: ReadOptions = _DEFAULTS) -> Film:
    """Read a row's files onto the image's own grid. An InputError has a line for each file at fault."""
    loader = _Loader(row, options)
    with loader.noting("image"):
        radiograph = read_radiograph(row.image, options.channel)
    loader.stop_on_problems()
    return loader.film(radiograph)


class _Loader:
    """Gathers one row's problems and warnings, so that one bad file does not hide the next."""

    def __init__(self, row: SheetRow, options: ReadOptions) -> None:
        self.row, self.options = row, options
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

    def film(self, radiograph: Radiograph) -> Film:
        row, options, pixels = self.row, self.options, radiograph.pixels
        spacing = row.spacing_mm or radiograph.spacing_mm
        if spacing is None and options.scale_unit == "mm":
            self.problem(f"image {row.image} {NO_SPACING}")
        source = "spacing_mm" if row.spacing_mm else str(radiograph.spacing_source)
        self.warnings += spacing_warnings(spacing, pixels.shape, source)
        landmarks = self.landmarks(radiograph, spacing)
        drawn = self.annotation("region", radiograph, options.region_label, "region_label")
        mask = self.annotation("mask", radiograph, options.calcium_label, "calcium_label")
        self.stop_on_problems()

        region = self.default_region(pixels, landmarks, spacing) if drawn is None else drawn
        if radiograph.valid is not None:
            region &= radiograph.valid
            pixels = fill_padding(pixels, radiograph.valid)
        if not region.any():
            origin = row.region or row.landmarks or row.image
            self.problem(f"the region from {origin} is empty, or lies wholly outside the exposed image.")
        self.stop_on_problems()

        if mask is not None:
            self.clip(mask, region)
        if spacing is not None and looks_inverted(pixels, spacing):
            self.warnings.append(
                f"The image {row.image} looks inverted: its bone seems dark. If so, save it with bone bright."
            )
        anterior = row.anterior or ("left" if landmarks is None else anterior_side(landmarks))
        return Film(row.id, pixels, spacing, region, mask, landmarks, anterior, tuple(self.warnings))

    def annotation(
        self, column: str, radiograph: Radiograph, label: str | None, setting: str
    ) -> np.ndarray | None:
        if path := getattr(self.row, column):
            target = Target(radiograph.pixels.shape, self.row.image, radiograph.sop_uid)
            with self.noting(column):
                pixels, warnings = read_annotation(Path(path), target, label, setting, radiograph.turned)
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

    def default_region(
        self, pixels: np.ndarray, landmarks: np.ndarray | None, spacing: tuple[float, float] | None
    ) -> np.ndarray:
        region = inside_borders(pixels)
        if landmarks is not None and spacing is not None:
            band = self.options.region_behind_mm, self.options.region_ahead_mm
            region &= SpineFrame(landmarks, spacing).region(pixels.shape, *band)
        elif landmarks is not None:
            self.warnings.append(
                "Landmarks cannot place a region without a pixel size, so the whole image is used. "
                "Give spacing_mm or a region."
            )
        return region

    def clip(self, mask: np.ndarray, region: np.ndarray) -> None:
        drawn = np.count_nonzero(mask)
        mask &= region
        kept = np.count_nonzero(mask)
        if drawn - kept > _TOLERATED_LOSS * drawn:
            self.warnings.append(
                f"{1 - kept / drawn:.0%} of the mask {self.row.mask} lies outside the region, and is ignored."
            )
        if kept > np.count_nonzero(region) / 2:
            self.warnings.append(f"The mask {self.row.mask} covers most of the region. Is it black on white?")
