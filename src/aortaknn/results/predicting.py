"""`predict`: many films into one folder."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, path_from
from aortaknn.detector import Model, load_model, save_model
from aortaknn.detector.model_file import model_digest
from aortaknn.io.sheet import parse_spacing
from aortaknn.results import provenance
from aortaknn.results.batch import Batch, Outcome
from aortaknn.results.enrolling import enrol
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.gathering import Gathering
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
) -> Outcome:
    """Map and score films, and add them to a folder of predictions.

    Parameters
    ----------
    model : Model, path or None
        None is the bundled model.
    inputs : path, or iterable of paths
        Sample sheets, images, or folders of images. A sheet's masks are not read. Of a folder, what is by
        its header no lateral radiograph is left out, with a warning.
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

    Returns
    -------
    Outcome
        A film that cannot be scored is among its `failures`, and does not stop the others.

    Raises
    ------
    InputError
        Before anything is written: if a sheet or the model cannot be read, if an id is already in `out`
        for another file, or if a file that `predict` did not write would be replaced.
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
    if segmentations:
        check_writable(rows)
    folder.custody.note_inputs([*paths, *(path for row in rows for path in row.files)])
    enrol(folder, rows)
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
        outcome.warnings += _sum_up(folder, scorer, folder.films()) + folder.custody.notices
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
