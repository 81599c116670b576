"""A mask as a DICOM SEG that refers to its source image. It needs highdicom, the `seg` extra."""

import hashlib
from contextlib import suppress
from pathlib import Path

import highdicom
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from aortaknn import __version__
from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, replacing
from aortaknn.io.dicom import header_of
from aortaknn.io.guards import reading
from aortaknn.io.header import read_header
from aortaknn.io.tags import text
from aortaknn.io.world import UNSTATED_MM
from aortaknn.io.writing_nrrd import SEGMENT

_PRODUCT = "aortaknn"
_SERIES_NUMBER = 900  # after the films
_REFERENCES = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
_IDENTIFIERS = (  # a SEG must have these, if only empty
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_OPTIONAL = (
    *("SpecificCharacterSet", "IssuerOfPatientID", "StudyDescription", "PatientOrientation"),
    *("PatientIdentityRemoved", "DeidentificationMethod", "DeidentificationMethodCodeSequence"),
    "LongitudinalTemporalInformationModified",
)
_ABNORMAL = Code("49755003", "SCT", "Morphologically Abnormal Structure")
_CALCIFICATION = Code("237897009", "SCT", "Vascular Calcification")
_LEARNT = Code("123110", "DCM", "Artificial Intelligence")


def write_dicom_seg(path: StrPath, calcium: np.ndarray, image: Path, model: str) -> None:
    """`model` is the model's digest. The same image, mask and model give the same bytes."""
    with reading(image):
        source = header_of(image)
        if lacking := [tag for tag in _REFERENCES if not text(source, tag)]:
            raise InputError(f"it has no {lacking[0]}, by which a SEG refers to it.")
        segmentation = _segmentation(source, calcium, model)
        _add_place(segmentation, source)
    with replacing(path) as scratch:
        segmentation.save_as(scratch)


def _segmentation(source: Dataset, calcium: np.ndarray, model: str) -> Dataset:
    content = hashlib.sha256(np.packbits(calcium).tobytes()).hexdigest()

    def new_uid(purpose: str) -> str:
        return uid.generate_uid(entropy_srcs=[source.SOPInstanceUID, content, model, __version__, purpose])

    algorithm = highdicom.AlgorithmIdentificationSequence(_PRODUCT, _LEARNT, f"{__version__} {model}")
    segmentation = highdicom.seg.Segmentation(
        source_images=[_stand_in(source)],
        pixel_array=calcium[None],
        # ITK's reader leaves noise in the pixels of a last, incomplete byte. Then each pixel gets a byte.
        segmentation_type="FRACTIONAL" if calcium.size % 8 else "BINARY",
        fractional_type="OCCUPANCY",
        segment_descriptions=[
            highdicom.seg.SegmentDescription(1, SEGMENT, _ABNORMAL, _CALCIFICATION, "AUTOMATIC", algorithm)
        ],
        series_instance_uid=new_uid("series"),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=new_uid("instance"),
        instance_number=1,
        manufacturer=_PRODUCT,
        manufacturer_model_name=_PRODUCT,
        software_versions=__version__,
        device_serial_number=model,
        content_label="CALCIUM",
        series_description="Aortic calcium (research use only)",
        omit_empty_frames=False,
    )
    # As they are: highdicom would refuse a malformed date or sex, and an archive matches by them.
    for tag in (*_IDENTIFIERS, *_OPTIONAL):
        if text(source, tag):
            segmentation.add(source[tag])
    for element in segmentation.iterall():
        if element.keyword == "DimensionOrganizationUID":
            element.value = new_uid("dimensions")
        elif element.keyword == "ReferencedSOPClassUID":
            element.value = source.SOPClassUID
    _remove_the_time(segmentation)
    return segmentation


def _stand_in(source: Dataset) -> Dataset:
    """Only what highdicom needs of the image, so that a gap or a fault elsewhere does not stop it."""
    image = Dataset()
    for tag in _IDENTIFIERS:
        setattr(image, tag, "")
    for tag in (*_REFERENCES, "Rows", "Columns"):
        setattr(image, tag, source[tag].value)
    image.SOPClassUID = uid.DigitalXRayImageStorageForPresentation  # of other classes, it asks more
    image.LossyImageCompression = "01" if text(source, "LossyImageCompression") == "01" else "00"
    return image


def _remove_the_time(segmentation: Dataset) -> None:
    """The content's date must be given, and is the study's."""
    for tag in ("InstanceCreationDate", "InstanceCreationTime", "ContributingEquipmentSequence"):
        with suppress(AttributeError):
            delattr(segmentation, tag)
    segmentation.ContentDate = segmentation.StudyDate or "19000101"
    segmentation.ContentTime = segmentation.StudyTime or "000000"


def _add_place(segmentation: Dataset, source: Dataset) -> None:
    """PS3.3 A.51.5: only in the image's frame of reference. Without one, a SEG lies on it pixel for pixel."""
    header, shared = read_header(source), segmentation.SharedFunctionalGroupsSequence[0]
    grid, written = header.grid, list(header.spacings.values())
    if not (text(source, "FrameOfReferenceUID") and header.states_position and grid.is_stated and written):
        return
    size = written[0] if grid.pixel_mm == UNSTATED_MM else grid.pixel_mm
    shared.PixelMeasuresSequence = highdicom.PixelMeasuresSequence(size, slice_thickness=1)
    shared.PlanePositionSequence = highdicom.PlanePositionSequence("PATIENT", grid.origin)
    cosines = [*grid.axes[0], *grid.axes[1]]
    shared.PlaneOrientationSequence = highdicom.PlaneOrientationSequence("PATIENT", cosines)
    segmentation.FrameOfReferenceUID = source.FrameOfReferenceUID
    segmentation.PositionReferenceIndicator = ""
