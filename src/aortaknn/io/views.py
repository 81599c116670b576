"""Whether a DICOM header says that its object is no lateral film of the lumbar spine.

A standard code outranks its own text. A console may leave its default view or part in place, so the name of
the series, or else of the protocol, is believed where it keeps the film. Whatever is in doubt is kept.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from aortaknn.io.acquisition import DXA, modality_of
from aortaknn.io.header import SECONDARY_CAPTURE
from aortaknn.io.tags import items, text
from aortaknn.io.vocabulary import (
    ANOTHER,
    FRONTAL,
    LATERAL,
    LUMBAR,
    OBLIQUE,
    OTHER_PART,
    WHOLE_BODY,
    parts_in,
    spelt_plainly,
    views_in,
)

if TYPE_CHECKING:
    from pydicom import Dataset
    from pydicom.sr.coding import Code

_OTHER_MODALITIES = ("CT", "MR", "US", "NM", "PT", "MG", "IO", "PX", "XC", "ES", "SM", "OP", "RTDOSE")
_NO_IMAGES = ("SR", "PR", "KO", "DOC")
_SCREEN = re.compile(
    r"\b(SCREEN ?(SAVE|SHOT|CAPTURE)|REPORT|PROTOCOL|REQUEST|DOCUMENT)S?\b|(?<!LOW )(\b|RADIATION)DOS(E|IS)"
)
_DOSE_SHEET = re.compile(
    r"DOS(E|IS) ?(REPORT|INFO|SUMMARY|SHEET|RECORD|BERICHT)|(EXPOSURE|DE?XA|BMD) (REPORT|SUMMARY)"
)
_VIEW_CODES, _REGION_CODES = 4010, 4009  # context groups of PS3.16: DX View, and DX Anatomy Imaged
_UNSPECIFIC_REGIONS = ("Spine", "Vertebral column and cranium", "Entire body", "Phantom")
_SNOMED_RT = ("SRT", "SNM3", "99SDM")  # the designators of SNOMED's earlier codes
_REPLACED_CODES = {"R-10214": "R-40888"}  # postero-anterior, which pydicom knows only by the latter


def other_than_lateral(dataset: "Dataset") -> str | None:
    """What the object is, in fixed words, if its header says that it is no lateral lumbar film."""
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
    series, stated = _words(dataset, "SeriesDescription"), _stated_views(dataset)
    is_capture = sop_class.startswith(SECONDARY_CAPTURE) or modality in ("OT", "DOC")
    is_screen = is_capture and _SCREEN.search(f"{_words(dataset, 'ImageType')} {series}")
    # A dose sheet may have the class and the view of the film that it is about.
    if _DOSE_SHEET.search(series) or (is_screen and LATERAL not in stated | views_in(series)):
        return "a screenshot or a document"
    return _other_part(dataset) or _other_view(stated, _described(dataset, views_in))


def is_part_disputed(dataset: "Dataset") -> bool:
    """Whether only its description says that it is lumbar, against the part that it states."""
    return _stated_parts(dataset) == {OTHER_PART} and not _other_part(dataset)


def _other_view(stated: set[str], described: set[str]) -> str | None:
    if LATERAL in stated or described - {ANOTHER} == {LATERAL}:
        return None
    views = stated or described
    if ANOTHER in views or (len(views) > 1 and not stated):  # a series of several views
        return None
    return next((view for view in (OBLIQUE, FRONTAL) if view in views), None)


def _other_part(dataset: "Dataset") -> str | None:
    stated, described = _stated_parts(dataset), _described(dataset, parts_in)
    is_dxa = modality_of(dataset) == DXA
    if (
        is_dxa and WHOLE_BODY in stated | described and LUMBAR not in described
    ):  # it is scanned from the front
        return "a DXA scan of the whole body"
    # A densitometer's protocol is that of one scan, and a console's may be that of the examination.
    is_own = is_dxa or parts_in(_words(dataset, "SeriesDescription"))
    if described == {LUMBAR} or (LUMBAR in stated and not is_own):
        return None
    parts = described if len(described) == 1 else stated or described
    return f"a film of {OTHER_PART}" if parts == {OTHER_PART} else None


def _described(dataset: "Dataset", named_in: Callable[[str], set[str]]) -> set[str]:
    return named_in(_words(dataset, "SeriesDescription")) or named_in(_words(dataset, "ProtocolName"))


def _stated_views(dataset: "Dataset") -> set[str]:
    views = views_in(_words(dataset, "ViewPosition"))
    for item in items(dataset, "ViewCodeSequence"):
        code = _standard(item, _VIEW_CODES)
        named = views_in(spelt_plainly(code.meaning) if code else _words(item, "CodeMeaning"))
        views |= {OBLIQUE} if OBLIQUE in named else named
    return views


def _stated_parts(dataset: "Dataset") -> set[str]:
    parts: set[str] = set()
    for item in items(dataset, "AnatomicRegionSequence"):
        if (code := _standard(item, _REGION_CODES)) is None:
            parts |= parts_in(_words(item, "CodeMeaning"))
        elif code.meaning not in _UNSPECIFIC_REGIONS:
            parts.add(LUMBAR if LUMBAR in parts_in(spelt_plainly(code.meaning)) else OTHER_PART)
    parts = parts or parts_in(_words(dataset, "BodyPartExamined"))
    return {LUMBAR} if LUMBAR in parts else parts


def _standard(item: "Dataset", group: int) -> "Code | None":
    """The group's concept that a sequence's item stands for. pydicom knows SNOMED's earlier codes."""
    from pydicom.sr.coding import Code

    scheme = text(item, "CodingSchemeDesignator")
    value = text(item, "CodeValue")
    code = Code(_REPLACED_CODES.get(value, value), "SRT" if scheme in _SNOMED_RT else scheme, "")
    return next((concept for concept in _concepts(group) if concept == code), None)


@cache
def _concepts(group: int) -> list["Code"]:
    from pydicom.sr import Collection

    return list(Collection(f"CID{group}").concepts.values())


def _words(dataset: "Dataset", tag: str) -> str:
    return spelt_plainly(text(dataset, tag))
