"""ImageJ's .roi files and RoiSet.zip. ImageJ counts from pixel corners, as `polygons` does."""

import re
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from aortaknn._base.errors import InputError
from aortaknn.io.annotations.labels import Annotation, Painter, Shape, Unreadable, outline
from aortaknn.io.belonging import Target
from aortaknn.io.guards import MAX_SHAPES, MAX_TEXT_BYTES, MAX_VERTICES, check_archive, check_limit
from aortaknn.io.polygons import ellipse, rectangle

_ALONG_CURVE = np.linspace(0, 1, 33)[1:, None]
# What tells one ROI of a set from the next: ImageJ's 0123-0456, roifile's UUID, or a user's count.
_SERIAL = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$|[-_ \d]+$")


def read(path: Path, target: Target) -> Annotation:
    check_limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes")
    roi = ImagejRoi.frombytes(path.read_bytes())
    return Annotation([Shape("", _painter(roi))])  # alone, its name distinguishes nothing


def read_set(path: Path, target: Target) -> Annotation:
    with ZipFile(path) as archive:
        check_archive(archive, MAX_TEXT_BYTES)
        names = [name for name in archive.namelist() if name.endswith(".roi") and "__MACOSX" not in name]
        if not names:
            raise InputError("this archive holds no ImageJ ROIs. Unpack it and name the annotation inside.")
        check_limit(len(names), MAX_SHAPES, "shapes")
        rois = {name: ImagejRoi.frombytes(archive.read(name)) for name in names}
    shapes = []
    for member, roi in rois.items():
        name = (roi.name or Path(member).stem)[:200]
        label = _SERIAL.sub("", name)
        shapes.append(Shape(label, _painter(roi), (name,) if label else ()))
    return Annotation(shapes)


def _painter(roi: ImagejRoi) -> Painter:
    check_limit(max(roi.n_coordinates, roi.shape_roi_size // 3), MAX_VERTICES, "vertices")
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE, ROI_SUBTYPE.ARROW):
        return Unreadable(roi.subtype.name.lower())
    if roi.multi_coordinates is not None:
        return outline(_rings(roi.multi_coordinates))
    # An ellipse or a rotated rectangle keeps its shape in the bytes that hold a rectangle's rounding.
    is_rounded = roi.roitype == ROI_TYPE.RECT and roi.rounded_rect_arc_size
    if is_rounded or roi.options & ROI_OPTIONS.SPLINE_FIT:
        return Unreadable("rounded rectangle" if is_rounded else "spline")
    if roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED):
        return outline([roi.coordinates()])
    if roi.subpixelrect:
        box = rectangle(roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd)
    else:
        box = rectangle(roi.left, roi.top, roi.right, roi.bottom)
    if roi.roitype == ROI_TYPE.RECT:
        return outline([box])
    if roi.roitype == ROI_TYPE.OVAL:
        return outline([ellipse(box.mean(axis=0), np.ptp(box, axis=0) / 2)])
    return Unreadable(str(roi.roitype.name).lower())


def _rings(path: np.ndarray) -> list[list[np.ndarray]]:
    """A composite is a Java path: move, line, quadratic, cubic or close, each followed by its points.

    roifile stops at the curves, which any composite made with an oval has.
    """
    rings: list[list[np.ndarray]] = []
    at = 0
    while at < len(path):
        step = int(path[at])
        stop = at + 1 + 2 * (1, 1, 2, 3, 0)[step]
        points, at = path[at + 1 : stop].reshape(-1, 2), stop
        if step == 0:
            rings.append([])
        if step in (2, 3):  # de Casteljau's construction
            curve = np.r_[rings[-1][-1:], points][:, None]
            while len(curve) > 1:
                curve = curve[:-1] + _ALONG_CURVE * np.diff(curve, axis=0)
            points = curve[0]
        rings[-1].extend(points)
        check_limit(len(rings[-1]), MAX_VERTICES, "vertices")
    return rings
