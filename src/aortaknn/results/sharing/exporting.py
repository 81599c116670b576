"""Writing a shared copy. No file is copied: each is made anew from coded rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, scratch_folder
from aortaknn._base.tables import writing_rows
from aortaknn.detector.pictures.raster import write_picture
from aortaknn.evaluation.headings import ADJUDICATOR, ROLE
from aortaknn.io.identity import parse_day
from aortaknn.io.names import folded
from aortaknn.results.change import Patient
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.grouping import grouping, spelt_column
from aortaknn.results.outputs import Outputs
from aortaknn.results.readings_table import finished_readings, grade_cells
from aortaknn.results.records import FilmSummary, Row
from aortaknn.results.register import Register, keep_register, read_register
from aortaknn.results.report.facts import read_facts
from aortaknn.results.report.page import write_shared_report
from aortaknn.results.sharing import allowed
from aortaknn.results.sharing.codes import Codes, read_codes
from aortaknn.results.sharing.coding import Coding
from aortaknn.results.sharing.destination import Destination
from aortaknn.results.sharing.pictures import NOT_THERE, cropped_overlay
from aortaknn.results.tables import free_titles, read_patients, score_rows, standing_record
from aortaknn.results.visits import places
from aortaknn.scoring.grades import Reading


@dataclass(frozen=True)
class Exported:
    films: int
    patients: int
    withheld: dict[str, str]  # the folder's id → why the copy has no picture of it
    kept: list[str]  # of the sheet's own columns
    left_behind: list[str]
    warnings: list[str]


def export(root: StrPath, out: StrPath, *, keep: Iterable[str] = (), progress: bool = False) -> Exported:
    """`keep` names the sheet's own columns that go too."""
    folder = ResultsFolder(root)
    if not folder.outputs.index.exists():
        raise InputError(
            f"{root} holds no scores with their records. Name a folder that `predict` or a study wrote."
        )
    destination = Destination(out, folder.real_root)
    with folder.lock, scratch_folder() as scratch:
        films = _finished_films(folder)
        columns = [film.columns for film in films]
        kept = list(dict.fromkeys(filter(None, (spelt_column(name, columns, "--keep") for name in keep))))
        by = column if (column := grouping(folder)) in (*kept, "modality") else None
        register, codes = read_register(folder, films), read_codes(folder)
        patients = read_patients(folder, films, register)
        readings = [grades for grades, _ in finished_readings(folder, films)]
        codes.extend(
            [film.id for film in films], [one.name for one in patients], [one.reader for one in readings]
        )
        # Before any code is used, so that no copy exists without its key.
        warnings = keep_register(folder, register) + codes.keep(folder)
        coding, staged = Coding(codes, films, places(register, films), kept), Outputs(scratch)
        scores = dict(zip((film.id for film in films), score_rows(folder, films, register), strict=True))
        films.sort(key=lambda film: codes.films[film.id])  # the folder's order may be that of the names
        coded_patients = coding.patients(patients)

        withheld = _write_overlays(folder, films, coding, staged, progress)
        _write_scores(staged.scores, films, scores, coding, kept, withheld)
        _write_changes(staged.change, coded_patients, kept)
        _write_deposits(staged.deposits, folder, films, coding)
        _write_readings(staged.readings, readings, codes)
        facts = coding.facts(read_facts(folder, films), coded_patients, by)
        write_shared_report(staged, facts, {codes.films[id]: why for id, why in withheld.items()})
        destination.replace_with(staged.root)
    titles = dict.fromkeys(title for own in columns for title, _ in own)
    left_behind = [
        title for title in titles if title not in kept and title.casefold() not in allowed.SCORE_COLUMNS
    ]
    warnings += _cautions(films, kept, register)
    if grouping(folder) and not by:
        warnings.append(f"The copy's report is not split by {column!r}, since that column was not kept.")
    return Exported(len(films), len(patients), dict(sorted(withheld.items())), kept, left_behind, warnings)


def _finished_films(folder: ResultsFolder) -> list[FilmSummary]:
    folder.refuse_unfinished()
    if folder.outputs.removal.exists():
        raise InputError(
            "A removal from this folder was interrupted. Run that `aortaknn remove` again first."
        )
    return folder.films()


def _write_overlays(
    folder: ResultsFolder, films: Sequence[FilmSummary], coding: Coding, staged: Outputs, progress: bool
) -> dict[str, str]:
    withheld = {}
    for film in tqdm(films, unit="film", disable=not progress):
        record, coded = folder.record(film.id), coding.film(film.id)
        picture = cropped_overlay(folder, record, coded) if record else NOT_THERE
        if isinstance(picture, str):
            withheld[film.id] = picture
        else:
            write_picture(staged.overlay(coded.id), picture)
    return withheld


def _write_scores(
    path: Path,
    films: Sequence[FilmSummary],
    scores: Mapping[str, Row],
    coding: Coding,
    kept: Sequence[str],
    withheld: Mapping[str, str],
) -> None:
    ours = (*allowed.SCORE_COLUMNS, "picture_withheld")
    titles = dict(zip(free_titles(tuple(kept), ours), kept, strict=True))
    rows = [
        coding.score(scores[film.id])
        | {"picture_withheld": withheld.get(film.id)}
        | {title: film.cell(name) for title, name in titles.items()}
        for film in films
    ]
    _write(path, [*ours, *titles], rows)


def _write_changes(path: Path, patients: Sequence[Patient], kept: Sequence[str]) -> None:
    """A kept column goes here too, if it is the same in all of each patient's films."""

    def is_constant(name: str) -> bool:
        return all(
            len({one.film.cell(name) for visit in patient.visits for one in visit.films} - {None}) < 2
            for patient in patients
        )

    names = tuple(filter(is_constant, kept))
    titles = dict(zip(free_titles(names, allowed.CHANGE_COLUMNS), names, strict=True))
    rows = [
        row
        | {title: patient.group(name) for title, name in titles.items()}
        | {"data": "; ".join(filter(None, dict.fromkeys(visit.chosen.film.note for visit in patient.visits)))}
        for patient in patients
        for row in patient.changes()
    ]
    _write(path, [*allowed.CHANGE_COLUMNS, *titles], rows)


def _write_deposits(path: Path, folder: ResultsFolder, films: Sequence[FilmSummary], coding: Coding) -> None:
    rows, readings = [], folder.readings()
    for film in films:
        coded = coding.film(film.id)
        if whole := standing_record(folder, film, readings.get(film.id, [])):
            rows += [row | {"id": coded.id, "data": coded.note} for row in whole.deposits]
    _write(path, allowed.DEPOSIT_COLUMNS, rows)


def _write_readings(path: Path, readings: Sequence[Reading], codes: Codes) -> None:
    rows = [
        {"id": codes.films[one.id], "reader": codes.readers[one.reader], **grade_cells(one)}
        | {ROLE: ADJUDICATOR if one.adjudicates else "reader"}
        for one in readings
    ]
    if rows:
        _write(path, allowed.READING_COLUMNS, sorted(rows, key=lambda row: (row["id"], row["reader"])))


def _write(path: Path, columns: Sequence[str], rows: Sequence[Row]) -> None:
    with writing_rows(path, [*columns, *["data"] * any(row.get("data") for row in rows)]) as write:
        write(rows)


def _cautions(films: Sequence[FilmSummary], kept: Sequence[str], register: Register) -> list[str]:
    people = [entry.identity.person for entry in register.entries.values() if entry.identity]
    names = {*register.patients().values(), *(text for one in people for text in (one.number, one.name))}
    telling = set(map(folded, names)) - {""}
    return [
        f"The column {title!r} holds dates, or patients' names or numbers. It was copied as you asked."
        for title in kept
        if any(parse_day(cell) or folded(cell) in telling for film in films if (cell := film.cell(title)))
    ]
