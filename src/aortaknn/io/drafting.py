"""Rows for a sample sheet, from folders whose files are named alike."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from pathlib import Path

from aortaknn._base.archives import is_archive
from aortaknn._base.errors import InputError
from aortaknn._base.storage import way_to
from aortaknn._base.tables import as_text, from_text
from aortaknn.io.folders import files_in, film_ids
from aortaknn.io.names import listing, printable, words
from aortaknn.io.patients import header_patients, unknown_warnings
from aortaknn.io.sheet import COLUMNS, Sheet, SheetRow
from aortaknn.io.sorting import NO_IMAGE, LeftOut, notes_on, sort_out, with_zipped

_EXTENSION = re.compile(r"(\.(nii|seg|mrk|ome))?\.(?!\d+$)\w+$", re.IGNORECASE)
_ROLES = {"image", "img", "mask", "seg", "segmentation", "label", "roi", "roiset", "region", "landmarks"}

SHEET_NAME, LEFT_OUT_NAME = "samples.csv", "left_out.csv"  # as `init` writes them, side by side
LEFT_OUT_COLUMNS = ("file", "reason", "same_as", "unread")

Words = tuple[str, ...]
Cells = dict[str, str]  # by column


def draft_rows(
    sources: Mapping[str, Path], folder: Path, present: Sequence[SheetRow] = ()
) -> tuple[list[Cells], dict[Path, LeftOut], list[str]]:
    """(the rows that a sheet in `folder` lacks if it has those `present`, the files left out, warnings).

    `sources` gives a folder for `image`, and for any other column a folder, or one file that serves all rows.
    """
    if not sources:
        return [], {}, []
    listed = {os.path.realpath(path) for row in present for path in row.files}
    files, refused = _among_images(sources)
    left_out = sort_out(
        dict.fromkeys(files, sources["image"]),
        lambda path: os.path.realpath(path) in listed,
        trusts_suffix=False,
    )
    images = {path for path in files if path not in left_out or left_out[path].is_image}
    if not (images or refused) and all(why.reason == NO_IMAGE for why in left_out.values()):
        raise InputError(f"{sources['image']}: it holds no DICOM, PNG, TIFF, JPEG, NIfTI or NRRD image.")
    if _are_side_by_side(sources):  # what is no image may be an annotation
        left_out = {path: why for path, why in left_out.items() if path in images}
    misnamed = [path for path in images if path not in left_out and printable(str(path)) != str(path)]
    left_out |= refused | dict.fromkeys(sorted(misnamed), LeftOut("its name is not UTF-8. Rename it"))
    films = {path: name for path, name in files.items() if path in images and path not in left_out}
    left_out = {path: why for path, why in left_out.items() if os.path.realpath(path) not in listed}
    notes = notes_on(left_out)
    new = [path for path in films if os.path.realpath(path) not in listed]
    names = {path: path.relative_to(sources["image"]).as_posix() for path in new}
    ids = film_ids(names, (row.id for row in present))
    if not ids and not present:
        raise InputError("\n".join([f"{sources['image']}: it holds no lateral radiograph.", *notes]))
    rows = {path: {"id": str(as_text(id)), "image": _relative(path, folder)} for path, id in ids.items()}
    for column, source in sources.items():
        if column == "image":
            continue
        if source.is_file():
            pairs = dict.fromkeys(films, source)
        else:
            others = {path: name for path, name in _files(source).items() if path not in images}
            pairs, unmatched = _match(films, others)
            notes += [note for path, note in unmatched.items() if os.path.realpath(path) not in listed]
            if rows.keys() & pairs.keys():
                notes += _loosely_matched(films, others, source)
        for image in rows.keys() & pairs.keys():
            rows[image][column] = _relative(pairs[image], folder)
        if lacking := len(rows.keys() - pairs.keys()):
            notes.append(f"{lacking} of {len(rows)} images have no {column} in {source}.")
    return list(rows.values()), left_out, notes


def fill_patients(rows: Sequence[Cells], folder: Path, present: Sheet) -> str:
    """Give every new row a patient or none, so that the column stays whole. Returns what to tell the user."""
    if "patient" not in present.header or (present.rows and not present.patients):
        return "The sheet names no patient, so a run goes by the DICOM headers, where there are any."
    new = {str(from_text(row["id"])): row for row in rows}
    images = {id: os.path.normpath(folder.resolve() / row["image"]) for id, row in new.items()}
    patients, unknown = header_patients(
        {row.id: row.image for row in present.rows} | images, present.patients
    )
    if not patients:
        return (
            "No DICOM header says whose the films are. If some share a patient, fill in patient on every row."
        )
    for id, row in new.items():
        row["patient"] = patients[id]
    said = f"Filled in patient from the DICOM headers. Patients: {len({patients[id] for id in new})}."
    return " ".join([said, *unknown_warnings([id for id in unknown if id in new])])


def sheet_text(rows: Iterable[Cells]) -> str:
    text = StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    mark = "" if text.getvalue().isascii() else "\ufeff"  # without it, Excel garbles accents
    return mark + printable(text.getvalue())


def left_out_rows(left_out: Mapping[Path, LeftOut], folder: Path) -> list[Cells]:
    """With paths as a sheet in `folder` would have them."""
    return [
        {"file": printable(_relative(path, folder)), "reason": why.reason}
        | {"same_as": printable(_relative(why.same_as, folder)) if why.same_as else ""}
        | {"unread": "yes" if why.is_unread else "no"}
        for path, why in left_out.items()
    ]


def _files(source: Path) -> dict[Path, str]:
    """Each file, and its path from `source` without the extension."""
    if not source.is_dir():
        raise InputError(f"{source}: no such folder.")
    files = (path for path in sorted(files_in(source)) if path.is_file())
    return {path: _name(path, source) for path in files if path.name.lower() not in ("dicomdir", "thumbs.db")}


def _name(path: Path, source: Path) -> str:
    """Archives count as folders."""
    return _EXTENSION.sub("", re.sub(r"(?i)\.zip/", "/", path.relative_to(source).as_posix()))


def _among_images(sources: Mapping[str, Path]) -> tuple[dict[Path, str], dict[Path, LeftOut]]:
    """(the files that may be films, with their names; what cannot be read in archives)."""
    if not ((source := sources["image"]).is_dir() or is_archive(source)):
        raise InputError(f"{source}: no such folder.")
    inner = [other.resolve() for other in sources.values() if source.resolve() in other.resolve().parents]
    found = files_in(source) if source.is_dir() else [source]
    files, refused = with_zipped(path for path in found if not any(map(path.resolve().is_relative_to, inner)))
    names = {path: _name(path, source) for path in files}
    if _are_side_by_side(sources):
        annotation = _ROLES - {"image", "img"}
        names = {path: name for path, name in names.items() if not {*words(name)} & annotation}
    return names, refused


def _are_side_by_side(sources: Mapping[str, Path]) -> bool:
    """As 12.png and 12_mask.png."""
    return [source.resolve() for source in sources.values()].count(sources["image"].resolve()) > 1


def _match(
    images: Mapping[Path, str], others: Mapping[Path, str]
) -> tuple[dict[Path, Path], dict[Path, str]]:
    """Pair files whose names are the same but for words such as `mask`. In doubt, pair nothing."""
    image_words, other_words = ([words(name) for name in files.values()] for files in (images, others))
    groups: dict[Words, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for path, key in zip(images, _keys(image_words, other_words), strict=True):
        groups[key][0].append(path)
    for path, key in zip(others, _keys(other_words, image_words), strict=True):
        groups[key][1].append(path)
    pairs, notes = {}, dict[Path, str]()
    for own, found in groups.values():
        if len(own) == len(found) == 1:
            pairs[own[0]] = found[0]
        else:
            reason = "it is one of several that match" if own else "no image matches its name"
            notes |= {path: f"{path} was left out: {reason}." for path in found}
    return pairs, notes


def _keys(names: Sequence[Words], counterparts: Sequence[Words]) -> list[Words]:
    """Without roles, or a word that all these names have and none of the others (21_training, 21_manual1)."""
    idle = _ROLES | _own_words(names, counterparts)
    return [tuple(word for word in name if word not in idle) for name in names]


def _own_words(names: Sequence[Words], counterparts: Sequence[Words]) -> set[str]:
    everywhere = set.intersection(*map(set, names)) if len(names) > 1 else set()
    return everywhere.difference(*counterparts)


def _loosely_matched(images: Mapping[Path, str], others: Mapping[Path, str], source: Path) -> list[str]:
    """Such words may also tell visits apart, as in p1_baseline and p1_followup_mask."""
    image_words, other_words = ([words(name) for name in files.values()] for files in (images, others))
    ignored = (_own_words(image_words, other_words) | _own_words(other_words, image_words)) - _ROLES
    if not ignored:
        return []
    return [
        f"The files in {source} were paired with the images by ignoring {listing(sorted(ignored))} in their "
        "names. See that each was drawn on its own image, and not on another visit's."
    ]


def _relative(path: Path, folder: Path) -> str:
    text = way_to(str(path.parent.resolve() / path.name), folder.resolve())
    return text if as_text(text) == text else f"./{text}"
