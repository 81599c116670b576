"""What a file is, by its first bytes: names from a PACS have no extension, and others may lie."""

import gzip
import zlib
from pathlib import Path

from aortaknn._base.archives import opened

PICTURES = ("PNG", "JPEG", "GIF", "BMP", "TIFF")
VOLUMES = ("NIfTI", "NRRD")
GZIP = b"\x1f\x8b"
NIFTI_MAGIC = {344: b"n+1\0", 4: b"n+2\0"}  # of its two versions, by offset

_SIGNATURES = (  # kind, offset, bytes
    ("DICOM", 128, (b"DICM",)),  # first: the preamble may itself be a TIFF header
    ("PNG", 0, (b"\x89PNG",)),
    ("JPEG", 0, (b"\xff\xd8\xff",)),
    ("GIF", 0, (b"GIF87a", b"GIF89a")),
    ("TIFF", 0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    ("NRRD", 0, (b"NRRD0",)),
    *(("NIfTI", offset, (magic,)) for offset, magic in NIFTI_MAGIC.items()),
    ("Slicer fcsv", 0, (b"# Markups", b"\xef\xbb\xbf# Markups")),
    ("ImageJ ROI", 0, (b"Iout",)),
    ("zip", 0, (b"PK\x03\x04",)),
    ("xls", 0, (b"\xd0\xcf\x11\xe0",)),
    ("DICOM", 0, (b"DICM", b"\x02\0\0\0", b"\x02\0\x01\0", b"\x02\0\x02\0", b"\x08\0")),  # no preamble
)


def kind_of(path: Path) -> str:
    """One of the kinds above, "BMP", "JSON", "XML" or "unknown"."""
    with opened(path, streaming=True) as stream:
        head = stream.read(512)
    for kind, offset, signatures in _SIGNATURES:
        if head.startswith(signatures, offset):
            return kind
    if head.startswith(b"BM") and head[6:10] == bytes(4):
        return "BMP"
    if head.startswith(GZIP) and _holds_nifti(path):
        return "NIfTI"
    first = head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    return {b"{": "JSON", b"[": "JSON", b"<": "XML"}.get(first, "unknown")


def _holds_nifti(path: Path) -> bool:
    try:
        with opened(path, streaming=True) as file, gzip.open(file) as stream:
            head = stream.read(512)
    except (OSError, EOFError, zlib.error):  # damaged, which its reader will say
        return path.name.lower().endswith(".nii.gz")
    return any(head.startswith(magic, offset) for offset, magic in NIFTI_MAGIC.items())
