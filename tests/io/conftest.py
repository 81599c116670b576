import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset


@pytest.fixture
def pixels():
    """A square 12-bit film with no symmetry."""
    rows, columns = np.mgrid[:64, :64]
    return (300 + 20 * rows + 7 * columns + np.random.default_rng(0).integers(0, 600, (64, 64))).astype("u2")


@pytest.fixture
def png(tmp_path):
    def write(array, name="film.png", **options):
        (array if isinstance(array, Image.Image) else Image.fromarray(array)).save(tmp_path / name, **options)
        return str(tmp_path / name)

    return write


@pytest.fixture
def dicom(tmp_path):
    """Writes a DX file. `edit` may change the data set just before it is saved."""

    def write(array, name="film.dcm", photometric="MONOCHROME2", bits=12, edit=None, **tags):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.set_pixel_data(array, photometric, bits)
        dataset.SOPClassUID = uid.DigitalXRayImageStorageForPresentation
        for part in ("SOP", "Series", "Study"):
            setattr(dataset, f"{part}InstanceUID", uid.generate_uid(entropy_srcs=[part, name]))
        dataset.update({"PatientName": "SECRET^NAME", "PatientID": "SECRET-ID", "StudyDate": "19310203"})
        dataset.update(dict.fromkeys(["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"], ""))
        dataset.update({"StudyTime": "", "Modality": "DX", **tags})
        if edit:
            edit(dataset)
        dataset.save_as(tmp_path / name, enforce_file_format=True)
        return str(tmp_path / name)

    return write


@pytest.fixture
def corners():
    """A straight spine 140 pixels long whose belly is on the left: (vertebra, corner, (x, y))."""
    one = np.array([[60.5, 20], [60.5, 49], [95.25, 20], [95.25, 49]])
    return one + np.array([0, 37]) * np.arange(4)[:, None, None]


@pytest.fixture
def landmark_text():
    from aortaknn.film import CORNERS, VERTEBRAE

    def text(corners):
        names = [f"{vertebra},{corner}" for vertebra in VERTEBRAE for corner in CORNERS]
        points = zip(names, corners.reshape(-1, 2), strict=True)
        return "vertebra,corner,x,y\n" + "".join(f"{name},{x},{y}\n" for name, (x, y) in points)

    return text
