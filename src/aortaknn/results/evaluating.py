"""`evaluate`: a folder of results against masks and readers' grades. Nothing is trained or mapped."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from aortaknn._base.digests import checksums
from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, read_json, read_summary
from aortaknn._base.tables import read_table
from aortaknn.detector import load_model
from aortaknn.evaluation.entries import Codes
from aortaknn.io.patients import all_named, combined, header_patients, unknown_warnings
from aortaknn.io.sheet import named_patients
from aortaknn.results.comparing import Truth, write_comparison
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.judging import judge, training_overlap
from aortaknn.results.readings_table import finished_readings, readings_digest
from aortaknn.results.records import FilmSummary, real_path
from aortaknn.results.truths import GivenTruth, own_truth, read_truth
from aortaknn.results.views import scores_digest, update_report
from aortaknn.scoring import CATEGORY_CUTOFFS
from aortaknn.scoring.grades import category

_SEED = 0  # it matters only beyond 1,000 patients, who are left out in random groups


@dataclass(frozen=True, eq=False)
class Evaluation:
    agreement: pd.DataFrame  # as tables/reader_agreement.csv
    masks: pd.DataFrame | None  # as tables/agreement.csv, if there were masks
    warnings: list[str]


def evaluate(
    folder: StrPath,
    truth: StrPath | Iterable[StrPath] = (),
    *,
    category_cutoffs: Sequence[int] | None = None,
    calcium_label: str | None = None,
    progress: bool = False,
    missing: str | float | Iterable[str | float] = (),
) -> Evaluation:
    """Compare a folder's automatic results with masks or readers' grades, and write what is found into it.

    Parameters
    ----------
    folder : path
        What `predict` or the workflow wrote. An earlier evaluation there is replaced.
    truth : path, or iterable of paths, optional
        Tables of readings, or sample sheets with masks, grades or both. By default, the readings that were
        finished in `aortaknn review`. Only those that were blind are independent of the software.
    category_cutoffs : (int, int), optional
        The lowest AAC-24 that is moderate, and the lowest that is high. By default, those of the scores.
    calcium_label : str, optional
        Which label of an annotation is calcium, when it has several.
    progress : bool
        Whether to show a progress bar while masks are read.
    missing : str, number, or iterable of them
        Codes for a grade that is missing, such as 99. `read_readings` says how a table is read.

    Returns
    -------
    Evaluation
        `agreement` is the table for each pair of raters, `masks` the measures against masks or None, and
        `warnings` names the ids that match no film, among other things.

    Raises
    ------
    InputError
        Before anything is written: if a table has a fault, if no id matches, if only some of the films have
        a patient, or if a file that aortaknn did not write would be replaced.
    """
    results = ResultsFolder(folder)
    out, films = results.outputs, {film.id: film for film in results.films()}
    if not films:
        raise InputError(f"{out.root} holds no scores. Name a folder that `predict` or a study wrote.")
    results.refuse_unfinished()
    paths = [Path(truth)] if isinstance(truth, str | os.PathLike) else [Path(path) for path in truth]
    made_from = scores_digest(list(films.values()))
    if paths:
        given = read_truth(paths, films, Codes(missing))
    else:
        own = finished_readings(results, list(films.values()))
        given, made_from = (
            own_truth([grades for grades, _ in own], out.root),
            f"{made_from}+{readings_digest(own)}",
        )
    cutoffs = _cutoffs(films.values()) if category_cutoffs is None else tuple(category_cutoffs)
    category(None, cutoffs)  # refuses those that do not rise
    results.refuse_conflicts("evaluation", out.parts["evaluation"] if given.masks else out.reader_files)
    chosen = [films[id] for id in sorted({*given.masks, *(one.id for one in given.readings)})]
    if all(film.failure for film in chosen) and len({one.reader for one in given.readings}) < 2:
        raise InputError("No film that has a mask or a reading was scored, so there is nothing to compare.")
    patients, unknown = _patients(results, chosen, given)
    judged = [
        judge(results, film, given.masks.get(film.id), cutoffs, calcium_label)
        for film in tqdm(chosen, unit="film", disable=not (progress and given.masks))
    ]
    # A study that learnt from readings has said how, and has kept the bundled model's scores.
    facts = read_json(out.evaluation_facts) if out.evaluation_facts.exists() else {}
    graded = map(read_summary, out.existing(out.graded("*")))
    bundled = [one["bundled"] for one in graded if not one["failure"]] if "training" in facts else None
    facts["warnings"] = [*given.warnings, *unknown_warnings(unknown), *_cautions(results, chosen, given)]
    known = Truth(patients, given.readings, given.dependent_masks, bundled, facts)
    note = "; ".join(dict.fromkeys(film.note for film in chosen if film.note))
    with results.lock:
        with results.publishing("evaluation", made_from) as staged:
            warnings = write_comparison(staged, judged, known, cutoffs, _SEED, note)
            masks = read_table(staged.agreement) if staged.agreement.exists() else None
            if results.is_study and masks is None:  # its agreement with its own masks still holds
                for path in filter(Path.exists, out.mask_agreement_files):
                    (staged.root / out.relative(path)).parent.mkdir(exist_ok=True)
                    shutil.copyfile(path, staged.root / out.relative(path))
            out.stamp("evaluation").unlink(missing_ok=True)  # a study's next run goes back to its own truth
        warnings += update_report(results, results.films()) + results.custody.notices
    return Evaluation(read_table(out.reader_agreement), masks, warnings)


def _cutoffs(films: Iterable[FilmSummary]) -> tuple[int, ...]:
    used = {tuple(film.source.category_cutoffs) for film in films if film.source}
    if len(used) > 1:
        raise InputError("These films were scored with different cut-offs. Choose with --category-cutoffs.")
    return used.pop() if used else CATEGORY_CUTOFFS


def _patients(
    folder: ResultsFolder, films: Sequence[FilmSummary], given: GivenTruth
) -> tuple[dict[str, str], list[str]]:
    """(id → patient, by the tables or else by the headers; the ids of which neither says anything)."""
    named = combined(named_patients((film.id, film.patient or "") for film in films), given.patients)
    if all_named(ids := [film.id for film in films], named):
        return {id: named[id] for id in ids}, []
    rows = {film.id: film.source.row_in(folder.real_root) for film in films if film.source} | given.masks
    patients, unknown = header_patients({id: rows[id].image if id in rows else "" for id in ids})
    return patients or {id: id for id in ids}, unknown


def _cautions(folder: ResultsFolder, films: Sequence[FilmSummary], given: GivenTruth) -> list[str]:
    """What may make the figures mean less than they seem to."""
    cautions = []
    sources = {film.id: film.source for film in films if film.source}
    for id, row in given.masks.items():
        if id in sources and checksums([row.image]).get(row.image) != sources[id].checksums.get("image"):
            cautions.append(f"Row {id!r}: {row.image} is not the file that was mapped. Is it the same film?")
    for model in sorted({source.model for source in sources.values() if source.model}):
        if (path := Path(real_path(folder.real_root, model))).is_file():
            own = (film for film in films if film.source and film.source.model == model)
            cautions += training_overlap(load_model(path), own)
    return cautions
