"""What is not known of a folder's patients and visits, and how to give it. No header is quoted."""

from collections import defaultdict
from collections.abc import Sequence

from aortaknn.io.identity import parse_day
from aortaknn.io.names import listing
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import FilmSummary
from aortaknn.results.register import Register, read_register
from aortaknn.results.tables import read_patients


def visit_warnings(folder: ResultsFolder, films: Sequence[FilmSummary]) -> list[str]:
    """A sheet may name its patients only for the folds' sake, so it needs no visits unless some have one."""
    register = read_register(folder, films)
    known, patients = register.patients(), read_patients(folder, films, register)
    is_over_time = any(film.cell("visit") for film in films) or any(len(one.visits) > 1 for one in patients)
    named = {film.patient for film in films}
    found = {
        "No sheet or header says whose these films are, so they are in no patient's change: {}. A PatientID "
        "such as ANONYMOUS is no one's. Give them a `patient` in a sheet.": [
            film.id for film in films if is_over_time and film.id not in known and not film.failure
        ],
        "These share a PatientID, but their hospitals, names, births or sexes leave doubt that they are one "
        "person, so they were kept apart: {}. To join any, give their films one `patient` in a sheet.": (
            _namesakes(register, films)
        ),
        "These patients have films whose visit is not known, and which are in no change: {}. A date is "
        "missing or seems made up, or the headers may be of two people. In a sheet, check the `patient` of "
        "each of their films, and give it a `visit`.": [
            one.name for one in patients if one.unplaced and (is_over_time or one.name not in named)
        ],
        "The order of these patients' visits is not known, so they have no change: {}. Number the visits in "
        "the sheet, or give each film a `date` or `days`.": [
            one.name for one in patients if not one.is_ordered
        ],
        "These films' `date` was not used: {}. Write it with the year first, as 2024-03-31.": [
            film.id for film in films if (cell := film.cell("date")) and not parse_day(cell)
        ],
        "These patients have films of one visit whose scores differ beyond error: {}. Review them.": [
            one.name for one in patients if any(visit.disagrees for visit in one.visits)
        ],
    }
    return [text.format(listing(names)) for text, names in found.items() if names]


def _namesakes(register: Register, films: Sequence[FilmSummary]) -> list[str]:
    """The codes that share a PatientID with another."""
    codes = defaultdict(set)
    for entry in (register.entries[film.id] for film in films):
        if entry.code and entry.identity:
            codes[entry.identity.person.number.lstrip("0")].add(entry.code)
    return [code for own in codes.values() if len(own) > 1 for code in sorted(own)]
