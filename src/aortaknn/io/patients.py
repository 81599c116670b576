"""Which films are of one person, by their DICOM headers or by what tables call them.

In doubt films are joined: strangers in one fold do no harm, but one person in two flatters every figure.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn.io.guards import reading
from aortaknn.io.kinds import kind_of
from aortaknn.io.names import folded, listing
from aortaknn.io.tags import text

CODE = re.compile(r"patient-\d{3,}")

_OF_A_PERSON = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex")
_PLACEHOLDER = re.compile(
    r"(ANON(YM[A-Z]*)?|DEIDENTIFIED|REMOVED|REDACTED|UNKNOWN|NONE|NULL|NA|NO|X+|0+)?(PATIENT)?(ID)?"
)
_MOST_FILMS_OF_ONE = 10  # a cohort with more is of several people, whatever its headers say


class UnnamedPatientsError(InputError):
    """Some films have a patient, and others have none."""


def patient_code(number: int) -> str:
    return f"patient-{number:03d}"


def header_patients(
    images: Mapping[str, str], named: Mapping[str, str] | None = None
) -> tuple[dict[str, str], list[str]]:
    """From id → image: (id → patient, the ids of the films that no PatientID or name accounts for).

    Every film has a patient, or none has if nothing is known. It is that of a `named` film of the same
    person, or else a code. Codes are counted in the order of the films' ids, so they reveal no header.
    """
    named, (people, examinations) = named or {}, _identities(images)
    groups = joined(images, [*people.items(), *examinations.items()])
    if not (named or people or len(groups) < len(images)):
        return {}, sorted(images)
    taken = set(map(folded, named.values()))
    codes = (code for number in count(1) if (code := patient_code(number)) not in taken)
    patients, unknown = dict[str, str](), list[str]()
    for films in groups:
        patients |= dict.fromkeys(films, next((named[id] for id in films if id in named), "") or next(codes))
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


def _identities(images: Mapping[str, str]) -> tuple[dict[str, tuple[str, str]], dict[str, str]]:
    """Each film's (PatientID, issuer), and its StudyInstanceUID, where these are no placeholders."""
    headers = {id: tags for id, image in images.items() if (tags := _tags(Path(image)))}
    are_several = len(headers) > _MOST_FILMS_OF_ONE or any(
        len({tags[name] for tags in headers.values()} - {""}) > 1 for name in _OF_A_PERSON
    )
    people = {
        id: (tags["PatientID"].lstrip("0"), tags["IssuerOfPatientID"])  # systems pad a number differently
        for id, tags in headers.items()
        if not _PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", tags["PatientID"]))
    }
    unissued = {number for number, issuer in people.values() if not issuer}  # it may be any issuer's
    people = {id: (number, "" if number in unissued else issuer) for id, (number, issuer) in people.items()}
    if are_several and len(people) == len(headers) and len(set(people.values())) == 1:
        people = {}
    examinations = {id: tags["StudyInstanceUID"] for id, tags in headers.items()}
    if (are_several or len(headers) == len(images)) and len(set(examinations.values())) == 1:
        examinations = {}
    return people, {id: uid for id, uid in examinations.items() if uid}


def _tags(path: Path) -> dict[str, str]:
    with suppress(InputError), reading(path):  # a damaged film fails later, by name
        if kind_of(path) == "DICOM":
            from aortaknn.io.dicom import header_of

            dataset = header_of(path)
            return {
                tag: text(dataset, tag) for tag in (*_OF_A_PERSON, "IssuerOfPatientID", "StudyInstanceUID")
            }
    return {}


def joined(ids: Iterable[str], marks: Iterable[tuple[str, Hashable]]) -> list[list[str]]:
    """The groups of films that a chain of shared marks links, sorted."""
    group_of, first_with = {id: [id] for id in ids}, dict[Hashable, str]()
    for id, mark in marks:
        small, large = sorted((group_of[id], group_of[first_with.setdefault(mark, id)]), key=len)
        if small is not large:
            large += small
            group_of |= dict.fromkeys(small, large)
    return sorted(sorted(group) for id, group in group_of.items() if group[0] == id)
