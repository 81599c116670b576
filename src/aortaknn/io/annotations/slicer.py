"""NRRD label maps, and 3D Slicer's .seg.nrrd with its named, layered and cropped segments."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn.errors import InputError
from aortaknn.io.annotations.images import from_picture
from aortaknn.io.annotations.labels import Annotation, Shape, Target, patch
from aortaknn.io.guards import not_flat
from aortaknn.io.pictures import Picture
from aortaknn.io.volumes import read_nrrd


def read(path: Path, target: Target) -> Annotation:
    layers, header = read_nrrd(path)
    segments = [key.removesuffix("_Name") for key in header if re.fullmatch(r"Segment\d+_Name", key)]
    if not layers.any() and layers.shape[1:] == (1, 1):
        return Annotation([])  # how Slicer saves a segmentation with nothing painted
    if not segments:
        if len(layers) > 1:
            raise not_flat(f"{len(layers)} unnamed layers")
        return from_picture(Picture(layers[0]), target)
    top, left = _origin(header, layers, target)

    def shape(index: int, segment: str) -> Shape:
        # Before Slicer 4.11, each segment had a layer of its own and no value.
        layer = layers[int(header.get(f"{segment}_Layer", index if len(layers) > 1 else 0))]
        value = header.get(f"{segment}_LabelValue")
        paint = patch(lambda: layer != 0 if value is None else layer == int(value), top, left)
        return Shape(header[f"{segment}_Name"], paint, () if value is None else (value,))

    return Annotation([shape(index, segment) for index, segment in enumerate(segments)])


def _origin(header: dict[str, Any], layers: np.ndarray, target: Target) -> tuple[int, int]:
    """The (row, column) of the first voxel. Slicer may crop a segmentation to what was painted."""
    geometry = re.search(
        r"Reference image geometry\|([^|]+)", header.get("Segmentation_ConversionParameters", "")
    )
    if geometry:  # a 4 × 4 matrix, then the first and last index on each axis
        extent = [int(float(number)) for number in geometry[1].split(";")[16:22]]
        target.check_size(extent[3] - extent[2] + 1, extent[1] - extent[0] + 1)
    offset = header.get("Segmentation_ReferenceImageExtentOffset")
    if offset is None:
        target.check_size(*layers.shape[1:])
        return 0, 0
    left, top, depth = map(int, offset.split())
    if depth:
        raise InputError(f"it was painted on slice {depth} of a volume, but one 2-D radiograph is expected.")
    return top, left
