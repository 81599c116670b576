"""Masks and regions from any annotation tool. A format is one `read(path, target) -> Annotation`.

3D Slicer
    Paint in the Segment Editor with the film as the source volume. Labels are the segments' names.
    Overlapping and cropped segments work, and oversampled ones do not. If you typed another pixel size into
    Slicer, give it as `spacing_mm` too, and look at `aortaknn check --draw`.
ITK-SNAP
    Labels are its numbers.
dcm2niix
    It stores the rows upward, and most radiographs have no header that shows the flip. A mask drawn on its
    NIfTI is laid the way up in which it clearly fits the corners, the region or the film's bright pixels.
    About one in five fits neither way clearly, and is refused. A NIfTI `image` is always read as stored.
ImageJ and Fiji
    Add polygon, freehand, wand, oval, ellipse or rectangle selections to the ROI Manager, and hold Alt to
    cut a hole. Labels are the names without trailing numbers, so `calcium-2` is `calcium`. For splines and
    rounded rectangles, use Edit > Selection > Create Mask.
labelme
    Draw polygons, rectangles, circles or masks. A later shape labelled `_background_` cuts a hole. With
    named points, one file can be the mask, the region and the landmarks.
CVAT
    Polygons, boxes, ellipses and brush masks are read, and points or skeletons give the landmarks. In XML, a
    `background` shape on a higher layer cuts a hole.
COCO
    Polygons, boxes and both kinds of run lengths are read, and keypoints give the landmarks. Labels are the
    categories' names or ids. Within one annotation, a polygon inside another is a hole.
QuPath
    The label is the class, or else the annotation's name.
DICOM SEG
    Labels are the segments' labels or numbers.

An annotation that names its image or states its size must agree with its row: `P1/IM0001.png` does not serve
`P2/IM0001.png`, but `png/12.png` serves `dicom/12.dcm`. A labelme file that names an image which is not there
is only warned of, since films get renamed. Masks are clipped to the region.
"""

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
