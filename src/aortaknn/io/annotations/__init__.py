"""Masks and regions from any annotation tool. A format is one `read(path, target) -> Annotation`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.io.annotations.labels import choose
from aortaknn.io.belonging import Target
from aortaknn.io.guards import MAX_SHAPES, check_limit, reading
from aortaknn.io.kinds import PICTURES, kind_of
from aortaknn.io.placing import right_way_up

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
    """Read a mask or a region, from any annotation tool, onto the radiograph's grid.

    Parameters
    ----------
    path : Path
        The annotation. Its format is recognised by its content.
    target : Target
        The radiograph that it must fit. Nothing is resized.
    label : str, optional
        A name, a value, a colour such as "#ff0000", or a pattern such as "calc*". Case is ignored. It is
        needed if the file has several labels.
    setting : str
        The config key that `label` came from. With "calcium_label", what is drawn is taken to be bright.
    turned : bool
        Whether EXIF turned the radiograph.

    Returns
    -------
    pixels : (rows, columns) array of bool
    warnings : list of str

    Raises
    ------
    InputError
        Naming the file. Lines and points in the chosen label are refused, and other points are ignored.
        The limits are 1 million vertices in a shape, 20,000 shapes on an image, JSON or XML of 100 MB and
        5 million values, and an archive of 100 MB unpacked.

    Notes
    -----
    A mask image may be 0/1, 0/255, 1-bit, palette, colour on black, or paint on transparency. A JPEG mask is
    cut at half its range, with a warning.

    A file with other labels only counts as empty, with a warning unless it lists the wanted one. A plain
    0/255 mask is taken whatever `label` is.

    A pixel is inside an outline if its centre is, and coordinates count from the image's top left corner.

    In COCO and CVAT files the image is found by its file name, with any extension, or by the name that
    Roboflow or Label Studio gave its upload. The folders before the name, there and in labelme's imagePath,
    may differ from the image's own unless they lead to another film: they are numbered alike (P1 and P2), the
    file lists the image's own folder too, or a different file of that name lies there. Folders such as `png`
    or `images` are taken to hold copies. A DICOM SEG may be binary, fractional (cut at half) or a label map,
    and is matched by the referenced SOP Instance UID.

    A NIfTI or NRRD mask is placed by its origin and axes, so it may be flipped, transposed or cropped. If it
    has the image's size and one of the two files states no place, it is laid on the image whole. Wherever
    it could be flipped, it is laid the way in which it clearly fits the film, and is refused if none does. If
    the files state different places, it is refused.
    """
    with reading(path):
        kind = kind_of(path)
        if kind not in _READERS:
            raise InputError(
                "not an annotation. Give a mask image, NIfTI, NRRD, ImageJ ROIs, labelme, COCO, CVAT, "
                "GeoJSON or DICOM SEG."
            )
        module, function = _READERS[kind].split(".")
        annotation = getattr(import_module(f"{__name__}.{module}"), function)(
            path, replace(target, annotation=path)
        )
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
        canvas = right_way_up(canvas, annotation.in_doubt, target, is_calcium=setting == "calcium_label")

    if turned != annotation.turned:
        warnings.append(
            "only one of it and the image has an EXIF rotation; both were taken as a viewer shows them. "
            "See that they agree with `aortaknn check --draw`."
        )
    return canvas, [f"{path}: {warning}" for warning in (*annotation.warnings, *warnings)]
