"""`predict`: many films into one folder."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, path_from
from aortaknn.detector import Model, load_model, save_model
from aortaknn.detector.model_file import model_digest
from aortaknn.io.sheet import parse_spacing
from aortaknn.results import provenance
from aortaknn.results.batch import Batch, Outcome
from aortaknn.results.consensus import reviewed_score
from aortaknn.results.enrolling import enrol
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.gaps import visit_warnings
from aortaknn.results.gathering import Gathering
from aortaknn.results.grouping import keep_grouping, spelt_column
from aortaknn.results.left_out import update_left_out
from aortaknn.results.records import FilmSummary
from aortaknn.results.scorer import Scorer
from aortaknn.results.segmentations import check_writable
from aortaknn.results.views import cohort_warnings, update_report, update_tables
from aortaknn.settings import CONFIG_FORMAT


def predict(
    model: Model | StrPath | None,
    inputs: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    spacing_mm: float | str | None = None,
    anterior: str | None = None,
    progress: bool = False,
    find_landmarks: bool | None = None,
    cores: int | None = None,
    segmentations: bool = False,
    by: str | None = None,
) -> Outcome:
    """Map and score films, and add them to a folder of predictions.

    Parameters
    ----------
    model : Model, path or None
        None is the bundled model.
    inputs : path, or iterable of paths
        Sample sheets, images, or folders or zip archives of images. A sheet's masks are not read. The notes
        below say what is left out of a folder or an archive.
    out : path
        The folder to write to. Its other films are kept, and a film that is already there from the same
        inputs and model is skipped.
    spacing_mm : float or str, optional
        The pixel size of films that give none: 0.2, or "ROWxCOLUMN".
    anterior : "left" or "right", optional
        Where the belly is in films without landmarks, or a side in their row or header.
    progress : bool
        Whether to show a progress bar.
    find_landmarks : bool, optional
        Whether to find the corners of films that have none, and to estimate a missing pixel size from the
        vertebrae. By default yes.
    cores : int, optional
        How many films to score at once. By default OMP_NUM_THREADS, or else every core.
    segmentations : bool
        Whether to write the calcium also as segmentations/<id>.seg.nrrd and, for a DICOM film, as a DICOM
        SEG. That needs the `seg` extra, and carries the patient's identifiers.
    by : str, optional
        A sheet's column, such as arm or site, by which the report splits the patients' mean change. The
        folder keeps it for later runs, until another is given, or "".

    Returns
    -------
    Outcome
        A film that cannot be scored is among its `failures`, and does not stop the others.

    Raises
    ------
    InputError
        Before anything is written: if a sheet or the model cannot be read, if an id is already in `out`
        for another file, or if a file that `predict` did not write would be replaced.

    Notes
    -----
    A folder is searched at any depth, less hidden files and aortaknn's own results. Each file that is left
    out is in tables/left_out.csv, with its reason. `aortaknn init` sorts a folder by the same rules.

    Views. Frontal and oblique views are left out, as are other modalities, reports, screenshots,
    segmentations and a viewer's pictures. The view is that of ViewCodeSequence, read by its SNOMED code, and
    of ViewPosition. Where those state none, it is that of SeriesDescription, or else of ProtocolName, in any
    of the usual languages. A film is kept if it states no view, if its description names several, or if its
    description names only a lateral one.

    Parts of the body. A film is left out if its SeriesDescription names another part than the lumbar spine or
    the abdomen. If that names none, AnatomicRegionSequence, BodyPartExamined and ProtocolName are read, and a
    film that any of them calls lumbar is kept. A DXA scan goes by its protocol. It is known by its Modality,
    its maker and model, or a description such as VFA.

    Copies. Files of one PatientID and StudyDate are one exposure if they have the same pixels, the same
    IrradiationEventUID or the same source in SourceImageSequence, or if they are a raw and a processed film
    of the same second. The one that has a row already is scored. Otherwise a readable file is preferred,
    then a processed, a lossless, an original and a larger one. Equal images under two patients or days each
    get a row and a warning. So do equal pictures without a header, unless one is the other's zipped namesake.

    Archives. A zip archive counts as a folder, and nothing is unpacked to disk. It may hold 100,000 files of
    up to 500 MB each, in archives up to 3 deep. If they come to over 500 MB, that may be at most 100 times
    the archive's size. What is over a limit, has a password, or is packed by another method than Deflate is
    left out, and so are archives of other kinds.
    """
    if cores is not None and cores < 1:
        raise InputError(f"cores is {cores}. Give at least 1.")
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    spacing = None if spacing_mm is None else parse_spacing(str(spacing_mm))
    is_bundled = model is None
    model = model if isinstance(model, Model) else load_model(model)
    if (folder := ResultsFolder(out)).is_study:
        raise InputError(f"{out} holds a study's own results. Name another folder to write to.")
    given = Gathering(folder, anterior, spacing).of(paths)
    if not (rows := [task.row for task in given.tasks.values()]):
        return Outcome(warnings=given.warnings, failures=given.missing)
    columns = chain(given.columns.values(), (film.columns for film in folder.each_film()))
    column = spelt_column(by, columns, "--by")
    if segmentations:
        check_writable(rows)
    folder.custody.note_inputs([*paths, *(path for row in rows for path in row.files)])
    enrol(folder, rows)
    with folder.lock:
        update_left_out(folder, given.found, {Path(row.image): row.id for row in rows})
        if by is not None:
            keep_grouping(folder, column)
    digest = model_digest(model)
    model_file = (
        None if is_bundled or digest == model_digest(load_model()) else folder.outputs.used_model(digest)
    )
    if model_file and not model_file.exists():  # `review` maps a film again when its corners move
        save_model(model_file, model)
    scorer = Scorer(
        folder.real_root,
        model,
        digest,
        model_file,
        model.note_on_results,
        find_landmarks is not False,
        segmentations,
    )
    outcome = Batch(scorer, given).run(cores, progress)
    with folder.lock:
        outcome.warnings += _sum_up(folder, scorer, films := folder.films()) + folder.custody.notices
        readings, tolerance = folder.readings(), folder.tolerance
        for film in (film for film in films if film.id in readings and film.id in given.tasks):
            outcome.reviewed[film.id] = reviewed_score(film, readings[film.id], tolerance)
        outcome.warnings += visit_warnings(folder, folder.films())
    outcome.remaining, outcome.gone = given.others()
    return outcome


def _sum_up(folder: ResultsFolder, scorer: Scorer, films: Sequence[FilmSummary]) -> list[str]:
    """Write all that is of every film in the folder. Returns what to warn of."""
    model, warnings = scorer.model, update_tables(folder, films) + cohort_warnings(films)
    if others := sum(not film.failure and film.score["model"] != scorer.model_digest for film in films):
        warnings.append(
            f"Other films in {folder.outputs.root} were scored by another model: {others}. "
            "See the `model` column."
        )
    named = path_from(folder.real_root, scorer.model_file) if scorer.model_file else "bundled"
    settings = {"config_format": CONFIG_FORMAT, "model": named, "find_landmarks": scorer.find_landmarks}
    provenance.write_settings(folder, settings | model.settings)
    provenance.write_checksums(folder, films, seen_from=folder.real_root)
    return warnings + update_report(folder, films)
