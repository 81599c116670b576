"""A simulated film as the three files that a user would bring: DICOM, mask and landmarks."""

from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.uid import UID, SecondaryCaptureImageStorage

from aortaknn._base.runtime import generator, in_threads
from aortaknn._base.storage import StrPath, replacing, write_text
from aortaknn.film import CORNERS, VERTEBRAE, Film
from aortaknn.simulate.cohort import sheet_row
from aortaknn.simulate.radiograph import BITS, simulate_film

# DICOM requires these to be present, and allows them to be empty.
_UNKNOWN = (
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
)


def write_films(folder: StrPath, count: int, seed: int) -> None:
    """The cohort's first `count`, in one process: a film takes less time than the imports do."""
    in_threads(lambda number: write_film(folder, number, seed), range(1, count + 1))


def write_film(folder: StrPath, number: int, seed: int) -> None:
    """Write the files that row `number` of the cohort's sheet names, under `folder`."""
    film, row = simulate_film(number, seed).film, sheet_row(number)
    assert film.mask is not None and film.landmarks is not None
    with replacing(Path(folder, row["image"])) as scratch:
        _as_dicom(film, number, seed).save_as(scratch, enforce_file_format=True)
    with replacing(Path(folder, row["mask"])) as scratch:
        Image.fromarray(film.mask.astype(np.uint8) * 255).save(scratch, format="PNG")
    lines = [
        f"{vertebra},{corner},{x:.1f},{y:.1f}\n"
        for vertebra, corners in zip(VERTEBRAE, film.landmarks, strict=True)
        for corner, (x, y) in zip(CORNERS, corners, strict=True)
    ]
    write_text(Path(folder, row["landmarks"]), "vertebra,corner,x,y\n" + "".join(lines))


def _as_dicom(film: Film, number: int, seed: int) -> Dataset:
    def uid(purpose: str) -> UID:
        return UID(f"2.25.{int.from_bytes(generator(seed, 'simulate', number, purpose).bytes(16))}")

    assert film.spacing_mm is not None
    dataset = Dataset()
    for keyword in _UNKNOWN:
        setattr(dataset, keyword, "")
    dataset.SOPClassUID = SecondaryCaptureImageStorage
    dataset.SOPInstanceUID = uid("instance")
    dataset.SeriesInstanceUID = uid("series")
    dataset.StudyInstanceUID = uid("study")
    dataset.SeriesNumber = dataset.InstanceNumber = 1
    dataset.PatientID = film.id
    dataset.Modality = "OT"
    dataset.ConversionType = "SYN"  # synthetic image
    dataset.ImageType = ["DERIVED", "SECONDARY", "SIMULATED"]
    dataset.ImageComments = f"Simulated by aortaknn (seed {seed}, film {number}). Not a patient."
    dataset.BodyPartExamined = "LSPINE"
    dataset.PatientOrientation = ["A" if film.anterior == "right" else "P", "F"]
    dataset.PixelSpacing = [f"{size:g}" for size in film.spacing_mm]
    stored, photometric = film.pixels.astype(np.uint16), "MONOCHROME2"
    if number % 4 == 2:
        stored, photometric = 2**BITS - 1 - stored, "MONOCHROME1"
    dataset.set_pixel_data(stored, photometric, BITS, generate_instance_uid=False)
    return dataset
