"""Writing outputs whole or not at all, and byte for byte the same each time."""

import hashlib
import json
import os
import sys
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import numpy as np

from aortaknn._base.archives import opened
from aortaknn._base.errors import FULL_DISK, SCRATCH_PREFIX, InputError

StrPath = str | os.PathLike[str]
PARTIAL = ".partial-"  # begins the name of a file that is being written


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once it is complete and on disk."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that a restart overwrites what a killed job left.
    scratch = target.with_name(PARTIAL + target.name)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())  # network file systems report a full disk only here
        for _ in range(10):  # Windows replaces no open file, and the review page's reads are brief
            with suppress(PermissionError):
                scratch.replace(target)
                return
            time.sleep(0.03)
        raise InputError(f"{plain(target)} cannot be replaced. Close it in Excel or any other program.")
    except OSError as error:
        if error.errno in FULL_DISK and not error.filename:  # a failed write names no file
            error.filename = plain(target)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: StrPath, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def read_json(path: StrPath) -> Any:
    return json.loads(Path(path).read_bytes())


def write_arrays(path: StrPath, arrays: Mapping[str, Any], *, compress: bool = False) -> None:
    """Write an .npz without pickles or time stamps."""
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(member, "w", force_zip64=True) as stream:
                np.save(stream, np.asarray(array), allow_pickle=False)


def read_arrays(path: StrPath) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays whose names start with `prefix`, without it."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def json_array(content: Any) -> np.ndarray:
    """JSON as an array, to stand beside others in an .npz; `json.loads(str(array))` undoes it."""
    return np.array(json.dumps(content))


def read_summary(path: StrPath) -> Any:
    """The JSON member `summary` of an .npz, without its arrays."""
    with np.load(path, allow_pickle=False) as archive:
        return json.loads(str(archive["summary"]))


def checksum(path: StrPath) -> str:
    with opened(Path(path)) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def path_from(folder: StrPath, path: StrPath) -> str:
    """The way to `path`, for storing in `folder`, so that the two can move together."""
    return way_to(real(path), real(folder))


def way_to(path: str, start: StrPath) -> str:
    """Both are absolute and free of links."""
    with suppress(ValueError):  # no way leads to another of Windows's drives
        path = os.path.relpath(path, start)
    return path.replace(os.sep, "/")


def unlimited(path: StrPath) -> Path:
    """As Windows must have it spelt, if a path under it may pass 260 characters."""
    if sys.platform != "win32":
        return Path(path)
    full = os.path.abspath(plain(path))  # noqa: PTH100 (this spelling allows no "..")
    return Path(rf"\\?\UNC{full[1:]}" if full.startswith(r"\\") else rf"\\?\{full}")


def plain(path: StrPath) -> str:
    """The usual spelling of an `unlimited` path."""
    return os.fspath(path).replace("\\\\?\\UNC", "\\").removeprefix("\\\\?\\")


def real(path: StrPath) -> str:
    """The one spelling by which paths are compared."""
    return plain(os.path.realpath(path))


def scratch_folder() -> TemporaryDirectory[str]:
    """Windows deletes no file that a virus scanner has open, and that must not fail a finished run."""
    return TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=unlimited(gettempdir()), ignore_cleanup_errors=True)
