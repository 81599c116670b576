"""Locating a film whose corners or pixel size may have to come from the image itself."""

from dataclasses import replace
from typing import NamedTuple

from aortaknn._base.errors import InputError
from aortaknn.detector.spine import CONFIDENT, Spine, find_spine
from aortaknn.detector.spine.layout import BODY_DEPTH_MM
from aortaknn.detector.spine.support import polarity
from aortaknn.film import Film
from aortaknn.film.frame import body_depth_mm
from aortaknn.film.turning import spine_turns
from aortaknn.io import ReadOptions
from aortaknn.io.labelling import label
from aortaknn.io.locating import locate
from aortaknn.io.raw import NO_SPACING, RawFilm


class Located(NamedTuple):
    film: Film
    spine: Spine | None  # if its corners were found
    stated_side: str | None  # where the user, or else the header, said that the belly is


def located(raw: RawFilm, options: ReadOptions) -> Located:
    """As `load_film`, but if `raw.finds_landmarks`, what was not given comes from the vertebrae.

    A film whose vertebrae show it to be a negative is inverted.
    """
    # Given corners outrank a header, and `read_row` has warned if they disagree.
    stated_side, spine = raw.stated_side if raw.landmarks is None else raw.row.anterior, None
    is_positive = is_negative = False
    if raw.landmarks is not None:
        seen = polarity(replace(raw.radiograph, spacing_mm=raw.spacing_mm), raw.landmarks)
        is_positive, is_negative = seen == "positive", seen == "negative"
    elif raw.finds_landmarks and (spine := find_spine(raw.radiograph, spacing_mm=raw.spacing_mm)):
        is_positive, is_negative = spine.confidence >= CONFIDENT and not spine.inverted, spine.inverted
        raw = replace(raw, landmarks=spine.landmarks.round(2))  # as they are written
        if spine_turns(spine.landmarks) != raw.radiograph.stated_turns:
            stated_side = raw.row.anterior  # a header that has the way up wrong knows no side
    if is_negative:
        pixels = raw.radiograph.pixels
        raw = replace(raw, radiograph=replace(raw.radiograph, pixels=pixels.max() - pixels + pixels.min()))
    if raw.finds_landmarks and raw.spacing_mm is None and raw.landmarks is not None:
        # AAC-24 needs only proportions, so a usual depth of the vertebrae will do for a scale.
        shape = raw.radiograph.pixel_shape
        row, column = (
            float(f"{side * BODY_DEPTH_MM / body_depth_mm(raw.landmarks, shape):.4g}") for side in shape
        )
        raw = replace(raw, spacing_mm=(row, column), spacing_source="estimated")
    film = locate(raw, options, "found" if spine else "given", is_positive=is_positive)
    return Located(label(replace(film, inverted=is_negative), raw), spine, stated_side)


def check_scale(film: Film, raw: RawFilm, options: ReadOptions) -> None:
    if film.spacing_mm is None and options.scale_unit == "mm":
        raise InputError(f"Row {film.id!r}: image {raw.row.image} {NO_SPACING}")
