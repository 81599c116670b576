"""One radiograph, from any format, with dense tissue bright."""

import os
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn._base.errors import InputError, unknown
from aortaknn.io.guards import check_pixels, decoding, not_flat, reading
from aortaknn.io.header import Header, read_header
from aortaknn.io.kinds import PICTURES, VOLUMES, kind_of
from aortaknn.io.pictures import read_picture
from aortaknn.io.views import is_part_disputed, other_than_lateral
from aortaknn.io.volumes import read_slice
from aortaknn.io.world import Grid

CHANNELS = ("luminance", "red", "green", "blue")
_LUMINANCE = (0.2125, 0.7154, 0.0721)  # as scikit-image's rgb2gray


@dataclass(frozen=True, eq=False)
class Radiograph:
    pixels: np.ndarray  # (rows, columns) float32 in the file's own units
    spacing_mm: tuple[float, float] | None = None  # (row, column)
    spacing_source: str | None = None  # the DICOM tag that gave it
    valid: np.ndarray | None = None  # False where the file declares padding or a collimator; None if nowhere
    sop_uid: str | None = field(default=None, repr=False)  # only to match a DICOM SEG: UIDs may embed dates
    turned: bool = False  # by its EXIF orientation
    path: str = ""
    grid: Grid = field(default_factory=Grid)  # where annotating programs lay it; not its true pixel size
    header: Header | None = None  # of a DICOM file
    other_view: str | None = None  # what the header says that it is, if not a lateral radiograph
    is_part_disputed: bool = False  # the header names both the lumbar spine and another part

    @property
    def pixel_shape(self) -> tuple[float, float]:
        """A pixel's (height, width) in any unit, for when its size is unknown."""
        return self.header.aspect if self.header else 1.0, 1.0

    @property
    def stated_turns(self) -> int:
        """The quarter turns clockwise that put its head at the top, if its header is right."""
        return self.header.turns if self.header else 0

    @cached_property
    def filled(self) -> np.ndarray:
        """Each pixel of padding has the nearest exposed one's value, so that filters see no edge there."""
        from scipy.ndimage import distance_transform_edt

        if self.valid is None:
            return self.pixels
        rows, columns = distance_transform_edt(~self.valid, return_distances=False, return_indices=True)
        return self.pixels[rows, columns]


def read_radiograph(path: str | os.PathLike[str], channel: str = "luminance") -> Radiograph:
    """Read one radiograph at its full depth, with dense tissue bright.

    Parameters
    ----------
    path : path
        DICOM, PNG, TIFF, JPEG, GIF, BMP, or one slice of NIfTI or NRRD. The format is recognised by the
        content, so a DICOM file needs no extension or preamble. The path may lead through zip archives, as
        `P1.zip/DICOM/IM1` does.
    channel : "luminance", "red", "green" or "blue"
        What is taken of a colour image.

    Returns
    -------
    Radiograph
        `pixels` is (rows, columns) float32, `spacing_mm` is (row, column) or None, and `valid` is False on
        padding, or None if there is none.

    Raises
    ------
    InputError
        Naming the file, if it is missing, damaged, a multi-frame file, stack or volume, or over 80 million
        pixels or 500 MB unpacked.

    Notes
    -----
    DICOM may be uncompressed, deflated, RLE, JPEG (8-bit, 12-bit or lossless), JPEG-LS or JPEG 2000. Rescale
    or the modality LUT is applied, then the first VOI table, and then MONOCHROME1 is inverted once. Windows
    and PresentationLUTShape are ignored. Pixels FOR PROCESSING go by PixelIntensityRelationship and its sign
    instead, and are logged if they are linear in the beam's intensity. A JPEG 2000 or JPEG-LS stream that is
    wider than BitsStored is believed. A tag that is absent is sought in the functional groups. No name, id or
    date from the header reaches a message, or any output but the DICOM SEG that `predict` writes on request.

    The pixel size is the first of PixelSpacing, ImagerPixelSpacing and NominalScannedPixelSpacing; zero means
    none, and a decimal comma is a point. The last two hold at the detector, and so does a PixelSpacing that
    equals them and names no calibration. Such a size is divided by EstimatedRadiographicMagnificationFactor,
    or else by the ratio of the source's distances to detector and patient, if that is over 1 and at most 2.
    The distances of a DX film are not used, since the nearer is to the table. A GE Lunar scan without these
    tags has its ExposedArea divided by its size. With no size at all, PixelAspectRatio gives the pixels'
    shape.

    Dots per inch, and the spacing in NIfTI and NRRD files, are not trusted. Those two formats are indexed
    (column, row), whatever their orientation fields say; the fields only place masks and points.

    TIFF WhiteIsZero is inverted. Images, like masks, are turned upright by their EXIF orientation, and maps
    are written upright.

    Padding is PixelPaddingValue, what DICOM collimators and shutters hide, transparency and NaN. A collimator
    that is incomplete, or that misses the image's centre and leaves less than a quarter of it, is not
    believed. `load_film` leaves padding out of every region, and fills it from the nearest pixel so that
    filters see no edge.
    """
    if channel not in CHANNELS:
        raise unknown("channel", channel, CHANNELS)
    path = Path(path)
    with reading(path):
        kind = kind_of(path)
        if kind == "DICOM":
            from aortaknn.io.dicom import open_dataset

            return _from_dicom(open_dataset(path), channel, str(path))
        if kind in PICTURES:
            return _from_picture(path, kind, channel)
        if kind in VOLUMES:
            samples, grid = read_slice(path, kind)
            pixels, valid = _finite(_grey(samples, channel), None)
            return Radiograph(pixels, valid=valid, path=str(path), grid=grid)
        found = "" if kind == "unknown" else f" but {kind}"
        raise InputError(f"not an image{found}. A radiograph is DICOM, PNG, TIFF, JPEG, NIfTI or NRRD.")


def as_radiograph(image: Any, channel: str) -> Radiograph:
    """From a path, an array or a pydicom Dataset, which are left as they are."""
    from pydicom import Dataset

    from aortaknn.io.dicom import checked

    if isinstance(image, Radiograph):
        return image
    if isinstance(image, str | os.PathLike):
        return read_radiograph(image, channel)
    with decoding("The image"):
        if isinstance(image, Dataset):
            return _from_dicom(checked(deepcopy(image)), channel)
        if (samples := np.array(image)).dtype.kind not in "iuf":
            raise InputError(
                "it holds no grey values. Give a path, an array of numbers or a pydicom Dataset."
            )
        if samples.ndim != 2 and samples.shape[2:] not in ((3,), (4,)):
            raise not_flat(f"an array of shape {samples.shape}")
        check_pixels(*samples.shape[:2])
        pixels, valid = _finite(_grey(samples, channel), None)
        return Radiograph(pixels, valid=valid)


def _from_dicom(dataset: Any, channel: str, path: str = "") -> Radiograph:
    from aortaknn.io import dicom, shutters
    from aortaknn.io.grey import brightness

    if dicom.is_segmentation(dataset):
        raise InputError("this is a DICOM segmentation, not a radiograph. It belongs in the mask column.")
    stored = dicom.only_frame(dataset)
    grey = _grey(brightness(dataset, stored), channel)
    pixels, valid = _finite(grey, shutters.exposed(dataset, stored))
    header = read_header(dataset)
    return Radiograph(
        pixels,
        header.scale.size if header.scale else None,
        header.scale.source if header.scale else None,
        valid=valid,
        sop_uid=dataset.get("SOPInstanceUID"),
        path=path,
        grid=header.grid,
        header=header,
        other_view=other_than_lateral(dataset),
        is_part_disputed=is_part_disputed(dataset),
    )


def _from_picture(path: Path, kind: str, channel: str) -> Radiograph:
    """Dots per inch describe a printer or a screen, so these formats give no pixel size."""
    picture = read_picture(path, kind)
    pixels = _grey(picture.samples if picture.palette is None else picture.palette[picture.samples], channel)
    if picture.white is not None:
        pixels = np.float32(picture.white) - pixels
    opaque = picture.alpha > 0 if picture.alpha is not None and picture.alpha.any() else None
    pixels, valid = _finite(pixels, opaque)
    return Radiograph(pixels, valid=valid, turned=picture.turned, path=str(path), grid=picture.grid)


def _grey(samples: np.ndarray, channel: str) -> np.ndarray:
    if samples.ndim == 2:
        return np.require(samples, np.float32, ["C", "W"])
    if channel != "luminance":
        return _grey(samples[..., CHANNELS.index(channel) - 1], channel)
    # Weighing the differences from green leaves a grey pixel exactly as it was.
    red, green, blue = (_grey(samples[..., plane], channel) for plane in range(3))
    return green + _LUMINANCE[0] * (red - green) + _LUMINANCE[2] * (blue - green)


def _finite(pixels: np.ndarray, valid: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """NaN and infinity count as padding."""
    finite = np.isfinite(pixels)
    valid = finite if valid is None else valid & finite
    if not valid.any():
        raise InputError("every pixel is padding or not a number.")
    if not finite.all():
        pixels[~finite] = pixels[valid].min()
    return pixels, None if valid.all() else valid
