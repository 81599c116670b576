"""The steps that join several packages. Every other rule names a package's own function."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aortaknn._base.digests import checksums
from aortaknn._base.errors import InputError
from aortaknn._base.storage import read_summary, scratch_folder
from aortaknn.io import SheetRow
from aortaknn.io.names import printable
from aortaknn.io.sheet import OwnColumns
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.outputs import Outputs
from aortaknn.results.records import Index


def map_films(
    folder: ResultsFolder,
    model: list[Path],
    out: list[Path],
    sources: Sequence[Mapping[str, Any]],
    settings: Mapping[str, Any],
    note: str,
    is_applied: bool = False,
) -> list[str]:
    """Score films as `predict` does, and judge those that have a mask. No `model` is the bundled one."""
    from aortaknn.detector.model_file import load_model, model_digest
    from aortaknn.results.judging import judge
    from aortaknn.results.scorer import Scorer, Task
    from aortaknn.training.films import faults_of

    stored, said, errors = load_model(*model), list[str](), []
    note = "; ".join(filter(None, [note, stored.note_on_results if is_applied else ""]))
    file, finding = next(iter(model), None), sources[0]["find_landmarks"]
    scorer = Scorer(
        folder.real_root, stored.with_settings(settings), model_digest(stored), file, note, finding
    )
    for source, path in zip(sources, out, strict=True):
        row = SheetRow(**source["row"])
        trains = row.mask and not is_applied  # its faults stop the run, and its warnings have been given
        folder.custody.note_inputs(row.files)
        try:
            with scratch_folder() as staged:
                record = scorer(Task(row, faults_of(source)), Path(staged))
                if record.failure and trains:
                    raise InputError(record.failure)
                record = folder.keep(record, Path(staged))
        except InputError as error:
            errors.append(str(error))
            continue
        judge(folder, record, row, scorer.model.category_cutoffs).save(path)
        said += [f"Film {row.id!r} failed, and has no score. {record.failure}"] if record.failure else []
        said += [] if trains else record.warnings
    if errors:
        raise InputError("\n".join(errors))
    return said


def summarize_scores(
    folder: ResultsFolder,
    sheet: str,
    own_columns: Mapping[str, OwnColumns],
    warnings: list[str],
    by: str | None,
    without_patient: int,
) -> list[str]:
    """`warnings` are the plan's, and are kept for the report."""
    from aortaknn.results.gaps import visit_warnings
    from aortaknn.results.grouping import keep_grouping
    from aortaknn.results.left_out import keep_left_out_by_init
    from aortaknn.results.views import cohort_warnings, update_tables

    folder.custody.note_inputs([sheet])  # it may be the sheet of this folder's reviewed films
    for id, columns in own_columns.items():
        folder.describe(id, columns)
    index = Index(list(own_columns), list(map(printable, warnings)), without_patient=without_patient)
    index.save(folder.outputs.index)
    if (films := folder.films()) and all(film.is_unreadable for film in films):
        raise InputError(f"No film can be read. Is their disk mounted? {films[0].failure}")
    folder.follow_readings(films)
    keep_grouping(folder, by)
    keep_left_out_by_init(folder, Path(sheet))
    return update_tables(folder, films) + cohort_warnings(films) + visit_warnings(folder, films)


def summarize_agreement(
    folder: ResultsFolder,
    outputs: Outputs,
    mapped: list[Path],
    graded: list[Path],
    applied: list[Path],
    patients: Mapping[str, str],
    readings: Sequence[Mapping[str, Any]],
    has_masks: bool,
    dependent_masks: list[str],
    training: dict[str, Any] | None,
    note: str,
    seed: int,
) -> list[str]:
    """`training` describes a study that learnt from its readings, for the report."""
    from aortaknn.detector import load_model
    from aortaknn.results.comparing import Truth, write_comparison
    from aortaknn.results.judging import JudgedFilm, training_overlap
    from aortaknn.scoring.grades import Reading
    from aortaknn.training.graded import graded_warnings

    films, summaries = list(map(JudgedFilm.load, mapped)), list(map(read_summary, graded))
    if has_masks and not any(film.annotated for film in films):
        raise InputError("Every film with a mask has failed. Mend those rows, or empty their mask cells.")
    first = folder.record(films[0].score["id"])
    assert first and first.source
    facts: dict[str, Any] = {"warnings": graded_warnings(summaries, patients)}
    for model in map(load_model, applied):
        facts["warnings"] += training_overlap(
            model, filter(None, (folder.record(film.score["id"]) for film in films))
        )
    learnt_from = [summary for summary in summaries if not summary["failure"]]
    if training:
        counts = {"films": len(learnt_from), "patients": len({patients[one["id"]] for one in learnt_from})}
        facts["training"] = training | counts
    bundled = [one["bundled"] for one in learnt_from] if training else None
    truth = Truth(patients, [Reading(**one) for one in readings], dependent_masks, bundled, facts)
    return write_comparison(outputs, films, truth, first.source.category_cutoffs, seed, note)


def write_report(folder: ResultsFolder) -> list[str]:
    from aortaknn.results.views import update_report

    return update_report(folder, folder.films())


def record_settings(folder: ResultsFolder, settings: dict[str, Any], applied: list[Path]) -> None:
    """With a model's own value in the place of each that was left to it."""
    from aortaknn.results.provenance import write_settings

    if settings["model"]:
        from aortaknn.detector import load_model

        own = load_model(*applied).settings
        settings |= {key: value for key, value in own.items() if settings[key] is None}
    write_settings(folder, settings)


def record_inputs(
    folder: ResultsFolder, read: Mapping[str, str], unread: Sequence[str], ids: Sequence[str]
) -> None:
    """The plan has `read` the sheet and the readings. It has not read a model, or the simulated sheet."""
    from aortaknn.results.provenance import write_checksums

    out, others = folder.outputs, {**read, **checksums(unread)}
    for path in (*out.existing(out.graded("*")), *out.existing(out.examples("*"))):
        others |= read_summary(path).get("checksums", {})
    write_checksums(folder, filter(None, map(folder.record, ids)), Path.cwd(), others.items())


def summarize_votes(outputs: Outputs, folds: list[Path], note: str, seed: int) -> None:
    from aortaknn.studies.adaptive_metrics.protocol import FoldResult
    from aortaknn.studies.adaptive_metrics.tables import experiment_tables
    from aortaknn.studies.hubness.results import write_radiograph_votes

    tables = experiment_tables(map(FoldResult.load, folds), seed)
    write_radiograph_votes(outputs.hubness, tables.auc, tables.differences, tables.hubness, note)
