"""Locating a film whose corners or pixel size may have to come from the image itself."""

from dataclasses import replace
from typing import NamedTuple

from aortaknn._base.errors import InputError
from aortaknn.detector.spine import Spine, find_spine
from aortaknn.detector.spine.layout import BODY_DEPTH_MM
from aortaknn.film import Film
from aortaknn.film.frame import body_depth_mm
from aortaknn.io import ReadOptions
from aortaknn.io.labelling import label
from aortaknn.io.locating import locate
from aortaknn.io.raw import NO_SPACING, RawFilm


class Located(NamedTuple):
    film: Film
    spine: Spine | None  # if its corners were found
    stated_side: str | None  # where the user, or else the header, said that the belly is


def located(raw: RawFilm, options: ReadOptions) -> Located:
    """As `load_film`, but if `raw.finds_landmarks`, what was not given comes from the vertebrae."""
    # Given corners outrank a header, and `read_row` has warned if they disagree.
    stated_side, spine = raw.stated_side if raw.landmarks is None else raw.row.anterior, None
    if raw.finds_landmarks and raw.landmarks is None:
        spine = find_spine(raw.radiograph, spacing_mm=raw.spacing_mm)
        raw = replace(raw, landmarks=spine.landmarks.round(2)) if spine else raw  # as they are written
    if raw.finds_landmarks and raw.spacing_mm is None and raw.landmarks is not None:
        # AAC-24 needs only proportions, so a usual depth of the vertebrae will do for a scale.
        shape = raw.radiograph.pixel_shape
        row, column = (
            float(f"{side * BODY_DEPTH_MM / body_depth_mm(raw.landmarks, shape):.4g}") for side in shape
        )
        raw = replace(raw, spacing_mm=(row, column), spacing_source="estimated")
    return Located(label(locate(raw, options, "found" if spine else "given"), raw), spine, stated_side)


def check_scale(film: Film, raw: RawFilm, options: ReadOptions) -> None:
    if film.spacing_mm is None and options.scale_unit == "mm":
        raise InputError(f"Row {film.id!r}: image {raw.row.image} {NO_SPACING}")
