"""Telling the lateral films of a PACS export from its other views, reports and viewer."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from aortaknn._base.errors import InputError
from aortaknn.io.guards import reading
from aortaknn.io.header import SECONDARY_CAPTURE, text, values
from aortaknn.io.kinds import PICTURES, kind_of

if TYPE_CHECKING:
    from pydicom import Dataset

_OTHER_MODALITIES = ("CT", "MR", "US", "NM", "PT", "MG", "IO", "PX", "XC", "ES", "SM", "OP", "RTDOSE")
_NO_IMAGES = ("SR", "PR", "KO", "DOC")
# Lateral bending is filmed from the front.
_LATERAL = re.compile(r"\b(LL|RL|LAT|LATER[AO]\w*|XTABLE|LVA|SEITL\w*|PROFILE?|PERFIL)\b(?! BEND)")
_AND_ANOTHER = re.compile(r"\b(A ?P|P ?A) (AND|UND|ET|EN|Y|E|SIDE(?! BEND))\b")  # a series of two views
_FRONTAL = re.compile(r"\b(A ?P|P ?A|ANTERO ?POSTERIOR|POSTERO ?ANTERIOR|FRONTAL)\b")
_OBLIQUE = re.compile(r"\b([LR][APL]O|OBL|OBLIQUES?)\b")
_SCREEN = re.compile(
    r"\b(SCREEN ?(SAVE|SHOT|CAPTURE)|REPORT|PROTOCOL|REQUEST|DOCUMENT)S?\b|(?<!LOW )(\b|RADIATION)DOS(E|IS)"
)
_DOSE_SHEET = re.compile(r"DOS(E|IS) ?(REPORT|INFO|SUMMARY|SHEET|RECORD|BERICHT)|EXPOSURE (REPORT|SUMMARY)")
_VIEWERS = re.compile(r"(?<!re)viewer|ihe_pdi|(logo|(?<![a-z])icon)s?(?![a-z])", re.IGNORECASE)
_INDEXES = ("DICOMDIR", "dicomdir")  # Linux shows a plain disc's names in small letters
_SMALLEST_FILM = 64  # pixels a side


def left_out(files: Sequence[Path], folder: Path) -> dict[Path, str]:
    """Why each image under `folder` that is no lateral film is none. Whatever is in doubt is kept."""
    from aortaknn.io.dicom import header_of

    kinds, reasons = {}, {}
    for path in files:
        with suppress(InputError), reading(path):  # a damaged film fails later, by name
            kinds[path] = kind_of(path)
            if kinds[path] == "DICOM" and (what := other_than_lateral(header_of(path))):
                reasons[path] = f"its header says that it is {what}"
    if "DICOM" in kinds.values():
        for path in (path for path, kind in kinds.items() if kind in PICTURES):
            if _comes_with_export(path, folder):
                reasons[path] = "it is a picture that came with a DICOM export"
    return {path: reasons[path] for path in files if path in reasons}


def other_than_lateral(dataset: "Dataset") -> str | None:
    """What the object is, in fixed words, if its header says that it is no lateral radiograph."""
    from pydicom.uid import UID

    sop_class = UID(text(dataset, "SOPClassUID") or text(dataset.file_meta, "MediaStorageSOPClassUID"))
    modality = text(dataset, "Modality")
    if "SegmentSequence" in dataset:
        return "a segmentation"
    if "Rows" not in dataset:  # so is an image that is cut short
        is_known = modality in _NO_IMAGES or (sop_class.type == "SOP Class" and "Image" not in sop_class.name)
        return "a report or another object without an image" if is_known else None
    if modality in _OTHER_MODALITIES:
        return f"no radiograph but {modality}"
    codes = [text(code, "CodeMeaning") for code in values(dataset, "ViewCodeSequence")]
    stated, described = (
        _spaced(" ".join([text(dataset, "ViewPosition"), *codes])),
        _spaced(text(dataset, "SeriesDescription")),
    )
    if _DOSE_SHEET.search(described):  # it may have the class and the view of the film that it is about
        return "a screenshot or a document"
    # A console may leave its default view in place, so a series that is called lateral is believed.
    if _views(described) == ["lateral"] or _views(stated) == ["lateral"]:
        return None
    is_capture = sop_class.startswith(SECONDARY_CAPTURE) or modality in ("OT", "DOC")
    if is_capture and _SCREEN.search(f"{_spaced(text(dataset, 'ImageType'))} {described}"):
        return "a screenshot or a document"
    if _OBLIQUE.search(stated):
        return "an oblique view"
    views = _views(stated) or ([] if _AND_ANOTHER.search(described) else _views(described))
    return None if not views or "lateral" in views else views[0]


def _views(words: str) -> list[str]:
    patterns = {"an oblique view": _OBLIQUE, "a frontal view": _FRONTAL, "lateral": _LATERAL}
    return [view for view, pattern in patterns.items() if pattern.search(words)]


def _spaced(words: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+|\d+", words))


def _comes_with_export(picture: Path, folder: Path) -> bool:
    """A viewer's artwork, or the copies for a browser that a disc has in folders below its DICOMDIR."""
    from PIL import Image

    within = picture.relative_to(folder)
    indexes = (folder / up / name for up in within.parents[1:] for name in _INDEXES)
    if _VIEWERS.search(str(within)) or any(map(Path.exists, indexes)):
        return True
    with suppress(InputError), reading(picture), Image.open(picture) as image:
        return min(image.size) < _SMALLEST_FILM
    return False
