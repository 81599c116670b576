"""Probability maps and masks on disk."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, replacing
from aortaknn.io.guards import reading

_MM_IN_CM = 10
_PREDICTED = "Source", "aortaknn prediction"  # a PNG's text chunk


def write_map(path: StrPath, array: np.ndarray, spacing_mm: tuple[float, float] | None = None) -> None:
    """A deflated float32 TIFF, which ImageJ, QuPath, 3D Slicer and `read_radiograph` open.

    `spacing_mm`, as (row, column), becomes its resolution.
    """
    scale: dict[str, Any] = {}
    if spacing_mm is not None:
        scale = {
            "resolution": [_MM_IN_CM / size for size in spacing_mm[::-1]],
            "resolutionunit": "CENTIMETER",
        }
    with replacing(path) as scratch:
        tifffile.imwrite(
            scratch,
            np.asarray(array, dtype=np.float32),
            photometric="minisblack",
            compression="zlib",
            metadata=None,
            software="aortaknn",
            maxworkers=1,
            **scale,
        )


def read_map(path: Path, shape: tuple[int, ...], image: str) -> np.ndarray:
    with reading(path):
        if (probability := tifffile.imread(path)).shape != shape:
            raise InputError(f"this map is not of the size of {image}. Is that another film?")
    return probability


def write_mask(path: StrPath, calcium: np.ndarray) -> None:
    """An 8-bit PNG of 0 and 255, marked as a mask that began as our own prediction."""
    from PIL import Image, PngImagePlugin

    mark = PngImagePlugin.PngInfo()
    mark.add_text(*_PREDICTED)
    with replacing(path) as scratch:
        picture = Image.fromarray(calcium.astype(np.uint8) * 255)
        picture.save(scratch, format="PNG", compress_level=2, pnginfo=mark)


def began_as_prediction(path: StrPath) -> bool:
    """Whether `write_mask` wrote this annotation. Accuracy measured against it is not independent."""
    from PIL import Image

    try:
        with Image.open(path, formats=["PNG"]) as picture:
            return picture.info.get(_PREDICTED[0]) == _PREDICTED[1]
    except (OSError, Image.DecompressionBombError):  # an annotation of another format
        return False
