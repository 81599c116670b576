"""The calcium that was called, in the files that viewers lay on the source image."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.io import SheetRow, file_token, read_radiograph
from aortaknn.io.header import header_at
from aortaknn.io.writing_nrrd import write_seg_nrrd
from aortaknn.results.outputs import Outputs


def check_writable(rows: Iterable[SheetRow]) -> None:
    if find_spec("highdicom") is None and any(header_at(Path(row.image)) for row in rows):
        raise InputError(
            "Writing a DICOM SEG needs highdicom, which is the extra `seg`: pip install highdicom. "
            "Nothing was written."
        )


def write_segmentations(outputs: Outputs, row: SheetRow, calcium: np.ndarray, model: str) -> list[str]:
    """Returns warnings. `model` is the digest of the model that called the calcium."""
    token, radiograph = file_token(row.id), read_radiograph(row.image)
    write_seg_nrrd(outputs.seg_nrrd(token), calcium, radiograph.grid)
    if radiograph.header is None:
        return []
    from aortaknn.io.writing_dicom import write_dicom_seg

    try:
        write_dicom_seg(outputs.dicom_seg(token), calcium, Path(row.image), model)
    except InputError as error:
        return [f"No DICOM SEG was written for {error}"]
    return []
