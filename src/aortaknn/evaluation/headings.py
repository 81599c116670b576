"""What the title of a column says that it holds, in a table of readings."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from aortaknn.io.spreadsheet import keyword
from aortaknn.scoring.grades import CELLS

TOTAL, READER = "aac24", "reader"
BLIND, ROLE, ADJUDICATOR = "blind", "role", "adjudicator"  # two columns of tables/readings.csv, and a role
SOME_SCORE = "aac"  # it does not say whether of 24, of 8, or yes or no

# The first that a table has is taken. These are compared without spaces or punctuation.
_OF_A_FILM = ("film", "image", "file", "scan", "xray", "radiograph", "accession")
_OF_A_PATIENT = ("patient", "subject", "participant")
_NUMBERED = ("", "id", "number", "no", "nr")
PATIENT_TITLES = tuple(f"{thing}{end}" for thing in _OF_A_PATIENT for end in _NUMBERED)
RECORD_TITLES = ("recordid", "record", "seqn", "respondentsequencenumber")
ID_TITLES = (
    "id",
    *(f"{thing}{end}" for end in ("id", "name", "file", "") for thing in _OF_A_FILM),
    "accessionnumber",
    *RECORD_TITLES,
    *("studyid", "studynumber", "caseid", "casenumber"),
    *PATIENT_TITLES,
    "case",
)
EVENT_TITLES = ("redcapeventname", "eventname")

_NHANES = {"dxxaac24": TOTAL} | {
    f"dxxal{level}{end}": f"L{level}_{wall}"
    for level in "1234"
    for end, wall in (("an", "anterior"), ("", "posterior"))
}
_GAP = r"[\W_]*"
_LEVEL = rf"l{_GAP}([1-4])"
_WALL = r"(a(?:nt(?:erior)?)?|p(?:ost?(?:erior)?)?)"
_CELL = re.compile(
    rf"(?<![a-z])(?:{_LEVEL}{_GAP}{_WALL}|{_WALL}{_GAP}(?:wall{_GAP})?{_LEVEL})(?![a-z])", re.I
)
_TOTAL = re.compile(rf"(?<![a-z])aac{_GAP}(?:(?:total|score){_GAP})?24(?!\d)|kauppila", re.I)
_RANGE = re.compile(r"[(\[]?(?<!\d)0\s*(?:-|–|to)\s*(3|24)(?!\d)[)\]]?")
_PERSON = "reader|rater|observer|grader|scorer|radiologist|assessor|reviewer|evaluator|examiner|annotator"
_NAMES_THE_READER = re.compile(rf"(?:{_PERSON})(?:s|id|name|initials|code)?|(?:read|scored|graded|rated)by")
_NUMBERED_READER = re.compile(
    rf"(?:(?:{_PERSON}|read|reading|rad|obs) ?|r ?(?=\d))(\d\d?|[a-z])(?: name| id| initials)?"
)
_ORDINALS = {"first": "1", "1st": "1", "second": "2", "2nd": "2", "third": "3", "3rd": "3"}
_TITLED_READER = re.compile(rf"(?:{_PERSON}|dr) (.+)")
_FILLER = re.compile(r"aac|kauppila|abdominal|aort(a|ic)|calcification|wall|total|sum|score|grade|points?|of")
_NO_READER = re.compile(  # a visit, a statistic or a program
    r"base(line)?|bl|follow(up)?|fu|pre|post|before|after|visit|year|yr|month|week|day|end|exit|last|old|new"
    r"|mean|median|average|avg|sd|min|max|diff(erence)?|change|delta|progression|log|error|height|length|mm"
    r"|cat(egory)?|class|group|bin(ary)?|present|presence|severe|severity|flag|status|quality|confidence"
    r"|ai|auto(matic|mated)?|software|model|pred(icted|iction)?|aortaknn|bundled|masks|sheet"
)
# The columns of scores.csv, AAC-8, what a form keeps beside its grades, and NHANES's other fields.
_KNOWN_OTHER = re.compile(
    r"aac24_(low|high|automatic|continuous)|deposits"
    r"|(.*_)?(aac_?(total_|anterior_|posterior_)?8|complete|timestamp|date|notes?|comments?)(_.*)?"
    r"|dxdaacst|dxxaactv|dxxaac8|dxxac8(an|po)|dxxal\d(cc|md)"
)
_LIKE_GRADES = re.compile(
    r".*(aac|kauppila).*|(total|sum|score|grade)(_score)?(_?r?\d+)?|l_?[1-4](_total|_score)?"
)
_LIKE_A_READER = re.compile(
    rf"(.*_)?({_PERSON}|doctor|physician|clinician|expert|operator|initials|leser|lecteur|lector|befunder)s?(\d+|_.*)?"
)


class Heading(NamedTuple):
    part: str  # TOTAL, SOME_SCORE, one of CELLS, or READER
    reader: str = ""  # as the title names them, if it does
    key: str = ""  # equal for `r2`, `2` and `Reader 2`
    is_sure: bool = True  # that `reader` means a reader. The Bo of `aac24_Bo` could be any word


@lru_cache(maxsize=4096)
def heading(title: str) -> Heading | None:
    if is_known_other(title):
        return None
    text = unicodedata.normalize("NFKC", _NHANES.get(keyword(title), title))
    stated_top, text = _RANGE.findall(text), _RANGE.sub(" ", text)
    if found := _CELL.search(text):
        level, wall = sorted(filter(None, found.groups()))
        part = CELLS[2 * (int(level) - 1) + (wall[0] in "pP")]
    elif found := _TOTAL.search(text):
        part = TOTAL
    elif "24" in stated_top:
        part = TOTAL if re.search("aac|aort|total", text, re.I) else SOME_SCORE
    else:
        part = SOME_SCORE if SOME_SCORE in keyword(text).split("_") else READER
    rest = re.findall(r"[^\W_]+", text.replace(found[0], " ", 1) if found else text)
    return _whose(part, [word for word in rest if not _FILLER.fullmatch(word.lower())])


def _whose(part: str, words: list[str]) -> Heading | None:
    name, said = " ".join(words), keyword(" ".join(words)).split("_")
    if not words:
        return None if part == READER else Heading(part)
    if _NAMES_THE_READER.fullmatch("".join(said)):
        return Heading(READER) if part in (READER, SOME_SCORE) else Heading(part, name, said[0], False)
    if any(map(_NO_READER.fullmatch, said)):
        return None
    plain = " ".join([*said[1:], _ORDINALS[said[0]]] if said[0] in _ORDINALS else said)
    if found := _NUMBERED_READER.fullmatch(plain):
        return Heading(part, _in_one_case(name), found[1].lstrip("0") or "0")
    if found := _TITLED_READER.fullmatch(plain):
        return Heading(part, name, found[1], part != READER)
    if part == READER:
        return None
    if re.fullmatch("[1-9a-z]", plain):
        return Heading(part, _in_one_case(f"{READER} {name}"), plain)
    return Heading(part, name, plain, False) if "".join(said).isalpha() else None


def _in_one_case(name: str) -> str:
    """As `r1` and `rater A`, however the header was typed."""
    return re.sub(r" [a-z]$", lambda letter: letter[0].upper(), name.lower())


def place_of(names: tuple[str, ...], titles: list[str]) -> int | None:
    """Of the column that has the first of these names."""
    spelt = [spelling(title) for title in titles]
    return next((spelt.index(name) for name in names if name in spelt), None)


def spelling(title: str) -> str:
    return keyword(title).replace("_", "")


def is_known_other(title: str) -> bool:
    return bool(_KNOWN_OTHER.fullmatch(keyword(title)))


def is_of_grades(title: str) -> bool:
    """Whether the title leaves no doubt that these are Kauppila grades, whoever gave them."""
    if found := heading(title):
        return found.part in (TOTAL, *CELLS)
    return TOTAL in spelling(title) and not is_known_other(title)


def is_like_grades(title: str) -> bool:
    return bool(heading(title) or _CELL.search(title) or _LIKE_GRADES.fullmatch(keyword(title)))


def is_like_a_reader(title: str) -> bool:
    return bool(_LIKE_A_READER.fullmatch(keyword(title)) or _NAMES_THE_READER.fullmatch(spelling(title)))
