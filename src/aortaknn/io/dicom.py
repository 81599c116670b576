"""DICOM: stored values in any transfer syntax.

No message here quotes the header's text, which may identify a patient.
"""

import math
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import pydicom.pixels
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import get_j2k_parameters

from aortaknn._base.archives import opened, size_of
from aortaknn._base.errors import InputError
from aortaknn.io.guards import MAX_UNPACKED_BYTES, check_deflated, check_limit, check_pixels, not_flat

# pydicom's own permissively licensed plug-ins cannot read 12-bit JPEG; imagecodecs reads all of these.
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}
_META_START = 144  # the preamble, "DICM", and the element that gives the length of the file meta group


def open_dataset(path: Path) -> Dataset:
    return checked(_read(path, stop_before_pixels=False))


def checked(dataset: Dataset) -> Dataset:
    """The data set, held against the limits. No pixel is decoded yet."""
    dataset.ensure_file_meta()
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    if "Rows" in dataset:
        check_pixels(dataset.Rows, dataset.Columns)
    if not any(name in dataset for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise InputError("this DICOM file has no pixel data: it is truncated, or not an image.")
    return dataset


def header_of(path: Path) -> Dataset:
    return _read(path, stop_before_pixels=True)


def _read(path: Path, stop_before_pixels: bool) -> Dataset:
    check_limit(size := size_of(path), MAX_UNPACKED_BYTES, "bytes")
    with opened(path, streaming=stop_before_pixels) as file:
        stream: Any = file
        if (head := file.read(2048))[128:132] != b"DICM":
            stream = BytesIO(bytes(128) + b"DICM" + (head + file.read(size)).removeprefix(b"DICM"))
            head = stream.read(2048)
        if uid.DeflatedExplicitVRLittleEndian.encode() in head:
            stream.seek(_META_START + int.from_bytes(head[_META_START - 4 : _META_START], "little"))
            check_deflated(stream, -zlib.MAX_WBITS)
        stream.seek(0)
        return pydicom.dcmread(stream, stop_before_pixels=stop_before_pixels)


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def is_segmentation(dataset: Dataset) -> bool:
    return "SegmentSequence" in dataset


def only_frame(dataset: Dataset) -> np.ndarray:
    if frame_count(dataset) > 1:
        raise not_flat(f"{frame_count(dataset)} frames")
    return stored_frame(dataset, 0)


def stored_frame(dataset: Dataset, index: int) -> np.ndarray:
    """One frame's stored values; RGB if in colour."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in uid.UncompressedTransferSyntaxes and dataset.get("BitsAllocated") == 1:
        return _bit_plane(dataset, index)
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        return pydicom.pixels.pixel_array(dataset, index=index)
    if syntax not in _CODECS:
        name = syntax.name if syntax.is_valid else "(malformed)"
        raise InputError(f"the transfer syntax {name} cannot be decoded. Export it uncompressed.")
    frames = list(generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset)))
    try:
        stored = _decode(frames[index], _CODECS[syntax], dataset)
    except Exception:
        raise InputError(f"its pixels ({syntax.name}) are truncated or damaged. Export it again.") from None
    if stored.ndim == 3:
        return stored
    bits = _used_bits(dataset, stored, frames[index])
    dataset.BitsStored = max(bits, dataset.BitsStored)  # for `brightness`, which mirrors within that range
    # Codecs know nothing of unused high bits, and most nothing of signs.
    return (stored.astype(np.int32 if dataset.PixelRepresentation else np.uint32) << 32 - bits) >> 32 - bits


def _bit_plane(dataset: Dataset, index: int) -> np.ndarray:
    """Frames of single bits follow each other without padding, so one may start within a byte."""
    count = dataset.Rows * dataset.Columns
    byte, bit = divmod(index * count, 8)
    packed = np.frombuffer(dataset.PixelData, np.uint8)[byte : byte + count // 8 + 2]
    return np.unpackbits(packed, bitorder="little")[bit : bit + count].reshape(dataset.Rows, dataset.Columns)


def _used_bits(dataset: Dataset, stored: np.ndarray, frame: bytes) -> int:
    """JPEG 2000 and JPEG-LS hold nothing but the pixels, so they are believed if they exceed BitsStored."""
    bits, syntax = dataset.BitsStored, dataset.file_meta.TransferSyntaxUID
    if syntax in uid.JPEGTransferSyntaxes:
        return bits
    precision = int(get_j2k_parameters(frame).get("precision", 8 * stored.itemsize))
    magnitude = max(int(stored.max()), -1 - int(stored.min()))
    exceeds = magnitude.bit_length() + (stored.dtype.kind == "i") > bits
    return precision if exceeds else min(bits, precision)


def _decode(frame: bytes, codec: str, dataset: Dataset) -> np.ndarray:
    import imagecodecs
    from PIL import Image

    shape = dataset.Rows, dataset.Columns
    # A codestream states its own size, which must not get round the limit on the header's.
    if codec == "jpeg2k_decode":
        if Image.open(BytesIO(frame), formats=["JPEG2000"]).size != shape[::-1]:
            raise ValueError
        return imagecodecs.jpeg2k_decode(frame)
    if b"\xff\xd9" not in frame[-16:] and not frame.rstrip(b"\0").endswith(b"\xff\xd9"):
        raise EOFError  # libjpeg would paint the missing rows grey
    room = bytearray(math.prod(shape) * min(dataset.SamplesPerPixel, 3) * 2)
    stored = getattr(imagecodecs, codec)(frame, out=room)
    if stored.shape[:2] != shape:
        raise ValueError
    return stored
