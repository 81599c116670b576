"""NIfTI and NRRD files of one slice, indexed (column, row, slice), and where they lie in the world."""

import gzip
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn._base.archives import opened
from aortaknn._base.errors import InputError
from aortaknn.io.guards import MAX_UNPACKED_BYTES, check_deflated, check_limit, check_pixels, not_flat
from aortaknn.io.kinds import GZIP, NIFTI_MAGIC
from aortaknn.io.world import RAS_TO_LPS, Grid

_SCANNER = 1  # the one code under which ITK prefers a NIfTI file's sform to its qform
_NRRD_SPACES = {
    **dict.fromkeys(("right-anterior-superior", "ras"), RAS_TO_LPS),
    **dict.fromkeys(("left-anterior-superior", "las"), np.array([1.0, -1.0, 1.0])),
}


def read_slice(path: Path, kind: str) -> tuple[np.ndarray, Grid]:
    """(rows, columns), or (rows, columns, channels) in colour; and its grid."""
    if kind == "NIfTI":
        return _read_nifti(path)
    layers, grid, _ = read_nrrd(path)
    if len(layers) not in (1, 3, 4):
        raise not_flat(f"{len(layers)} layers")
    return layers[0] if len(layers) == 1 else np.moveaxis(layers[:3], 0, -1), grid


def read_nrrd(path: Path) -> tuple[np.ndarray, Grid, dict[str, Any]]:
    """(layers, rows, columns), the grid and the header. Layers are colours, or overlapping segments."""
    import nrrd

    with opened(path) as stream:
        # pynrrd drops what is not ASCII, and segments' names are UTF-8.
        header = nrrd.read_header(line.decode(errors="replace") for line in iter(stream.readline, b""))
        if {"data file", "datafile"} & header.keys() or header["encoding"] in ("bzip2", "bz2"):
            raise InputError("save the NRRD as one file, raw or with gzip.")
        sizes = [int(size) for size in header["sizes"]]
        layered = header.get("kinds", ["domain"])[0] not in ("domain", "space")
        axes = [layered + axis for axis in _plane(sizes[layered:])]
        columns, rows = (sizes[axis] for axis in axes)
        check_limit(math.prod(sizes), MAX_UNPACKED_BYTES, "unpacked bytes")
        if header["encoding"] in ("gzip", "gz"):
            start = stream.tell()
            check_deflated(stream, zlib.MAX_WBITS | 16)
            stream.seek(start)
        voxels = nrrd.read_data(header, stream, str(path))
    return voxels.reshape(-1, columns, rows).transpose(0, 2, 1), _nrrd_grid(header, axes), header


def _nrrd_grid(header: dict[str, Any], axes: list[int]) -> Grid:
    def in_lps(vector: Sequence[float]) -> np.ndarray:
        return np.array([*vector, 0, 0, 0][:3]) * _NRRD_SPACES.get(header.get("space", "").lower(), 1)

    if "space directions" in header:
        steps = [in_lps(header["space directions"][axis]) for axis in axes]
        return Grid.from_steps(in_lps(header.get("space origin", ())), steps)
    return _unplaced(header.get("spacings", np.ones(len(header["sizes"])))[axes])


def _read_nifti(path: Path) -> tuple[np.ndarray, Grid]:
    from nibabel import Nifti1Image, Nifti2Image

    with opened(path) as file:  # nibabel would go by the extension
        is_packed = file.read(2) == GZIP
        file.seek(0)
        stream: Any = gzip.open(file) if is_packed else file  # noqa: SIM115
        is_second_version = stream.read(8).startswith(NIFTI_MAGIC[4], 4)
        stream.seek(0)
        reader: Any = Nifti2Image if is_second_version else Nifti1Image
        volume = reader.from_file_map(reader.make_file_map({"image": stream}), mmap=False)
        axes = _plane(volume.shape)
        columns, rows = (volume.shape[axis] for axis in axes)
        check_limit(columns * rows * volume.get_data_dtype().itemsize, MAX_UNPACKED_BYTES, "unpacked bytes")
        plane = np.asarray(volume.dataobj).reshape(columns, rows).T
    if plane.dtype.names:
        plane = np.stack([plane[name] for name in "RGB"], axis=-1)
    return plane, _nifti_grid(volume.header, axes)


def _nifti_grid(header: Any, axes: list[int]) -> Grid:
    if not header["qform_code"] and not header["sform_code"]:
        return _unplaced(header["pixdim"][1:][axes])
    by_sform = header["sform_code"] == _SCANNER or not header["qform_code"]
    affine = (header.get_sform() if by_sform else header.get_qform())[:3].T * RAS_TO_LPS
    return Grid.from_steps(affine[3], affine[axes])


def _unplaced(steps_mm: np.ndarray) -> Grid:
    column_mm, row_mm = np.where(steps_mm > 0, steps_mm, 1).tolist()
    return Grid(pixel_mm=(row_mm, column_mm))


def _plane(sizes: Sequence[int]) -> list[int]:
    """The axes of the columns and of the rows."""
    axes = [0, 1] if math.prod(sizes[2:]) == 1 else [axis for axis, size in enumerate(sizes) if size != 1]
    if len(axes) != 2 or len(sizes) < 2:
        raise not_flat(f"a volume of {' × '.join(map(str, sizes))} voxels")
    check_pixels(sizes[axes[1]], sizes[axes[0]])
    return axes
