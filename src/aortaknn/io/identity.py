"""Whose a film is and when it was taken, by its DICOM header. No message or table may quote any of this."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from aortaknn._base.errors import InputError
from aortaknn.io.acquisition import machine_of
from aortaknn.io.guards import reading
from aortaknn.io.kinds import kind_of
from aortaknn.io.tags import items, text

if TYPE_CHECKING:
    from pydicom import Dataset

MOST_FILMS_OF_ONE = 10  # a cohort with more is of several people, whatever its headers say
MOST_PEOPLE_OF_ONE_NUMBER = 50  # with more, it is a placeholder

_PLACEHOLDER = re.compile(
    r"(ANON(YM[A-Z]*)?|DEIDENTIFIED|REMOVED|REDACTED|UNKNOWN|NONE|NULL|NA|NO|X+|0+|9{5,}"
    r"|TEST|DUMMY|DEFAULT|PATIENT|SUBJECT|ID|NAME){0,3}"
)
_PLACEHOLDER_DAYS = (date(1900, 1, 1), date(1901, 1, 1), date(1970, 1, 1))
_PLAUSIBLE_YEARS = range(1900, 2300)  # shifted dates may lie in the future
_MODIFIED_DATES_OPTION = "113107"  # PS3.16, CID 7050


@dataclass(frozen=True, repr=False)
class Person:
    """What is unknown, or only a placeholder, is empty."""

    number: str = ""  # the PatientID
    issuer: str = ""
    name: str = ""
    born: date | None = None
    sex: str = ""
    hospital: str = ""


@dataclass(frozen=True, repr=False)
class Identity:
    person: Person = Person()
    study: str = ""  # its UID
    day: date | None = None
    age: int | None = None  # in years, on that day
    is_shifted: bool = False  # the header says that its dates were changed
    is_anonymised: bool = False
    machine: str = ""  # its maker and model
    serial: str = ""


def identity_at(path: Path) -> Identity | None:
    """None unless it is a DICOM file that can be read. A damaged film fails elsewhere, by name."""
    with suppress(InputError), reading(path):
        if kind_of(path) == "DICOM":
            from aortaknn.io.dicom import header_of

            return _read_identity(header_of(path))
    return None


def parse_day(written: str) -> date | None:
    """With the year first, as DICOM, ISO 8601 and a workbook have it. Any other order is ambiguous."""
    if found := re.fullmatch(r"(\d{4})([-./]?)(\d\d)\2(\d\d)([ T].*)?", written.strip()):
        with suppress(ValueError):
            day = date(int(found[1]), int(found[3]), int(found[4]))
            return day if day.year in _PLAUSIBLE_YEARS and day not in _PLACEHOLDER_DAYS else None
    return None


def are_strangers(one: Person, other: Person) -> bool:
    """Whether two who have one PatientID are beyond doubt two people. One fact may be a typing slip."""
    return _differ(one.issuer, other.issuer) or _contradictions(one, other) > 1


def in_conflict(one: Person, other: Person) -> bool:
    """Whether their names, births or sexes differ. A name may change, if the birth stays."""
    has_same_birth = one.born is not None and one.born == other.born
    return _differ(one.sex, other.sex) if has_same_birth else _contradictions(one, other) > 0


def may_be_strangers(one: Person, other: Person) -> bool:
    """Of two that a sheet has joined. One person may well have two hospitals' numbers."""
    has_same_number = bool(one.number) and one.number.lstrip("0") == other.number.lstrip("0")
    return not _are_one(one, other) if has_same_number else in_conflict(one, other)


def people(identities: Mapping[str, Identity]) -> list[list[str]]:
    """The ids of each person's films. In doubt films are parted: a change between strangers means nothing.

    A film whose PatientID is a placeholder is in no group.
    """
    by_number: dict[str, dict[Person, list[str]]] = {}
    for id, one in sorted(identities.items()):
        if one.person.number:  # systems pad a number differently
            by_number.setdefault(one.person.number.lstrip("0"), {}).setdefault(one.person, []).append(id)
    groups: list[list[str]] = []
    for films_of in by_number.values():
        ids = [id for own in films_of.values() for id in own]
        occasions = ids if len(by_number) == 1 else {identities[id].day or identities[id].study for id in ids}
        groups += _people_of_one_number(films_of, is_overused=len(occasions) > MOST_FILMS_OF_ONE)
    return sorted(groups)


def _people_of_one_number(films_of: Mapping[Person, list[str]], is_overused: bool) -> list[list[str]]:
    if len(films_of) > MOST_PEOPLE_OF_ONE_NUMBER:
        return []
    known = [one for one in films_of if one.born or _own_name(one)]
    if is_overused and not any(one.born for one in films_of) and len({one.name for one in known}) < 2:
        return []
    # Where one hospital has given the number to two people, the number alone tells nothing.
    is_shared = any(_at_one_place(a, b) and in_conflict(a, b) for a in films_of for b in films_of)
    usable: Collection[Person] = known if is_shared else films_of
    # Only those who fit exactly the same others are joined, so no header links two that exclude each other.
    groups: dict[frozenset[Person], list[str]] = {}
    for one in usable:
        fitting = frozenset(other for other in usable if _are_one(one, other))
        groups.setdefault(fitting, []).extend(films_of[one])
    return [sorted(ids) for ids in groups.values()]


def _are_one(one: Person, other: Person) -> bool:
    if _differ(one.issuer, other.issuer) or in_conflict(one, other):
        return False
    is_confirmed = bool(one.born and other.born) or bool(_own_name(one) and _own_name(other))
    return is_confirmed or (one.number == other.number and _at_one_place(one, other))


def _at_one_place(one: Person, other: Person) -> bool:
    if one.issuer and other.issuer:
        return one.issuer == other.issuer
    return not _differ(one.hospital, other.hospital)


def _contradictions(one: Person, other: Person) -> int:
    first, second = _own_name(one), _own_name(other)
    names_differ = not (first <= second or second <= first)  # a middle name may be left out
    return names_differ + _differ(one.born, other.born) + _differ(one.sex, other.sex)


def _own_name(person: Person) -> set[str]:
    """Its words. Anonymisers often write the PatientID there, which then confirms nothing."""
    words = set(re.findall(r"[^\W_]+", person.name))
    return set() if words == set(re.findall(r"[^\W_]+", person.number)) else words


def _differ(one: object, other: object) -> bool:
    return bool(one and other and one != other)


def _read_identity(dataset: "Dataset") -> Identity:
    def stated(tag: str) -> str:
        value = text(dataset, tag)
        return "" if _PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", value)) else value

    dates, sex = text(dataset, "LongitudinalTemporalInformationModified"), text(dataset, "PatientSex")
    methods = [text(item, "CodeValue") for item in items(dataset, "DeidentificationMethodCodeSequence")]
    day = parse_day(text(dataset, "StudyDate") or text(dataset, "AcquisitionDate"))
    age = re.fullmatch(r"0*([1-9]\d?)Y", text(dataset, "PatientAge"))
    return Identity(
        Person(
            number=stated("PatientID"),
            issuer=stated("IssuerOfPatientID"),
            name=stated("PatientName"),
            born=parse_day(text(dataset, "PatientBirthDate")),
            sex=sex if sex in ("F", "M") else "",
            hospital=stated("InstitutionName"),
        ),
        study=text(dataset, "StudyInstanceUID"),
        day=None if dates == "REMOVED" else day,
        age=int(age[1]) if age else None,
        is_shifted=dates == "MODIFIED" or _MODIFIED_DATES_OPTION in methods,
        is_anonymised=text(dataset, "PatientIdentityRemoved") == "YES",
        machine=machine_of(dataset),
        serial=stated("DeviceSerialNumber"),
    )
