"""The parts of a DICOM image that its header declares to show no patient."""

import struct

import numpy as np
from pydicom import Dataset

from aortaknn.io.polygons import fill_ellipse, fill_rings
from aortaknn.io.tags import numbers, values


def exposed(dataset: Dataset, stored: np.ndarray) -> np.ndarray:
    """False on padding, and behind the collimator or shutter that the header describes."""
    shape = stored.shape[:2]
    valid = np.ones(shape, dtype=bool)
    limits = [*values(dataset, "PixelPaddingValue"), *values(dataset, "PixelPaddingRangeLimit")]
    limits = [limit for limit in limits if isinstance(limit, int | bytes)]
    if limits and stored.ndim == 2:
        limits = [_as_stored(limit, dataset) for limit in limits]
        valid &= (stored < min(limits)) | (stored > max(limits))
    for device in ("Collimator", "Shutter"):
        for outline in values(dataset, f"{device}Shape"):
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
    """None if it is incomplete. DICOM counts (row, column) from 1."""
    if outline == "RECTANGULAR":
        edges = ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
        found = [int(value) for edge in edges for value in numbers(dataset, f"{device}{edge}Edge")]
        if len(found) == 4:
            left, right, top, bottom = (max(edge, 0) for edge in found)
            opening = np.zeros(shape, dtype=bool)
            opening[max(top - 1, 0) : bottom, max(left - 1, 0) : right] = True
            return opening
    if outline == "CIRCULAR":
        centre, radius = (numbers(dataset, f"{part}OfCircular{device}") for part in ("Center", "Radius"))
        if len(centre) == 2 and radius and radius[0] > 0:
            return fill_ellipse((centre[1] - 0.5, centre[0] - 0.5), (radius[0], radius[0]), shape)
    if outline == "POLYGONAL":
        corners = numbers(dataset, f"VerticesOfThePolygonal{device}")
        if len(corners) >= 6 and len(corners) % 2 == 0:
            return fill_rings([np.array(corners, dtype=float).reshape(-1, 2)[:, ::-1] - 0.5], shape)
    return None
