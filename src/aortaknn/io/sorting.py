"""Sorting an export's files into the lateral lumbar films and the rest, each of those with its reason."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aortaknn._base.archives import is_archive, is_file, opened, unpacked
from aortaknn._base.errors import InputError
from aortaknn.io.exposures import copies
from aortaknn.io.folders import FORMATS, SHEET_SUFFIXES
from aortaknn.io.guards import reading
from aortaknn.io.header import Header, read_header
from aortaknn.io.kinds import PICTURES, VOLUMES, kind_of
from aortaknn.io.names import IMAGE_SUFFIX, printable
from aortaknn.io.views import other_than_lateral

NO_IMAGE = "it is no image"

_DAMAGED = f"it is damaged, or of another format. {FORMATS.removesuffix('.')}"
_ANOTHER_ARCHIVE = "it is an archive of another kind than zip. Unpack it"
_WITH_EXPORT = "it is a picture that came with a DICOM export"
_COPY = "it holds the same exposure as another file"
# A PACS names its films without a suffix, or by a UID. The others are formats of images that are not read.
_MAY_BE_A_FILM = re.compile(r"|\.(\d+|jp2|j2k|jxl|webp|avif|hei[cf]|mh[ad]|ima|img|raw|p[gp]m|pdf)")
_OTHER_ARCHIVES = re.compile(r"\.(7z|rar|tar|t?gz|t?bz2?|t?xz|zst|iso|dmg|zipx|z\d\d|(7z|zip)\.\d+)$")
_VIEWERS = re.compile(r"(?<!re)viewer|ihe_pdi|(logo|(?<![a-z])icon)s?(?![a-z])", re.IGNORECASE)
_SMALLEST_FILM = 64  # pixels a side


@dataclass(frozen=True)
class LeftOut:
    reason: str  # a clause in fixed words, which quotes no header
    same_as: Path | None = None  # the film that stands for it
    is_unread: bool = False  # it could not be looked into, and may hold films

    @property
    def is_image(self) -> bool:
        return not self.is_unread and self.reason != NO_IMAGE


def with_zipped(files: Iterable[Path]) -> tuple[list[Path], dict[Path, LeftOut]]:
    """(the files, with those that a zip archive holds in its place; what cannot be read in archives)."""
    found, left_out = list[Path](), dict[Path, LeftOut]()
    for path in files:
        within, refused = unpacked(path) if is_archive(path) else ([path], {})
        found += within
        left_out |= {place: LeftOut(reason, is_unread=True) for place, reason in refused.items()}
    return sorted(found), left_out


def sort_out(
    files: Mapping[Path, Path], is_taken: Callable[[Path], bool] = lambda _: False, trusts_suffix: bool = True
) -> dict[Path, LeftOut]:
    """From each file → the folder that it was found in: those that are no lateral lumbar film, or a copy.

    Whatever is in doubt is kept, so that it is scored or fails by name. With `trusts_suffix`, so is a file
    that is only named as an image. A film that `is_taken` has a row already, and is preferred to its copies.
    """
    kinds, left_out = {path: _kind(path, trusts_suffix) for path in files}, {}
    with_dicom = {files[path] for path, kind in kinds.items() if kind == "DICOM"}
    discs = {path.parent for path in files if path.name.upper() == "DICOMDIR"}
    films: dict[Path, Header | None] = {}
    for path, kind in kinds.items():
        header, reason = _examined(path) if kind == "DICOM" else (None, None)
        if kind is None:
            reason = _why_no_image(path)
        elif kind in PICTURES and files[path] in with_dicom and _comes_with_export(path, files[path], discs):
            reason = _WITH_EXPORT
        if reason:
            left_out[path] = LeftOut(reason, is_unread=reason in (_DAMAGED, _ANOTHER_ARCHIVE))
        elif kind != "unreadable":
            films[path] = header
    left_out |= {path: LeftOut(_COPY, film) for path, film in copies(films, is_taken).items()}
    return dict(sorted(left_out.items()))


def notes_on(left_out: Mapping[Path, LeftOut]) -> list[str]:
    """A line on each file that may have been meant as a film, and one on the rest, such as a viewer's."""
    notes = [
        f"{path} was left out: {why.reason}{f', {why.same_as}' if why.same_as else ''}."
        for path, why in left_out.items()
        if why.reason != NO_IMAGE
    ]
    if others := [path for path, why in left_out.items() if why.reason == NO_IMAGE]:
        notes.append(f"Files left out because they are no images: {len(others)}, such as {others[0]}.")
    return list(map(printable, notes))


def _kind(path: Path, trusts_suffix: bool) -> str | None:
    """None if it is no image."""
    if path.name.upper() == "DICOMDIR" or path.suffix.lower() in SHEET_SUFFIXES:
        return None
    try:
        if is_file(path) and (kind := kind_of(path)) in ("DICOM", *PICTURES, *VOLUMES):
            return kind
    except OSError:
        return "unreadable"
    return "unreadable" if trusts_suffix and IMAGE_SUFFIX.search(path.name) else None


def _examined(path: Path) -> tuple[Header | None, str | None]:
    """Its header, and the reason that this gives to leave it out."""
    from aortaknn.io.dicom import header_of

    with suppress(InputError), reading(path):
        if what := other_than_lateral(dataset := header_of(path)):
            return None, f"its header says that it is {what}"
        return read_header(dataset), None
    return None, None


def _why_no_image(path: Path) -> str:
    if _OTHER_ARCHIVES.search(path.name.lower()) and not IMAGE_SUFFIX.search(path.name):
        return _ANOTHER_ARCHIVE
    is_like_a_film = _MAY_BE_A_FILM.fullmatch(path.suffix.lower()) or IMAGE_SUFFIX.search(path.name)
    return _DAMAGED if is_like_a_film and path.name.upper() != "DICOMDIR" else NO_IMAGE


def _comes_with_export(picture: Path, folder: Path, discs: set[Path]) -> bool:
    """A viewer's artwork, or the copies for a browser that a disc has in folders below its DICOMDIR."""
    from PIL import Image

    if _VIEWERS.search(str(picture.relative_to(folder))) or discs.intersection(picture.parents[1:]):
        return True
    with suppress(InputError), reading(picture), opened(picture) as stream, Image.open(stream) as image:
        return min(image.size) < _SMALLEST_FILM
    return False
