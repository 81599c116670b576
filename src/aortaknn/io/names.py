"""Ids as file names."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import quote

MAX_TOKEN_LENGTH = 180  # file systems allow 255 bytes, and Snakemake and we add prefixes and suffixes
IMAGE_SUFFIX = re.compile(r"\.(nii\.gz|nii|nrrd|dcm|dicom|png|tiff?|jpe?g|bmp|gif)$", re.IGNORECASE)
_DEVICE_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]", re.IGNORECASE | re.ASCII)


def file_token(id: str) -> str:
    """`id` with all but ASCII letters, digits, `-` and `_` percent-encoded, as `unquote` reads it."""
    if _DEVICE_ON_WINDOWS.fullmatch(id):
        return f"%{ord(id[0]):X}{id[1:]}"
    return quote(id, safe="").replace(".", "%2E").replace("~", "%7E")


def fold_without(patient: str) -> str:
    """Patients may be long, or differ by case alone. Slurm would expand a `%` in a log's path."""
    plain = "".join(letter if file_token(letter) == letter else "_" for letter in patient[:12])
    return f"without-{plain}-{hashlib.sha256(patient.encode()).hexdigest()[:6]}"


def printable(text: str) -> str:
    """With U+FFFD for each byte of a file's name that is not UTF-8, so that it can be written to a table."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def folded(name: str) -> str:
    """Equal for names that a reader, or macOS or Windows, would take for the same."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def same_films(given: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """Each given id that is one of `ids`, with its spelling there.

    A table may have P1/lat as P1_lat, or 007 as 007.dcm, 7, 7.0 or films/007.dcm. Such a pair matches if
    neither fits another.
    """
    spelling, given = {folded(id): id for id in ids}, set(given)
    same = {id: spelling[folded(id)] for id in given if folded(id) in spelling}
    for form in (_flat, _flat_stem, _without_zeros, _file_stem):
        if len(same) == len(given):
            break
        alike: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate((given, spelling.values())):
            for id in names:
                alike[form(id)][side].append(id)
        taken = set(same.values())
        for theirs, ours in alike.values():
            if len(set(map(folded, theirs))) == len(ours) == 1 and ours[0] not in taken:
                shorter, longer = sorted((f"/{_stem(id)}" for id in (theirs[0], ours[0])), key=len)
                if form is not _file_stem or longer.endswith(shorter):  # 2020/a is not 2021/a
                    same |= {id: ours[0] for id in theirs if id not in same}
    return same


def _flat(id: str) -> str:
    return re.sub(r"[/\\]", "_", folded(id))


def _stem(id: str) -> str:
    return IMAGE_SUFFIX.sub("", folded(id)).replace("\\", "/")


def _flat_stem(id: str) -> str:
    return _flat(_stem(id))


def _without_zeros(id: str) -> str:
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", _flat_stem(id))


def _file_stem(id: str) -> str:
    return _stem(id).rpartition("/")[2]


def words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", folded(name)))


def listing(names: Sequence[str], spelt: Callable[[str], str] = repr, most: int = 8) -> str:
    return ", ".join(map(spelt, names[:most])) + (f" and {len(names) - most} more" * (len(names) > most))


def unseen_character_warnings(ids: Iterable[str]) -> list[str]:
    """Such an id looks like another, and R or Excel would not join the two."""
    odd = [id for id in ids if not id.isprintable()]
    said = f"These ids hold a no-break space or another unseen character, which is kept: {listing(odd)}."
    return [said] if odd else []
