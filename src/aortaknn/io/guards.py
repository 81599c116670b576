"""The stated limits on input, and turning any reader's failure into one line that names the file."""

import logging
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from aortaknn._base.archives import MAX_UNPACKED_BYTES, ArchiveError, is_file, size_of
from aortaknn._base.errors import InputError

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_PIXELS = 80_000_000  # a stitched whole-spine film has about 30 million
MAX_VERTICES = 1_000_000
MAX_SHAPES = 20_000
MAX_DOCUMENT_VALUES = 5_000_000
MAX_TEXT_BYTES = 100_000_000
MAX_SHEET_BYTES = 20_000_000
MAX_SHEET_ROWS = 100_000

_TALKATIVE_LIBRARIES = ("pydicom", "tifffile", "nibabel.global", "roifile", "imagecodecs")
_ONE_READER = threading.RLock()  # warning filters and loggers belong to the whole process


@contextmanager
def reading(path: Path) -> Iterator[None]:
    with decoding(str(path)):
        if not is_file(path):
            raise InputError("is a folder, not a file." if path.is_dir() else "no such file.")
        if size_of(path) == 0:
            raise InputError("the file is empty. Copy or export it again.")
        yield


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Prefix errors with the input's name, and let none of a library's own words out.

    Their warnings, logs and exceptions quote what they read, which in DICOM may be a patient's name.
    """
    try:
        with _silence():
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except ArchiveError as error:
        raise InputError(f"{name}: {error}.") from None
    except NotADirectoryError:
        raise InputError(f"{name}: only images are read within a zip archive. Unpack it.") from None
    except MemoryError:
        raise InputError(f"{name}: there was not enough memory to read it.") from None
    except PermissionError:
        raise InputError(f"{name}: you have no permission to read it.") from None
    except UnicodeDecodeError:
        raise InputError(f"{name}: its text encoding is not UTF-8. Save it again as UTF-8.") from None
    except Exception as error:
        cause = type(error).__name__
        raise InputError(f"{name}: truncated or damaged ({cause}). Copy or export it again.") from None


@contextmanager
def _silence() -> Iterator[None]:
    def drop(record: logging.LogRecord) -> bool:
        return False

    with _ONE_READER, warnings.catch_warnings(action="ignore"):
        loggers = [logging.getLogger(name) for name in _TALKATIVE_LIBRARIES]
        for logger in loggers:
            logger.addFilter(drop)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(drop)


def check_pixels(rows: int, columns: int) -> None:
    if rows < 1 or columns < 1:
        raise InputError("the image has no pixels.")
    if int(rows) * int(columns) > MAX_PIXELS:
        raise InputError(f"{rows:,} × {columns:,} pixels is over the limit of {MAX_PIXELS:,} pixels.")


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"it is over the limit of {limit:,} {what}.")


def check_archive(archive: "ZipFile", limit: int) -> None:
    check_limit(sum(member.file_size for member in archive.infolist()), limit, "unpacked bytes")


def check_deflated(stream: IO[bytes], window_bits: int) -> None:
    """For streams whose header does not give their unpacked size: count it, keeping nothing."""
    inflater, size = zlib.decompressobj(window_bits), 0
    while not inflater.eof and (packed := stream.read(1 << 14)):
        size += len(inflater.decompress(packed))
        check_limit(size, MAX_UNPACKED_BYTES, "unpacked bytes")


def not_flat(what: str) -> InputError:
    return InputError(f"it holds {what}, but one 2-D radiograph is expected. Export the one image.")
