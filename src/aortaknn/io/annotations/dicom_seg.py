"""DICOM SEG. Radiographs have no place in space, so frames are matched by the image that they refer to."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydicom import Dataset

from aortaknn._base.errors import InputError
from aortaknn.io import dicom
from aortaknn.io.annotations.images import from_picture
from aortaknn.io.annotations.labels import Annotation, Shape
from aortaknn.io.belonging import Target
from aortaknn.io.pictures import Picture


def read(path: Path, target: Target) -> Annotation:
    dataset = dicom.open_dataset(path)
    if not dicom.is_segmentation(dataset):
        return from_picture(Picture(dicom.only_frame(dataset)), target)
    frames = list(dataset.PerFrameFunctionalGroupsSequence)
    shared = dataset.get("SharedFunctionalGroupsSequence") or [Dataset()]
    everything = set(_references(dataset))
    if target.sop_uid is None:
        raise InputError("a DICOM SEG is matched by SOP Instance UID, so the image must be its source DICOM.")
    if target.sop_uid not in everything:
        raise InputError("this DICOM SEG refers to another image (the SOP Instance UIDs differ).")
    target.check_size(dataset.Rows, dataset.Columns)
    sources = [set(_references(frame)) or set(_references(shared[0])) or everything for frame in frames]
    if any(len(uids) > 1 for uids in sources):
        raise InputError("this DICOM SEG does not say which image each of its frames belongs to.")
    own = [index for index, uids in enumerate(sources) if target.sop_uid in uids]

    def number_of(index: int) -> int:
        found = frames[index].get("SegmentIdentificationSequence") or shared[0].SegmentIdentificationSequence
        return found[0].ReferencedSegmentNumber

    def shape(segment: Dataset) -> Shape:
        def paint(canvas: np.ndarray) -> None:
            for index in own:
                if dataset.SegmentationType == "LABELMAP":
                    canvas |= dicom.stored_frame(dataset, index) == segment.SegmentNumber
                elif number_of(index) == segment.SegmentNumber:
                    canvas |= (
                        dicom.stored_frame(dataset, index) > dataset.get("MaximumFractionalValue", 1) / 2
                    )

        return Shape(str(segment.SegmentLabel), paint, (str(segment.SegmentNumber),))

    return Annotation([shape(segment) for segment in dataset.SegmentSequence if segment.SegmentNumber])


def _references(dataset: Dataset) -> Iterator[str]:
    """The UIDs of the source images, wherever in `dataset` they are listed."""
    for element in dataset.iterall():
        if element.keyword in ("SourceImageSequence", "ReferencedInstanceSequence"):
            yield from (item.ReferencedSOPInstanceUID for item in element.value)
