"""What a DICOM header says of an image: its size, place and side, and how it was acquired.

No message here quotes the header's text, which may identify a patient.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from aortaknn._base.digests import digest
from aortaknn._base.errors import InputError
from aortaknn.film.turning import belly_side, turns_to_upright
from aortaknn.io.acquisition import Acquisition, machine_of, read_acquisition
from aortaknn.io.guards import reading
from aortaknn.io.kinds import kind_of
from aortaknn.io.sheet import format_spacing
from aortaknn.io.tags import grouped, numbers, text, values
from aortaknn.io.world import UNSTATED_MM, Grid, Size, same_size

if TYPE_CHECKING:
    from pydicom import Dataset

_SPACING_TAGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
_MOST_MAGNIFIED = 2.0  # a lateral spine has 1.1 to 1.4
_MOST_OBLONG = 10  # times as high as wide, or the reverse
_DX_CLASSES = "1.2.840.10008.5.1.4.1.1.1.1"  # for presentation, and with .1 for processing
_LUNAR = re.compile(r"lunar|idxa|prodigy", re.IGNORECASE)
_DIRECTION = re.compile(r"(?!AP|PA)([APLRHF])[APLRHF]*")  # further letters refine the first; AP is a view
# SOP classes. ITK takes the detector's pixel size for CR, DX, mammography, angiography and fluoroscopy.
_PROJECTIONS = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.(1(\.[123](\.1)?)?|12\.[12])")
SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"


@dataclass(frozen=True)
class Scale:
    size: Size
    source: str  # the tag that gave it
    plane: str | None = None  # "patient" or "detector", if the header says where the size holds
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Header:
    spacings: dict[str, Size]  # by tag, as they are written
    scale: Scale | None
    grid: Grid
    states_position: bool
    anterior: str | None
    turns: int  # the quarter turns clockwise that put the head at the top; 0 if it does not say
    study: str  # its UID, or nothing
    acquisition: Acquisition
    shape: tuple[int, int]  # (rows, columns)
    encoding: str  # the transfer syntax
    aspect: float  # a pixel's height over its width, if no `scale` gives both

    @property
    def examination(self) -> str | None:
        """Tells apart the films of discs that are mounted in turn, and so have the same paths."""
        return digest(self.study) if self.study else None

    @property
    def exposure(self) -> str | None:
        """The same for the raw and the processed copy of a film."""
        return digest([self.study, self.acquisition.event]) if self.acquisition.event else None

    @property
    def converted_mm(self) -> Size:
        """The pixel size that dcm2niix gives the image."""
        return self.spacings.get("PixelSpacing", UNSTATED_MM)


def read_header(dataset: "Dataset") -> Header:
    spacings = {}
    for tag in _SPACING_TAGS:
        sizes = numbers(dataset, tag)
        if len(sizes) in (1, 2) and min(sizes) > 0:  # zero means unknown
            spacings[tag] = sizes[0], sizes[-1]
    position = numbers(dataset, "ImagePositionPatient")
    return Header(
        spacings,
        scale := _scale(dataset, spacings),
        _grid(dataset, position, spacings),
        len(position) == 3,
        *_orientation(dataset),
        text(dataset, "StudyInstanceUID"),
        read_acquisition(dataset),
        (dataset.get("Rows") or 0, dataset.get("Columns") or 0),
        text(dataset.file_meta, "TransferSyntaxUID"),
        1.0 if scale else _aspect(dataset),
    )


def header_at(path: Path) -> Header | None:
    """Without decoding any pixel. None unless it is a DICOM file that can be read."""
    with suppress(InputError), reading(path):
        if kind_of(path) == "DICOM":
            from aortaknn.io.dicom import header_of

            return read_header(header_of(path))
    return None


def _orientation(dataset: "Dataset") -> tuple[str | None, int]:
    """The belly's side, and the turns. Laterals often say L\\F like a frontal view, which gives no side."""
    stated = [*values(dataset, "PatientOrientation"), "", ""][:2]  # where x leads, and where y does
    letters = [
        found[1] if (found := _DIRECTION.fullmatch(str(one).strip().upper())) else "" for one in stated
    ]
    to_feet, to_belly = (
        [(letter == toward) - (letter == away) for letter in letters] for toward, away in ("FH", "AP")
    )
    turns = turns_to_upright(to_feet)
    return belly_side(to_belly, turns) if to_belly[turns % 2] else None, turns


def _scale(dataset: "Dataset", spacings: dict[str, Size]) -> Scale | None:
    """Millimetres in the patient, where the header allows."""
    stated, imager, scanned = map(spacings.get, _SPACING_TAGS)
    detector, factor = imager or scanned, _magnification(dataset)
    calibrated = text(dataset, "PixelSpacingCalibrationType") in ("GEOMETRY", "FIDUCIAL")
    if stated and (calibrated or (detector and not same_size(stated, detector))):
        return Scale(stated, "PixelSpacing", "patient")
    if detector:
        tag = "ImagerPixelSpacing" if imager else "NominalScannedPixelSpacing"
        if factor:
            return Scale((detector[0] / factor, detector[1] / factor), f"{tag}/magnification", "patient")
        return Scale(stated or detector, "PixelSpacing" if stated else tag, "detector")
    if stated and factor:
        unsettled = (
            f"gives a magnification of {factor:.3g}, but not whether its PixelSpacing allows for that. It "
            f"was taken as it is; if it is the detector's, give {stated[0] / factor:.4g} as spacing_mm."
        )
        return Scale(stated, "PixelSpacing", warnings=(unsettled,))
    return Scale(stated, "PixelSpacing") if stated else _lunar_scale(dataset)


def _magnification(dataset: "Dataset") -> float | None:
    """The factor, or the two distances whose ratio it is defined to be. A factor of 1 is only a default.

    In DX, the nearer distance is to the table and not to the spine (PS3.3 C.8.11.5), so it gives none.
    """
    is_dx = text(dataset, "Modality") == "DX" or text(dataset, "SOPClassUID").startswith(_DX_CLASSES)
    factors = numbers(dataset, "EstimatedRadiographicMagnificationFactor")
    far, near = (numbers(dataset, f"DistanceSourceTo{end}") for end in ("Detector", "Patient"))
    if not (factors or is_dx) and far and near and near[0] > 0:
        factors = [far[0] / near[0]]
    return factors[0] if factors and 1 < factors[0] <= _MOST_MAGNIFIED else None


def _aspect(dataset: "Dataset") -> float:
    """PS3.3 C.7.6.3.1.7: the vertical size comes first."""
    sides = numbers(dataset, "PixelAspectRatio")
    is_sound = len(sides) == 2 and 0 < max(sides) <= _MOST_OBLONG * min(sides)
    return sides[0] / sides[1] if is_sound else 1.0


def _lunar_scale(dataset: "Dataset") -> Scale | None:
    """GE Lunar's DXA scanners write no pixel size, but the scan's width and height in millimetres."""
    area = numbers(dataset, "ExposedArea")
    if not (_LUNAR.search(machine_of(dataset)) and len(area) == 2 and min(area) > 0):
        return None
    size = area[1] / dataset.Rows, area[0] / dataset.Columns
    inferred = (
        f"states no pixel size, and {format_spacing(size)} mm was inferred from its ExposedArea, as GE Lunar "
        "scanners seem to use it. If you know better, give spacing_mm."
    )
    return Scale(size, "ExposedArea", "patient", (inferred,))


def _grid(dataset: "Dataset", position: list[float], spacings: dict[str, Size]) -> Grid:
    """As ITK reads it: one tag gives the pixel size for each class of image, and no other stands in."""
    sop_class, cosines = text(dataset, "SOPClassUID"), numbers(dataset, "ImageOrientationPatient")
    if _PROJECTIONS.fullmatch(sop_class):
        size = spacings.get("ImagerPixelSpacing")
    elif sop_class.startswith(f"{SECONDARY_CAPTURE}."):  # multi-frame: only functional groups count
        size = spacings.get("PixelSpacing") if grouped(dataset, "PixelSpacing") else None
        position = position if grouped(dataset, "ImagePositionPatient") else []
    else:
        size = spacings.get("PixelSpacing")
        if sop_class == SECONDARY_CAPTURE:
            size = size or spacings.get("NominalScannedPixelSpacing")
    turned = Grid.from_steps((0, 0, 0), [cosines[:3], cosines[3:]]) if len(cosines) == 6 else Grid()
    grid = turned.with_pixel(size or UNSTATED_MM)
    return replace(grid, origin=tuple(position)) if len(position) == 3 else grid
