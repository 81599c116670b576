"""DICOM: stored values in any transfer syntax, and what the header says that they mean.

No message here quotes the header's text, which may identify a patient.
"""

import math
import struct
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, apply_modality_lut

from aortaknn.errors import InputError
from aortaknn.io.guards import MAX_UNPACKED_BYTES, check_deflated, check_limit, check_pixels, not_flat
from aortaknn.io.polygons import fill_ellipse, fill_rings

# pydicom's own permissively licensed plug-ins cannot read 12-bit JPEG; imagecodecs reads all of these.
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}
_SPACING_TAGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
_META_START = 144  # the preamble, "DICM", and the element that gives the length of the file meta group


def open_dataset(path: Path) -> Dataset:
    """The data set, checked against the limits. No pixel is decoded yet."""
    check_limit(path.stat().st_size, MAX_UNPACKED_BYTES, "bytes")
    content = path.read_bytes()
    if content[128:132] != b"DICM":
        content = bytes(128) + b"DICM" + content.removeprefix(b"DICM")
    stream = BytesIO(content)
    if uid.DeflatedExplicitVRLittleEndian.encode() in content[:2048]:
        stream.seek(_META_START + int.from_bytes(content[_META_START - 4 : _META_START], "little"))
        check_deflated(stream, -zlib.MAX_WBITS)
        stream.seek(0)
    dataset = pydicom.dcmread(stream)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    if "Rows" in dataset:
        check_pixels(dataset.Rows, dataset.Columns)
    if not any(name in dataset for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise InputError("this DICOM file has no pixel data: it is truncated, or not an image.")
    return dataset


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
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        return pydicom.pixels.pixel_array(dataset, index=index)
    if syntax not in _CODECS:
        name = syntax.name if syntax.is_valid else "(malformed)"
        raise InputError(f"the transfer syntax {name} cannot be decoded. Export it uncompressed.")
    frames = list(generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset)))
    try:
        values = _decode(frames[index], _CODECS[syntax], dataset)
    except Exception:
        raise InputError(f"its pixels ({syntax.name}) are truncated or damaged. Export it again.") from None
    if values.ndim == 3:
        return values
    # Codecs know nothing of unused high bits, and most nothing of signs.
    spare = 32 - dataset.BitsStored
    return (values.astype(np.int32 if dataset.PixelRepresentation else np.uint32) << spare) >> spare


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
    values = getattr(imagecodecs, codec)(frame, out=room)
    if values.shape[:2] != shape:
        raise ValueError
    return values


def brightness(dataset: Dataset, stored: np.ndarray) -> np.ndarray:
    """The modality step, then one inversion for MONOCHROME1. Windows are only for screens."""
    photometric = str(dataset.get("PhotometricInterpretation", "")).strip().upper()
    if photometric == "PALETTE COLOR":
        return apply_color_lut(stored, dataset)[..., :3]
    if stored.ndim == 3:
        return stored
    if photometric not in ("MONOCHROME1", "MONOCHROME2"):
        raise InputError("PhotometricInterpretation does not say whether dense is bright. Export it again.")
    bits = dataset.get("BitsStored", 1)
    ends = np.array([0, 2**bits - 1]) - (2 ** (bits - 1) if dataset.get("PixelRepresentation") else 0)
    if dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored.astype(np.int32), dataset).astype(np.float32)
        both_ends = 2 ** dataset.ModalityLUTSequence[0].LUTDescriptor[2] - 1
    else:
        slope, intercept = (
            float(dataset.get("RescaleSlope") or 1),
            float(dataset.get("RescaleIntercept") or 0),
        )
        values = stored.astype(np.float32)
        values *= slope
        values += intercept
        both_ends = (ends * slope + intercept).sum()
    # Mirrored within the range of possible values, so that it equals the same film stored as MONOCHROME2.
    return np.subtract(np.float32(both_ends), values, out=values) if photometric == "MONOCHROME1" else values


def spacings(dataset: Dataset) -> dict[str, tuple[float, float]]:
    """(row, column) in mm by tag, the best first. Zero means unknown."""
    found = {}
    for tag in _SPACING_TAGS:
        with suppress(TypeError, ValueError):
            sizes = [float(size) for size in _values(dataset, tag)]
            if len(sizes) in (1, 2) and all(0 < size < math.inf for size in sizes):
                found[tag] = sizes[0], sizes[-1]
    return found


def exposed(dataset: Dataset, stored: np.ndarray) -> np.ndarray:
    """False on padding, and behind the collimator or shutter that the header describes."""
    shape = stored.shape[:2]
    valid = np.ones(shape, dtype=bool)
    limits = [*_values(dataset, "PixelPaddingValue"), *_values(dataset, "PixelPaddingRangeLimit")]
    if limits and stored.ndim == 2:
        limits = [_as_stored(limit, dataset) for limit in limits]
        valid &= (stored < min(limits)) | (stored > max(limits))
    for device in ("Collimator", "Shutter"):
        for outline in _values(dataset, f"{device}Shape"):
            opening = _opening(dataset, device, outline, shape)
            if opening is not None and _believable(opening):
                valid &= opening
    return valid


def _believable(opening: np.ndarray) -> bool:
    """Some devices write zeros here, or millimetres from the beam's axis, which would hide the patient."""
    return bool(opening[opening.shape[0] // 2, opening.shape[1] // 2] or opening.mean() > 0.25)


def _as_stored(limit: int | bytes, dataset: Dataset) -> int:
    """Writers disagree on whether a padding value is signed."""
    raw = limit if isinstance(limit, bytes) else struct.pack("<H", limit & 0xFFFF)
    return int.from_bytes(raw[:2], "little", signed=bool(dataset.get("PixelRepresentation")))


def _opening(dataset: Dataset, device: str, outline: str, shape: tuple[int, ...]) -> np.ndarray | None:
    """DICOM counts (row, column) from 1."""
    if outline == "RECTANGULAR":
        edges = ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
        found = [int(value) for edge in edges for value in _values(dataset, f"{device}{edge}Edge")]
        if len(found) == 4:
            left, right, top, bottom = (max(edge, 0) for edge in found)
            opening = np.zeros(shape, dtype=bool)
            opening[max(top - 1, 0) : bottom, max(left - 1, 0) : right] = True
            return opening
    if outline == "CIRCULAR":
        centre, radius = (_values(dataset, f"{part}OfCircular{device}") for part in ("Center", "Radius"))
        if len(centre) == 2 and radius:
            return fill_ellipse((centre[1] - 0.5, centre[0] - 0.5), (radius[0], radius[0]), shape)
    if outline == "POLYGONAL" and (corners := _values(dataset, f"VerticesOfThePolygonal{device}")):
        return fill_rings([np.array(corners, dtype=float).reshape(-1, 2)[:, ::-1] - 0.5], shape)
    return None


def _values(dataset: Dataset, tag: str) -> list[Any]:
    value = dataset.get(tag)
    if value is None or value == "":
        return []
    return [value] if isinstance(value, str | bytes | int | float) else list(value)
