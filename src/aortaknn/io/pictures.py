"""PNG, TIFF, JPEG, GIF and BMP, at their full depth and turned upright."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aortaknn.errors import InputError
from aortaknn.io.guards import MAX_PIXELS, MAX_UNPACKED_BYTES, check_limit, check_pixels, not_flat

_ORIENTATION_TAG = 274
_JPEG_COMPRESSIONS = (6, 7, 34892)


@dataclass(frozen=True, eq=False)
class Picture:
    samples: np.ndarray  # (rows, columns), or (rows, columns, 3) in colour
    alpha: np.ndarray | None = None
    palette: np.ndarray | None = None  # (entries, 3) of 0-255, which `samples` then indexes
    white: float | None = None  # the largest value, where the file says that zero is white
    lossy: bool = False
    turned: bool = False  # by its EXIF orientation


def read_picture(path: Path, kind: str) -> Picture:
    return _read_tiff(path) if kind == "TIFF" else _read_with_pillow(path, kind)


def _read_with_pillow(path: Path, kind: str) -> Picture:
    from PIL import Image

    try:
        opened = Image.open(path, formats=[kind])
    except Image.DecompressionBombError:
        raise InputError(f"the image is over the limit of {MAX_PIXELS:,} pixels.") from None
    with opened as image:
        check_pixels(image.height, image.width)
        if kind != "JPEG" and getattr(image, "is_animated", False):  # a camera's second frame is a preview
            raise not_flat("several frames")
        palette = alpha = None
        if kind == "PNG" and not image.mode.startswith("I") and ";16" in str(image.tile[0].args):
            from imagecodecs import png_decode  # Pillow would keep 8 of the 16 bits

            samples = png_decode(path.read_bytes())
        else:
            samples = np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)
        if image.mode == "P":
            palette = np.resize(np.array(image.getpalette() or [0], np.uint8), (256, 3))
        if "transparency" in image.info and not image.mode.startswith("I"):
            alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        orientation = image.getexif().get(_ORIENTATION_TAG, 1)
    return _picture(samples, orientation, alpha, palette, None, lossy=kind == "JPEG")


def _read_tiff(path: Path) -> Picture:
    from tifffile import PHOTOMETRIC, TiffFile

    with TiffFile(path) as tiff:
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
    return _picture(samples, orientation, None, palette, white, lossy)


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
