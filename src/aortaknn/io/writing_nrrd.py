"""A mask as 3D Slicer's .seg.nrrd, which ITK-SNAP and SimpleITK read as a label map."""

import re
from io import BytesIO

import numpy as np

from aortaknn._base.storage import StrPath, replacing
from aortaknn.io.world import Grid

SEGMENT = "calcium"

_TIME_STAMP = re.compile(rb"^# on .*\n", re.MULTILINE)


def write_seg_nrrd(path: StrPath, calcium: np.ndarray, grid: Grid) -> None:
    """`grid` is the source image's. The same mask gives the same bytes."""
    import nrrd

    rows, columns = calcium.shape
    header = {
        "space": "left-posterior-superior",
        "space directions": np.vstack([grid.steps, grid.normal]) + 0.0,  # no negative zeros
        "space origin": np.array(grid.origin),
        "kinds": ["domain"] * 3,
        "encoding": "gzip",
        "Segment0_ID": SEGMENT,
        "Segment0_Name": SEGMENT,
        "Segment0_Color": "1 0.8 0.1",
        "Segment0_Layer": "0",
        "Segment0_LabelValue": "1",
        "Segment0_Extent": f"0 {columns - 1} 0 {rows - 1} 0 0",
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    content = BytesIO()
    nrrd.write(content, calcium.T[..., None].astype(np.uint8), header, compression_level=6)
    with replacing(path) as scratch:
        scratch.write_bytes(_TIME_STAMP.sub(b"", content.getvalue(), count=1))
