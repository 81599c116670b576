"""Bringing all that is made from a folder's records up to date, after a command has changed them."""

from collections import defaultdict
from collections.abc import Sequence

from aortaknn._base.digests import digest
from aortaknn._base.errors import InputError
from aortaknn.io.cohort import mixed_plane_warnings
from aortaknn.io.names import listing
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.gaps import visit_warnings
from aortaknn.results.readings_table import finished_readings, readings_digest, write_readings_table
from aortaknn.results.records import FilmSummary
from aortaknn.results.register import keep_register, read_register
from aortaknn.results.tables import write_tables
from aortaknn.results.training_sheet import write_training_sheet

_MOST_TWINS_NAMED = 20


def update_tables(folder: ResultsFolder, films: Sequence[FilmSummary]) -> list[str]:
    """Returns what to warn of."""
    warnings = keep_register(folder, register := read_register(folder, films))
    write_tables(folder, films, register)
    for title, path, write in (
        ("table of readings", folder.outputs.readings, write_readings_table),
        ("sheet of reviewed films", folder.outputs.review.sheet, write_training_sheet),
    ):
        try:
            if not folder.custody.is_input(path):
                write(folder, films)
        except InputError as error:
            warnings.append(f"The {title} is not up to date: {error}")
    return warnings


def update_report(folder: ResultsFolder, films: Sequence[FilmSummary]) -> list[str]:
    """Returns what to warn of. An evaluation of scores that have since changed is set aside first."""
    from aortaknn.results.report import write_report

    out, said = folder.outputs, []
    scores, _, readings = (folder.receipt("evaluation").made_from or "").partition("+")
    has_other_readings = readings and readings != readings_digest(finished_readings(folder, films))
    if has_other_readings or (scores and scores != scores_digest(films)):
        folder.retire("evaluation")
        changed = "readings" if has_other_readings else "scores or patients"
        said.append(f"The {changed} have changed, so the evaluation of {out.root} must be run again.")
    if not folder.custody.displaces and folder.custody.is_users(out.report, folder.receipt("report").files):
        return [*said, f"{out.report} is your own file, so no report was written."]
    with folder.publishing("report") as staged:
        write_report(folder, films, cohort_warnings(films) + visit_warnings(folder, films), staged.report)
    return said


def scores_digest(films: Sequence[FilmSummary]) -> str:
    """Of all that an evaluation rests on. Its intervals depend on who is one patient."""
    return digest([(film.score, film.patient) for film in films])


def cohort_warnings(films: Sequence[FilmSummary]) -> list[str]:
    """Of what shows only when the films are taken together."""
    ids: dict[str | None, list[str]] = defaultdict(list)
    for film in films:
        for mark in (film.pixel_digest, film.exposure, film.image_checksum):
            ids[mark] += [film.id] if mark and not film.failure else []
    warnings = mixed_plane_warnings((film.id, film.plane) for film in films)
    if twins := list(dict.fromkeys(tuple(same) for same in ids.values() if len(same) > 1)):
        each = "; of ".join(listing(same) for same in twins[:_MOST_TWINS_NAMED])
        warnings.append(f"Images that have more than one row: {len(twins)}, such as that of {each}.")
    return warnings
