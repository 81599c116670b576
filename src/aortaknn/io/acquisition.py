"""What a DICOM header says of how, on what and from which exposure an image was made."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aortaknn.io.tags import items, text, values

if TYPE_CHECKING:
    from pydicom import Dataset

DXA = "DXA"

RADIOGRAPHY = ("CR", "DX", "DR", "RG", "RF", "XA", "OT")  # only a fixed word may reach a table
# Hologic has made other machines, and GE's Discovery is a radiography room.
_DENSITOMETER = re.compile(
    r"LUNAR|PRODIGY|\bDPX|\bQDR|HOLOGIC.*(HORIZON|DISCOVERY|DELPHI|EXPLORER|APEX)|NORLAND|MEDILINK|STRATOS"
    r"|OSTEOSYS|DE?XA"
)
_DENSITOMETRY = re.compile(r"(?<![A-Z])(DE?XA|BMD|[IL]VA|VFA)(?![A-Z])|DENSITOM")
_RAW_CLASS = "1.2.840.10008.5.1.4.1.1.1.1.1"  # Digital X-Ray Image Storage - For Processing


@dataclass(frozen=True, repr=False)
class Acquisition:
    """All but `modality` is the header's own text, which no message or table may quote. Unknown is empty."""

    modality: str | None  # "DXA", or a Modality such as "CR" or "DX"
    machine: str  # its maker and model
    patient: str  # the PatientID
    day: str  # the StudyDate
    time: str  # of the exposure, to the second
    event: str  # the IrradiationEventUID
    instance: str  # the image's own UID
    source: str  # the UID of the one image from which it was derived
    is_raw: bool  # FOR PROCESSING
    is_lossy: bool
    is_derived: bool


def read_acquisition(dataset: "Dataset") -> Acquisition:
    sources = [text(item, "ReferencedSOPInstanceUID") for item in items(dataset, "SourceImageSequence")]
    return Acquisition(
        modality=modality_of(dataset),
        machine=machine_of(dataset),
        patient=text(dataset, "PatientID"),
        day=text(dataset, "StudyDate"),
        time=(text(dataset, "AcquisitionTime") or text(dataset, "AcquisitionDateTime")[8:])[:6],
        event=text(dataset, "IrradiationEventUID"),
        instance=text(dataset, "SOPInstanceUID"),
        source=sources[0] if len(sources) == 1 else "",  # a stitched film has several, and is a copy of none
        is_raw=is_for_processing(dataset),
        is_lossy=text(dataset, "LossyImageCompression") == "01",
        is_derived=values(dataset, "ImageType")[:1] == ["DERIVED"],
    )


def machine_of(dataset: "Dataset") -> str:
    return f"{text(dataset, 'Manufacturer')} {text(dataset, 'ManufacturerModelName')}".strip()


def modality_of(dataset: "Dataset") -> str | None:
    """Few densitometers say BMD, as the standard has it. Most say CR, DX or OT."""
    stated, machine = text(dataset, "Modality"), machine_of(dataset)
    described = f"{text(dataset, 'SeriesDescription')} {text(dataset, 'ProtocolName')}"
    if stated not in ("CR", "DX"):  # an examination that is called so may include a radiograph
        described += f" {text(dataset, 'StudyDescription')}"
    is_densitometer = _DENSITOMETER.search(machine) or (stated == "OT" and "HOLOGIC" in machine)
    if is_dxa(stated) or is_densitometer or _DENSITOMETRY.search(described):
        return DXA
    return stated if stated in RADIOGRAPHY else None


def is_dxa(modality: str | None) -> bool:
    """As a header or a sheet spells it."""
    return (modality or "").strip().upper() in (DXA, "DEXA", "BMD", "VFA")


def is_for_processing(dataset: "Dataset") -> bool:
    intent = text(dataset, "PresentationIntentType")
    return intent == "FOR PROCESSING" or (not intent and text(dataset, "SOPClassUID") == _RAW_CLASS)
