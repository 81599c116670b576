"""NRRD label maps, and 3D Slicer's .seg.nrrd with its named, layered and cropped segments."""

import re
from pathlib import Path
from typing import Any

from aortaknn._base.errors import InputError
from aortaknn.io.annotations.images import from_slice
from aortaknn.io.annotations.labels import Annotation, Shape, patch
from aortaknn.io.belonging import Target
from aortaknn.io.guards import not_flat
from aortaknn.io.placing import Placing, by_origin, place
from aortaknn.io.volumes import read_nrrd
from aortaknn.io.world import Grid


def read(path: Path, target: Target) -> Annotation:
    layers, grid, header = read_nrrd(path)
    segments = [key.removesuffix("_Name") for key in header if re.fullmatch(r"Segment\d+_Name", key)]
    if not layers.any() and layers.shape[1:] == (1, 1):
        return Annotation([])  # how Slicer saves a segmentation with nothing painted
    if not segments:
        if len(layers) > 1:
            raise not_flat(f"{len(layers)} unnamed layers")
        return from_slice(layers[0], grid, target, "NRRD")
    placing = _placing(header, grid, layers.shape[1:], target)

    def shape(index: int, segment: str) -> Shape:
        # Before Slicer 4.11, each segment had a layer of its own and no value.
        layer = layers[int(header.get(f"{segment}_Layer", index if len(layers) > 1 else 0))]
        value = header.get(f"{segment}_LabelValue")
        paint = patch(
            lambda: placing.apply(layer != 0 if value is None else layer == int(value), target.shape)
        )
        return Shape(header[f"{segment}_Name"], paint, () if value is None else (value,))

    shapes = [shape(index, segment) for index, segment in enumerate(segments)]
    return Annotation(shapes, warnings=placing.warnings, in_doubt=placing.in_doubt)


def _placing(header: dict[str, Any], grid: Grid, shape: tuple[int, ...], target: Target) -> Placing:
    """Slicer may crop a segmentation to what was painted, and then notes where in its source it starts."""
    left, top, depth = map(int, header.get("Segmentation_ReferenceImageExtentOffset", "0 0 0").split())
    if depth:
        raise InputError(f"it was painted on slice {depth} of a volume, but one 2-D radiograph is expected.")
    source = _source_shape(header)
    if source and sorted(source) != sorted(target.shape):
        target.check_size(source[0], source[1])
    is_cropped = "Segmentation_ReferenceImageExtentOffset" in header and shape != (source or target.shape)
    # The origin comes first: a program that crops or flips the file later keeps the notes unchanged.
    if not is_cropped or by_origin(grid, shape, target):
        return place(grid, shape, target, "NRRD")
    source = source or target.shape
    source_grid = grid if grid.is_default else grid.starting_at(-left, -top)
    return place(source_grid, source, target, "NRRD").of_part((top, left), shape, source)


def _source_shape(header: dict[str, Any]) -> tuple[int, ...] | None:
    geometry = re.search(
        r"Reference image geometry\|([^|]+)", header.get("Segmentation_ConversionParameters", "")
    )
    if not geometry:
        return None
    # A 4 × 4 matrix, then the first and last index on each axis.
    extent = [int(float(number)) for number in geometry[1].split(";")[16:22]]
    return extent[3] - extent[2] + 1, extent[1] - extent[0] + 1
