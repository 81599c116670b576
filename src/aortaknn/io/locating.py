"""The second stage of loading a film: its corners, its side and its region, with their origins."""

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.film import Film, SpineFrame, anterior_side
from aortaknn.film.film import Origins
from aortaknn.film.turning import spine_turns
from aortaknn.io.borders import band_inside_borders, inside_borders, painted_boxes
from aortaknn.io.options import ReadOptions
from aortaknn.io.quality import looks_inverted
from aortaknn.io.raw import RawFilm


def locate(
    raw: RawFilm, options: ReadOptions, landmarks_source: str = "given", *, is_positive: bool = False
) -> Film:
    """The film without its truth. Corners from elsewhere go in `raw.landmarks`, with their source named.

    Unless it `is_positive` for sure, it is searched for signs of a negative.
    """
    row, pixels, valid = raw.row, raw.radiograph.filled, raw.radiograph.valid
    region, region_source, hidden = _region(raw, options)
    if valid is not None:
        region = region & valid
    if not region.any():
        raise InputError(
            f"Row {row.id!r}: the region from {row.region or row.landmarks or row.image} is empty, "
            "or lies wholly outside the exposed image."
        )

    warnings = list(raw.warnings)
    if raw.landmarks is not None and region_source == "image":
        warnings.append(
            "Landmarks cannot place a region without a pixel size, so the whole image is used. "
            "Give spacing_mm or a region."
        )
    if inverted := not is_positive and raw.spacing_mm is not None and looks_inverted(pixels, raw.spacing_mm):
        warnings.append(
            f"The image {row.image} looks inverted: its bone seems dark. If so, save it with bone bright."
        )
    anterior = (raw.stated_side or "left") if raw.landmarks is None else anterior_side(raw.landmarks)
    origins = Origins(raw.spacing_source, None if raw.landmarks is None else landmarks_source, region_source)
    return Film(
        row.id,
        pixels,
        raw.spacing_mm,
        region,
        None,
        raw.landmarks,
        anterior,
        tuple(warnings),
        origins,
        inverted,
        hidden,
        raw.radiograph.stated_turns if raw.landmarks is None else spine_turns(raw.landmarks),
    )


def _region(raw: RawFilm, options: ReadOptions) -> tuple[np.ndarray, str, np.ndarray | None]:
    """The region, its source, and the part of the band that is hidden."""
    pixels, valid = raw.radiograph.pixels, raw.radiograph.valid
    if raw.landmarks is None or raw.spacing_mm is None:
        return (inside_borders(pixels), "image", None) if raw.region is None else (raw.region, "given", None)
    frame = SpineFrame(raw.landmarks, raw.spacing_mm)
    band = frame.region(pixels.shape, options.region_behind_mm, options.region_ahead_mm)
    shown = band_inside_borders(pixels, band, raw.spacing_mm) & ~painted_boxes(pixels, band, raw.spacing_mm)
    hidden = band & ~(shown if valid is None else shown & valid)
    if raw.region is not None:
        return raw.region, "given", hidden
    return shown if shown.any() else band, "landmarks", hidden  # a blank film is flagged, and not refused
