"""Files in zip archives, read in place. Such a file's path leads through its archive: `P1.zip/DICOM/IM1`."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from io import BufferedReader, BytesIO, RawIOBase
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

MAX_UNPACKED_BYTES = 500_000_000  # of any one file
MAX_FILES = 100_000
MAX_DEPTH = 3  # an archive in an archive in an archive
MAX_SWELLING = 100  # times the archive's size. Films swell 2 to 10 times

_ARCHIVE_SUFFIX = re.compile(r"|\.(zip|\d+)", re.IGNORECASE)  # workbooks and models are zip files too
_ENCRYPTED = 1  # a bit of a member's flags
_DAMAGE = (BadZipFile, EOFError, zlib.error, UnicodeDecodeError, NotImplementedError)


class ArchiveError(OSError):
    """Its text says what is wrong and what to do, but names no file."""


class _Archive(NamedTuple):
    zip: ZipFile
    members: dict[str, ZipInfo]
    depth: int


@contextmanager
def opened(path: Path, *, streaming: bool = False) -> Iterator[IO[bytes]]:
    """A zipped file is unpacked into memory and checked, or with `streaming` only as far as it is read."""
    if (found := _find(path)) is None:
        with path.open("rb") as file:
            yield file
        return
    if streaming:
        with _open_member(*found) as member:
            yield member
    else:
        yield _in_memory(*found)


def size_of(path: Path) -> int:
    return found[1].file_size if (found := _find(path)) else path.stat().st_size


def stated_content(path: Path) -> str:
    """The size and CRC that a zipped file's archive gives for it."""
    _, info = _member(path)
    return f"{info.file_size}:{info.CRC}"


def is_file(path: str | Path) -> bool:
    with suppress(OSError, ValueError):
        return bool(_find(Path(path))) or Path(path).is_file()
    return False


def on_disk(path: str | Path) -> Path:
    """The outermost archive that the path leads through, or else the path itself."""
    if not os.path.lexists(path := Path(path)):
        return next(filter(os.path.isfile, path.parents), path)
    return path


def is_archive(path: Path) -> bool:
    if not (_ARCHIVE_SUFFIX.fullmatch(path.suffix) and is_file(path)):
        return False
    with suppress(OSError), opened(path, streaming=True) as stream:
        return stream.read(4) == b"PK\x03\x04" or path.suffix.lower() == ".zip"
    return path.suffix.lower() == ".zip"


def unpacked(archive: Path) -> tuple[list[Path], dict[Path, str]]:
    """(the files in it at any depth, less hidden ones; the reason for each that cannot be read)."""
    files, refused, pending = list[Path](), dict[Path, str](), [archive]
    count = size = 0
    while pending:
        place = pending.pop()
        try:
            members = _archive_at(place).members
            most_bytes = max(MAX_UNPACKED_BYTES, MAX_SWELLING * size_of(archive))
        except OSError as error:
            refused[place] = _why(error)
            continue
        count += len(members)
        size += sum(info.file_size for info in members.values() if not _obstacle(info))
        if count > MAX_FILES:
            return [], {archive: f"it is over the limit of {MAX_FILES:,} files in an archive. Unpack it"}
        if size > most_bytes:
            return [], {archive: f"it would unpack to over {MAX_SWELLING} times its size, which is the limit"}
        for name, info in members.items():
            if name.startswith(".") or "/." in name:
                continue
            path = Path(f"{place}/{name}")
            if obstacle := _obstacle(info):
                refused[path] = obstacle
            else:
                (pending if is_archive(path) else files).append(path)
    if not count and not refused:
        refused[archive] = "it is an empty archive"
    if not files and len(refused) > 1 and len(reasons := set(refused.values())) == 1:
        return [], {archive: reasons.pop()}
    return files, refused


def _why(error: OSError) -> str:
    return str(error) if isinstance(error, ArchiveError) else f"it cannot be read ({error.strerror})"


def _obstacle(info: ZipInfo) -> str | None:
    if info.flag_bits & _ENCRYPTED:
        return "it is zipped with a password. Unpack it"
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # `zipfile` unpacks the others without a bound
        return "it is zipped by another method than Deflate. Unpack it"
    if info.file_size > MAX_UNPACKED_BYTES:
        return f"it is over the limit of {MAX_UNPACKED_BYTES:,} bytes for a file in an archive. Unpack it"
    return None


@contextmanager
def _open_member(archive: _Archive, info: ZipInfo) -> Iterator[IO[bytes]]:
    if obstacle := _obstacle(info):
        raise ArchiveError(obstacle)
    try:
        with archive.zip.open(info) as member:
            yield member
    except _DAMAGE:
        raise ArchiveError("its archive is damaged. Copy or export that again") from None


def _in_memory(archive: _Archive, info: ZipInfo) -> BytesIO:
    with _open_member(archive, info) as member:
        return BytesIO(member.read(info.file_size))  # no more than it states, whatever it holds


def _find(path: Path) -> tuple[_Archive, ZipInfo] | None:
    """None unless the path leads through an archive."""
    return None if on_disk(path) == path else _member(path)


def _member(path: Path) -> tuple[_Archive, ZipInfo]:
    place = outer = on_disk(path)
    archive = _archive_at(outer)
    for step in (*reversed(path.parents[: len(path.parts) - len(outer.parts) - 1]), path):
        if info := archive.members.get("/".join(step.parts[len(place.parts) :])):
            if step == path:
                return archive, info
            place, archive = step, _archive_at(step)
    raise FileNotFoundError(2, "No such file in its archive", str(path))


def _archive_at(path: Path) -> _Archive:
    state = (outer := on_disk(path)).stat()
    version = state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
    return (_outer if outer == path else _inner)(path.absolute(), version)


@lru_cache(maxsize=8)  # or a cohort's list would be parsed again for each of its films
def _outer(path: Path, _version: object) -> _Archive:
    return _listed(BufferedReader(_Unheld(path), 1 << 16), 1)


@lru_cache(maxsize=MAX_DEPTH - 1)  # these are held in memory
def _inner(path: Path, _version: object) -> _Archive:
    parent, info = _member(path)
    if parent.depth >= MAX_DEPTH:
        raise ArchiveError(f"it is over the limit of {MAX_DEPTH} archives within each other. Unpack it")
    return _listed(_in_memory(parent, info), parent.depth + 1)


def _listed(stream: IO[bytes], depth: int) -> _Archive:
    try:
        archive = ZipFile(stream)
    except _DAMAGE:
        raise ArchiveError("it is a truncated or damaged archive. Copy or export it again") from None
    members: dict[str, ZipInfo] = {}
    for number, info in enumerate(archive.infolist()):
        *folders, name = re.split(r"[/\\]", info.filename)
        if name.strip("."):  # no name leads out of its archive, and two files of one name stay two
            name = "/".join([*(folder for folder in folders if folder.strip(".")), name])
            members[f"{name}~{number}" if name in members else name] = info
    return _Archive(archive, members, depth)


class _Unheld(RawIOBase):
    """A file that is open only while it is read, since Windows lets nobody move an open one."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset, self._size = path, 0, path.stat().st_size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (offset := offset + (0, self._offset, self._size)[whence]) < 0:
            raise ArchiveError("it is a truncated or damaged archive. Copy or export it again")
        self._offset = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            count = file.readinto(buffer)
        self._offset += count
        return count
