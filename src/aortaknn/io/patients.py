"""Which films are of one person, by their DICOM headers or by what tables call them.

In doubt films are joined: strangers in one fold do no harm, but one person in two flatters every figure.
Change over time needs the opposite, which is `identity.people`.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import count
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn.io.identity import (
    MOST_FILMS_OF_ONE,
    MOST_PEOPLE_OF_ONE_NUMBER,
    Person,
    are_strangers,
    identity_at,
)
from aortaknn.io.names import folded, listing

CODE = re.compile(r"patient-\d{3,}")

_OF_A_PERSON = ("number", "name", "born", "sex")


class UnnamedPatientsError(InputError):
    """Some films have a patient, and others have none."""


def patient_code(number: int) -> str:
    return f"patient-{number:03d}"


def header_patients(
    images: Mapping[str, str], named: Mapping[str, str] | None = None
) -> tuple[dict[str, str], list[str]]:
    """From id → image: (id → patient, the ids of the films that no PatientID or name accounts for).

    Every film has a patient, or none has if nothing is known. It goes by the id of its first film, which
    cannot pass for a code in scores.csv. For a sheet, with the films already `named` in it, it is that of a
    named film of the same person, or else a code. Codes are counted in the order of the films' ids.
    """
    is_for_sheet = named is not None
    named, (people, examinations) = named or {}, _identities(images)
    groups = joined(images, [*people.items(), *examinations.items()])
    if not (named or people or len(groups) < len(images)):
        return {}, sorted(images)
    taken = [int(code.rpartition("-")[2]) for code in map(folded, named.values()) if CODE.fullmatch(code)]
    codes = map(patient_code, count(max(taken, default=0) + 1))  # a gap may be a patient who has withdrawn
    patients, unknown = dict[str, str](), list[str]()
    for films in groups:
        own = next((named[id] for id in films if id in named), "")
        patients |= dict.fromkeys(films, own or (next(codes) if is_for_sheet else films[0]))
        unknown += [] if any(id in people or id in named for id in films) else films
    return patients | dict(named), unknown


def unknown_warnings(unknown: list[str]) -> list[str]:
    said = (
        f"No DICOM header or patient column says whose these films are: {listing(unknown)}. Each examination "
        "counts as another patient. If some share one, name it in that column, or the figures will flatter."
    )
    return [said] if unknown else []


def combined(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """Id → patient, by two tables. A film that the later one lacks stays with its patient's other films."""
    renamed = {earlier[id]: name for id, name in sorted(later.items()) if id in earlier}
    both = {id: renamed.get(name, name) for id, name in earlier.items()} | dict(later)
    spelling = {folded(name): name for name in [*later.values(), *earlier.values()]}
    return {id: spelling[folded(name)] for id, name in both.items()}


def all_named(ids: Collection[str], patients: Mapping[str, str]) -> bool:
    """Whether all these films have a patient, rather than none. Anything between is refused."""
    unnamed = sorted(id for id in ids if id not in patients)
    if 0 < len(unnamed) < len(ids):
        raise UnnamedPatientsError(
            f"Rows {listing(unnamed)} have no patient, though other rows do, so one person could count as "
            "two. Fill in their patient (#N/A or a repeated NA is none), or empty that column in every "
            "table to go by the DICOM headers."
        )
    return not unnamed


def _identities(images: Mapping[str, str]) -> tuple[dict[str, int], dict[str, str]]:
    """Each film's person, as a number, and its StudyInstanceUID, where these are no placeholders."""
    headers = {id: found for id, image in images.items() if (found := identity_at(Path(image)))}
    are_several = len(headers) > MOST_FILMS_OF_ONE or any(
        len({getattr(one.person, fact) for one in headers.values()} - {"", None}) > 1 for fact in _OF_A_PERSON
    )
    by_number: dict[str, dict[Person, list[str]]] = {}
    for id, one in headers.items():
        if one.person.number:  # systems pad a number differently
            by_number.setdefault(one.person.number.lstrip("0"), {}).setdefault(one.person, []).append(id)
    marks: list[tuple[str, Hashable]] = []
    for films_of in (own for own in by_number.values() if len(own) <= MOST_PEOPLE_OF_ONE_NUMBER):
        for person, ids in films_of.items():
            marks += [(id, person) for id in ids]
            marks += [(ids[0], other) for other in films_of if not are_strangers(person, other)]
    groups = joined({id for id, _ in marks}, marks)
    people = {id: number for number, ids in enumerate(groups) for id in ids}
    if are_several and len(people) == len(headers) and len(groups) == 1:
        people = {}
    examinations = {id: one.study for id, one in headers.items()}
    if (are_several or len(headers) == len(images)) and len(set(examinations.values())) == 1:
        examinations = {}
    return people, {id: uid for id, uid in examinations.items() if uid}


def joined(ids: Iterable[str], marks: Iterable[tuple[str, Hashable]]) -> list[list[str]]:
    """The groups of films that a chain of shared marks links, sorted."""
    group_of, first_with = {id: [id] for id in ids}, dict[Hashable, str]()
    for id, mark in marks:
        small, large = sorted((group_of[id], group_of[first_with.setdefault(mark, id)]), key=len)
        if small is not large:
            large += small
            group_of |= dict.fromkeys(small, large)
    return sorted(sorted(group) for id, group in group_of.items() if group[0] == id)
