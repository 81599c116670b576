"""Masks and regions from any annotation tool. A format is one `read(path, target) -> Annotation`."""

from importlib import import_module
from pathlib import Path

import numpy as np

from aortaknn.errors import InputError
from aortaknn.io.annotations.labels import Target, choose
from aortaknn.io.guards import MAX_SHAPES, check_limit, reading
from aortaknn.io.kinds import PICTURES, kind_of

__all__ = ["Target", "read_annotation"]

_READERS = {  # imported on first use
    **dict.fromkeys(PICTURES, "images.read"),
    "NIfTI": "images.read_nifti",
    "NRRD": "slicer.read",
    "DICOM": "dicom_seg.read",
    "ImageJ ROI": "imagej.read",
    "zip": "imagej.read_set",
    "JSON": "json_formats.read",
    "XML": "cvat.read",
}


def read_annotation(
    path: Path, target: Target, label: str | None = None, setting: str = "calcium_label", turned: bool = False
) -> tuple[np.ndarray, list[str]]:
    """The pixels with that label, and warnings. `turned` says that EXIF turned the radiograph."""
    with reading(path):
        kind = kind_of(path)
        if kind not in _READERS:
            raise InputError(
                "not an annotation. Give a mask image, NIfTI, NRRD, ImageJ ROIs, labelme, COCO, CVAT, "
                "GeoJSON or DICOM SEG."
            )
        module, function = _READERS[kind].split(".")
        annotation = getattr(import_module(f"{__name__}.{module}"), function)(path, target)
        check_limit(len(annotation.shapes), MAX_SHAPES, "shapes")
        shapes, warnings = choose(annotation, None if label is None else str(label), setting)
        canvas = np.zeros(target.shape, dtype=bool)
        for shape in shapes:
            if shape.erases:
                erased = np.zeros_like(canvas)
                shape.paint(erased)
                canvas[erased] = False
            else:
                shape.paint(canvas)

    if turned != annotation.turned:
        warnings.append(
            "only one of it and the image has an EXIF rotation; both were taken as a viewer shows them. "
            "See that they agree with `aortaknn check --draw`."
        )
    return canvas, [f"{path}: {warning}" for warning in (*annotation.warnings, *warnings)]
