"""Masks that are themselves images. Each value or colour but the background's is a label."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.io.annotations.labels import Annotation, Shape, patch
from aortaknn.io.belonging import Target
from aortaknn.io.kinds import kind_of
from aortaknn.io.pictures import Picture, read_picture
from aortaknn.io.placing import place
from aortaknn.io.volumes import read_slice
from aortaknn.io.world import Grid

_MAX_LABELS = 64
_NEARLY_BLACK = 16
_JPEG_RINGING = 64  # of 255: a JPEG with nothing brighter holds no stroke


def read(path: Path, target: Target) -> Annotation:
    return from_picture(read_picture(path, kind_of(path)), target)


def read_nifti(path: Path, target: Target) -> Annotation:
    return from_slice(*read_slice(path, "NIfTI"), target, "NIfTI")


def from_slice(plane: np.ndarray, grid: Grid, target: Target, kind: str) -> Annotation:
    placing = place(grid, plane.shape[:2], target, kind)
    annotation = from_picture(Picture(placing.apply(np.nan_to_num(plane), target.shape)), target)
    return replace(annotation, warnings=placing.warnings, in_doubt=placing.in_doubt)


def from_picture(picture: Picture, target: Target) -> Annotation:
    target.check_size(*picture.samples.shape[:2])
    if picture.lossy:
        return _thresholded(picture)
    values = _one_number_a_pixel(picture.samples)
    painted = _painted(picture, values)
    used = np.unique(values[painted])
    if len(used) > _MAX_LABELS:
        raise InputError(
            f"it has {len(used)} different values, so it is a picture or has soft edges. "
            "Save a mask with one value for each label, without anti-aliasing."
        )

    def shape(value: np.generic) -> Shape:
        return Shape("", patch(lambda: painted & (values == value)), _names(picture, value.item(), used))

    return Annotation([shape(value) for value in used], turned=picture.turned)


def _thresholded(picture: Picture) -> Annotation:
    """Compression rings round each stroke, so `> 0` would grow a thin deposit by half."""
    level = picture.samples.max(axis=2) if picture.samples.ndim == 3 else picture.samples
    peak = int(level.max())
    if 0 < peak < _JPEG_RINGING:
        raise InputError(f"JPEG does not preserve labels as faint as {peak} of 255. Save the mask as PNG.")
    shapes = [Shape("", patch(lambda: level > peak / 2))] if peak else []
    warning = "it is a JPEG, which blurs edges, and was cut at half its range. Save masks as PNG."
    return Annotation(shapes, warnings=(warning,), turned=picture.turned)


def _one_number_a_pixel(samples: np.ndarray) -> np.ndarray:
    if samples.ndim == 2:
        return np.nan_to_num(samples) if samples.dtype.kind == "f" else samples
    if samples.max() > 255:
        samples = samples // 257
    red, green, blue = (samples[..., plane].astype(np.uint32) for plane in range(3))
    return red << 16 | green << 8 | blue


def _painted(picture: Picture, values: np.ndarray) -> np.ndarray:
    """Everything but the background."""
    alpha = picture.alpha
    if alpha is not None and alpha.min() < alpha.max():
        opaque = alpha > alpha.max() / 2
        # Opaque black beside other colours is a background too; alone, it is the paint.
        shown = values if picture.palette is None else picture.palette.max(axis=1)[values]
        coloured = opaque & (shown != 0)
        return coloured if coloured.any() else opaque
    if alpha is not None and not alpha.any() and values.min() == values.max():
        return np.zeros(values.shape, dtype=bool)
    black = 0
    if picture.palette is not None:
        used = np.unique(values)
        lightness = picture.palette[used].max(axis=1)
        black = used[lightness.argmin()] if lightness.min() < _NEARLY_BLACK else 0
    elif picture.white is not None:
        black = values.max()
    if black == 0:
        return values != 0
    # Zero is not shown black, and tools disagree on which of the two is background: take the image's rim.
    rim = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    return values != (black if (rim == black).sum() > (rim == 0).sum() else 0)


def _names(picture: Picture, value: float, used: np.ndarray) -> tuple[str, ...]:
    if picture.samples.ndim == 3:
        return (f"#{int(value):06x}",)
    if picture.palette is None:
        return (f"{value:.10g}",)
    colours, own = picture.palette[used], picture.palette[int(value)]
    # Writers of grey GIFs renumber the palette, so there the grey level is the label.
    grey = (colours == colours[:, :1]).all() and len(np.unique(colours[:, 0])) == len(used)
    return str(own[0] if grey and own[0] else value), "#{:02x}{:02x}{:02x}".format(*own)
