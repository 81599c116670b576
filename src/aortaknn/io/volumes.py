"""NIfTI and NRRD files of one slice.

ITK-SNAP and 3D Slicer keep the radiograph's own grid, indexed (column, row, slice). Their orientation and
spacing fields are often defaults, so neither is used.
"""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn.errors import InputError
from aortaknn.io.guards import MAX_UNPACKED_BYTES, check_deflated, check_limit, check_pixels, not_flat


def read_slice(path: Path, kind: str) -> np.ndarray:
    """(rows, columns), or (rows, columns, channels) in colour."""
    if kind == "NIfTI":
        return _read_nifti(path)
    layers = read_nrrd(path)[0]
    if len(layers) not in (1, 3, 4):
        raise not_flat(f"{len(layers)} layers")
    return layers[0] if len(layers) == 1 else np.moveaxis(layers[:3], 0, -1)


def read_nrrd(path: Path) -> tuple[np.ndarray, dict[str, Any]]:
    """(layers, rows, columns), and the header. Layers are colours, or overlapping segments."""
    import nrrd

    with path.open("rb") as stream:
        # pynrrd drops what is not ASCII, and segments' names are UTF-8.
        header = nrrd.read_header(line.decode(errors="replace") for line in iter(stream.readline, b""))
        if {"data file", "datafile"} & header.keys() or header["encoding"] in ("bzip2", "bz2"):
            raise InputError("save the NRRD as one file, raw or with gzip.")
        sizes = [int(size) for size in header["sizes"]]
        layered = header.get("kinds", ["domain"])[0] not in ("domain", "space")
        columns, rows = _plane(sizes[layered:])
        check_limit(math.prod(sizes), MAX_UNPACKED_BYTES, "unpacked bytes")
        if header["encoding"] in ("gzip", "gz"):
            start = stream.tell()
            check_deflated(stream, zlib.MAX_WBITS | 16)
            stream.seek(start)
        voxels = nrrd.read_data(header, stream, str(path))
    return voxels.reshape(-1, columns, rows).transpose(0, 2, 1), header


def _read_nifti(path: Path) -> np.ndarray:
    import nibabel

    volume: Any = nibabel.load(path, mmap=False)
    columns, rows = _plane(volume.shape)
    check_limit(columns * rows * volume.get_data_dtype().itemsize, MAX_UNPACKED_BYTES, "unpacked bytes")
    plane = np.asarray(volume.dataobj).reshape(columns, rows).T
    return np.stack([plane[name] for name in "RGB"], axis=-1) if plane.dtype.names else plane


def _plane(sizes: Sequence[int]) -> tuple[int, int]:
    """(columns, rows)."""
    kept = sizes[:2] if math.prod(sizes[2:]) == 1 else [size for size in sizes if size != 1]
    if len(kept) != 2:
        raise not_flat(f"a volume of {' × '.join(map(str, sizes))} voxels")
    check_pixels(kept[1], kept[0])
    return kept[0], kept[1]
