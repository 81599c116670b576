"""Probability maps on disk."""

import numpy as np
import tifffile

from aortaknn.storage import StrPath, replacing


def write_map(path: StrPath, array: np.ndarray) -> None:
    """A deflated float32 TIFF, which ImageJ, QuPath, 3D Slicer and `read_radiograph` open."""
    with replacing(path) as scratch:
        tifffile.imwrite(
            scratch,
            np.asarray(array, dtype=np.float32),
            photometric="minisblack",
            compression="zlib",
            metadata=None,
            software="aortaknn",
            maxworkers=1,
        )
