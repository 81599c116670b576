"""DICOM's stored values → brightness, with dense tissue bright."""

import math

import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut

from aortaknn._base.errors import InputError
from aortaknn.io.acquisition import is_for_processing
from aortaknn.io.tags import items, numbers, text, values

_WORD = 2**16


def brightness(dataset: Dataset, stored: np.ndarray) -> np.ndarray:
    """The modality step and the VOI table, then at most one inversion. Windows are only for screens."""
    photometric = text(dataset, "PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        return apply_color_lut(stored, dataset)[..., :3]
    if stored.ndim == 3:
        return stored
    if photometric not in ("MONOCHROME1", "MONOCHROME2"):
        raise InputError("PhotometricInterpretation does not say whether dense is bright. Export it again.")
    bits = dataset.get("BitsStored", 1)
    ends = np.array([0, 2**bits - 1]) - (2 ** (bits - 1) if dataset.get("PixelRepresentation") else 0)
    dense_is_dark = photometric == "MONOCHROME1"
    # Images for presentation state a relationship to the beam too, though they have been processed since.
    if is_for_processing(dataset):
        sign = [*numbers(dataset, "PixelIntensityRelationshipSign"), 0][0]
        dense_is_dark = sign > 0 if sign else dense_is_dark  # PS3.3 C.8.11.3.1.2: of the stored values
        relationship = text(dataset, "PixelIntensityRelationship")
        if relationship == "LIN" and "PixelData" in dataset:
            return _attenuation(stored if dense_is_dark else ends[1] - stored, ends[1])
        if relationship == "LOG" and sign:
            return _mirrored(stored.astype(np.float32), ends, dense_is_dark)
    if table := _table(dataset, "ModalityLUTSequence"):
        grey, ends = _looked_up(stored, ends, table, dataset)
    else:
        slope, intercept = _rescale(dataset, "RescaleSlope") or 1, _rescale(dataset, "RescaleIntercept")
        grey, ends = stored.astype(np.float32), ends * slope + intercept
        grey *= slope
        grey += intercept
    if table := _table(dataset, "VOILUTSequence"):
        grey, ends = _looked_up(grey, ends, table, dataset)
    return _mirrored(grey, ends, dense_is_dark)


def _mirrored(grey: np.ndarray, ends: np.ndarray, dense_is_dark: bool) -> np.ndarray:
    """Within the range of possible values, so that it equals the same film stored the other way round."""
    return np.subtract(np.float32(ends.sum()), grey, out=grey) if dense_is_dark else grey


def _table(dataset: Dataset, tag: str) -> Dataset | None:
    """The first is the one that a viewer shows. Some devices and anonymisers leave an empty item."""
    return next((item for item in items(dataset, tag) if values(item, "LUTData")), None)


def _looked_up(
    grey: np.ndarray, ends: np.ndarray, table: Dataset, dataset: Dataset
) -> tuple[np.ndarray, np.ndarray]:
    """PS3.3 C.11.2.1.1. `ends` are those of the possible values, before and after.

    pydicom's own functions misread long tables of 8 bits, and a first value under the wrong sign.
    """
    descriptor = [int(number) % _WORD for number in numbers(table, "LUTDescriptor")]
    if len(descriptor) != 3 or not 0 < descriptor[2] <= 16:
        raise InputError("its table of grey values has no valid LUTDescriptor. Export it again.")
    count, first, bits = descriptor[0] or _WORD, descriptor[1], descriptor[2]
    first -= _WORD * bool(ends.min() < 0 and first >= _WORD // 2)
    if isinstance(data := table.LUTData, bytes):
        order = ">" if dataset.file_meta.TransferSyntaxUID == uid.ExplicitVRBigEndian else "<"
        words = np.frombuffer(data, f"{order}u2", len(data) // 2)
    else:
        words = np.ravel(data)
    entries = words.astype("<u2").view("u1") if bits <= 8 and len(words) < count else words
    if len(entries) < count - 1:  # a count of 65,536 is sometimes met with one entry less
        raise InputError("its table of grey values is cut short. Export it again.")
    entries = entries[:count].astype(np.float32)
    index = np.rint(np.nan_to_num(grey)).astype(np.int32) - first
    return entries.take(index, mode="clip"), np.array([0, 2**bits - 1])


def _rescale(dataset: Dataset, tag: str) -> float:
    found = numbers(dataset, tag)
    if (text(dataset, tag) or dataset.get(tag)) and len(found) != 1:
        raise InputError(f"its {tag} is not a number. Export it again.")
    return found[0] if found else 0


def _attenuation(intensity: np.ndarray, most: int) -> np.ndarray:
    """From 0 to `most`. Only in the logarithm does a deposit add the same, whatever lies in front of it."""
    grey = np.log(np.maximum(intensity, 1), dtype=np.float32)
    grey *= -most / math.log(max(most, 2))
    grey += most
    return grey
