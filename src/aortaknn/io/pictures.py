"""PNG, TIFF, JPEG, GIF and BMP, at their full depth and turned upright."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from aortaknn._base.archives import opened
from aortaknn._base.errors import InputError
from aortaknn.io.guards import MAX_PIXELS, MAX_UNPACKED_BYTES, check_limit, check_pixels, not_flat
from aortaknn.io.world import UNSTATED_MM, Grid, Size

_ORIENTATION_TAG = 274
_JPEG_COMPRESSIONS = (6, 7, 34892)
_INCH_MM, _CENTIMETRE_MM = 25.4, 10.0
_JFIF_UNITS, _TIFF_UNITS = {1: _INCH_MM, 2: _CENTIMETRE_MM}, {2: _INCH_MM, 3: _CENTIMETRE_MM}
_PNG_SCALE = re.compile(rb"(.{4})sCAL.", re.DOTALL)  # its length, its name and its unit


@dataclass(frozen=True, eq=False)
class Picture:
    samples: np.ndarray  # (rows, columns), or (rows, columns, 3) in colour
    alpha: np.ndarray | None = None
    palette: np.ndarray | None = None  # (entries, 3) of 0-255, which `samples` then indexes
    white: float | None = None  # the largest value, where the file says that zero is white
    lossy: bool = False
    turned: bool = False  # by its EXIF orientation
    grid: Grid = field(default_factory=Grid)


def read_picture(path: Path, kind: str) -> Picture:
    with opened(path) as stream:
        return _read_tiff(stream) if kind == "TIFF" else _read_with_pillow(stream, kind)


def _read_with_pillow(stream: IO[bytes], kind: str) -> Picture:
    from PIL import Image

    try:
        image = Image.open(stream, formats=[kind])
    except Image.DecompressionBombError:
        raise InputError(f"the image is over the limit of {MAX_PIXELS:,} pixels.") from None
    with image:
        check_pixels(image.height, image.width)
        if kind != "JPEG" and getattr(image, "is_animated", False):  # a camera's second frame is a preview
            raise not_flat("several frames")
        palette = alpha = None
        if kind == "PNG" and not image.mode.startswith("I") and ";16" in str(image.tile[0].args):
            from imagecodecs import png_decode  # Pillow would keep 8 of the 16 bits

            samples = png_decode(_from_start(stream))
        else:
            samples = np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)
        if image.mode == "P":
            palette = np.resize(np.array(image.getpalette() or [0], np.uint8), (256, 3))
        if "transparency" in image.info and not image.mode.startswith("I"):
            alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        orientation = image.getexif().get(_ORIENTATION_TAG, 1)
        pixel_mm = _png_scale(stream) if kind == "PNG" else _jfif_scale(image.info)
    picture = _picture(samples, orientation, alpha, palette, None, lossy=kind == "JPEG")
    return replace(picture, grid=_grid(samples.shape[:2], orientation, pixel_mm))


def _from_start(stream: IO[bytes], size: int = -1) -> bytes:
    stream.seek(0)
    return stream.read(size)


def _png_scale(stream: IO[bytes]) -> Size:
    """ITK reads the sCAL chunk, which Pillow skips, and ignores a PNG's dots per inch."""
    head = _from_start(stream, 1 << 12).partition(b"IDAT")[0]
    if not (found := _PNG_SCALE.search(head)):
        return UNSTATED_MM
    width, height = map(float, head[found.end() :][: int.from_bytes(found[1]) - 1].split(b"\0"))
    return (height, width) if min(height, width) > 0 else UNSTATED_MM


def _jfif_scale(info: dict[Any, Any]) -> Size:
    return _from_density(_JFIF_UNITS.get(info.get("jfif_unit", 0)), *info.get("jfif_density", (0, 0)))


def _from_density(unit_mm: float | None, across: float, down: float) -> Size:
    return (unit_mm / down, unit_mm / across) if unit_mm and across > 0 and down > 0 else UNSTATED_MM


def _grid(stored_shape: tuple[int, ...], orientation: int, pixel_mm: Size) -> Grid:
    """Of the upright image. ITK knows no EXIF, and lays the pixels out as they are stored."""
    stored = Grid(pixel_mm=pixel_mm)
    if min(stored_shape) < 2:
        return stored
    rows, columns = (
        _upright(np.broadcast_to(index, stored_shape), orientation)[[0, 0, 1], [0, 1, 0]]
        for index in np.indices(stored_shape, sparse=True)
    )
    first, *next_ones = stored.to_world(np.c_[columns, rows])
    return Grid.from_steps(first, next_ones - first)


def _read_tiff(stream: IO[bytes]) -> Picture:
    from tifffile import PHOTOMETRIC, TiffFile

    with TiffFile(stream) as tiff:
        page = tiff.pages.first
        check_pixels(page.imagelength, page.imagewidth)
        check_limit(max(page.nbytes, page.tilelength * page.tilewidth), MAX_UNPACKED_BYTES, "unpacked bytes")
        stacked = (tiff.imagej_metadata or {}).get("images", 1) > 1 or page.imagedepth > 1
        if stacked or page.samplesperpixel > 4 or any(not other.is_reduced for other in tiff.pages[1:8]):  # type: ignore[union-attr]
            raise not_flat("a stack of images")
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
            raise EOFError
        lossy = page.compression in _JPEG_COMPRESSIONS
        if page.photometric > PHOTOMETRIC.PALETTE and not (lossy and page.photometric == PHOTOMETRIC.YCBCR):
            raise InputError(f"its colours are {PHOTOMETRIC(page.photometric).name}. Save it as grey or RGB.")
        samples = page.asarray(maxworkers=1)
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        palette = white = None
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            white = 2.0**page.bitspersample - 1 if samples.dtype.kind in "ub" else 0.0
        orientation = int(page.tags.valueof(_ORIENTATION_TAG, 1))
        densities = [page.tags.valueof(f"{axis}Resolution", (0, 1)) for axis in "XY"]
        pixel_mm = _from_density(_TIFF_UNITS.get(page.resolutionunit), *(a / (b or 1) for a, b in densities))
    return replace(_picture(samples, orientation, None, palette, white, lossy), grid=Grid(pixel_mm=pixel_mm))


def _picture(
    samples: np.ndarray,
    orientation: int,
    alpha: np.ndarray | None,
    palette: np.ndarray | None,
    white: float | None,
    lossy: bool,
) -> Picture:
    if samples.dtype == bool:
        samples = samples.astype(np.uint8)
    if samples.ndim == 3 and samples.shape[2] in (2, 4):
        samples, alpha = samples[..., :-1], samples[..., -1]
    if samples.ndim == 3 and all(
        np.array_equal(samples[..., 0], plane) for plane in samples.transpose(2, 0, 1)
    ):
        samples = samples[..., 0]  # grey saved as colour
    alpha = None if alpha is None else _upright(alpha, orientation)
    return Picture(_upright(samples, orientation), alpha, palette, white, lossy, orientation in range(2, 9))


def _upright(array: np.ndarray, orientation: int) -> np.ndarray:
    """As a viewer shows it, for each of EXIF's eight orientations."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        array = array[::-1]
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    return array
