"""`predict`: many films into one folder, each kept as soon as it is done."""

import os
import shutil
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from aortaknn._base.digests import checksums
from aortaknn._base.errors import InputError
from aortaknn._base.runtime import thread_count
from aortaknn._base.storage import StrPath, path_from, real, scratch_folder
from aortaknn.detector import Model, load_model, save_model
from aortaknn.detector.model_file import model_digest
from aortaknn.io import SheetRow, file_token
from aortaknn.io.header import header_at
from aortaknn.io.names import folded
from aortaknn.io.sheet import parse_spacing
from aortaknn.results import provenance
from aortaknn.results.folder import ResultsFolder, left_alone
from aortaknn.results.gathering import Gathering
from aortaknn.results.records import FilmRecord, FilmSummary, Index, Row, real_path
from aortaknn.results.scorer import Scorer, Task
from aortaknn.results.segmentations import check_writable
from aortaknn.results.views import cohort_warnings, update_report, update_tables
from aortaknn.results.workers import Staged, in_workers
from aortaknn.settings import CONFIG_FORMAT

_FILMS_A_WORKER = 3  # with fewer, starting a worker costs more than it saves
_FIRST_TABLES_SECONDS = 5
_TIME_ON_TABLES = 0.1  # the share of a run that may go to keeping the tables up to date


@dataclass
class Outcome:
    """Of the films that one call of `predict` was given, in their order."""

    scores: list[Row] = field(default_factory=list)  # the rows of tables/scores.csv that did not fail
    explanations: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # id → why
    skipped: list[str] = field(default_factory=list)  # the ids among `scores` that were already done
    redone: dict[str, list[str]] = field(default_factory=dict)  # id → what had changed since it was scored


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
    _enrol(folder, rows)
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
    outcome = _Batch(scorer, given).run(cores, progress)
    with folder.lock:
        outcome.warnings += _sum_up(folder, scorer, folder.films()) + folder.custody.notices
    return outcome


def _enrol(folder: ResultsFolder, rows: Sequence[SheetRow]) -> None:
    """Give the films their places in the tables, or refuse before anything is written."""

    def refuse_conflicts() -> None:
        out, spellings = folder.outputs, {folded(id): id for id in folder.index().ids}
        problems = folder.custody.problems(out.score_tables, folder.receipt("scores").files)
        for part in ("settings", "checksums"):
            problems += folder.custody.problems(out.parts[part], folder.receipt(part).files)
        for row in rows:
            record = folder.record(row.id)
            if (twin := spellings.get(folded(row.id), row.id)) != row.id:
                problems.append(f"{out.root} already has {twin!r}, which is too like {row.id!r}. Rename it.")
            elif problem := _other_film(folder, row, record):
                problems.append(problem)
            else:
                problems += folder.custody.problems(
                    out.film_files(file_token(row.id)), record.files if record else {}
                )
        if problems:
            raise InputError("\n".join([*problems, "Nothing was written."]))

    if not folder.outputs.index.exists():  # a refusal leaves no lock file in a user's folder
        refuse_conflicts()
    with folder.lock:
        refuse_conflicts()
        ids = dict.fromkeys([*folder.index().ids, *(row.id for row in rows)])
        Index(list(ids), is_of_predictions=True).save(folder.outputs.index)


def _other_film(folder: ResultsFolder, row: SheetRow, record: FilmRecord | None) -> str | None:
    """The same content is the same film. So is the same path, unless the header shows that it is not."""
    if record is None or record.source is None or record.is_unreadable:
        return None
    taken, image = (
        f"{folder.outputs.root} already has {row.id!r}",
        real_path(folder.real_root, record.source.row.image),
    )
    advice = "Give it another id in a sheet, or name another folder."
    if image == os.path.realpath(row.image):
        header = record.examination and header_at(Path(row.image))
        if header and header.examination not in (None, record.examination):
            return f"{taken}, and {row.image} is now a film of another examination. {advice}"
    elif checksums([row.image]).get(row.image) not in (None, record.image_checksum):
        return f"{taken}, for {image}, and {row.image} is another file. {advice}"
    return None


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


class _Batch:
    """Decides which films need scoring, and keeps each result. Only this process writes to the folder."""

    def __init__(self, scorer: Scorer, given: Gathering) -> None:
        self._scorer, self._given, self._folder = scorer, given, given.folder
        self._outcome = Outcome(warnings=given.warnings)

    def run(self, cores: int | None, progress: bool) -> Outcome:
        tasks, outcome = self._given.tasks.values(), self._outcome
        ended, tables_due = {}, time.monotonic() + _FIRST_TABLES_SECONDS
        try:
            with scratch_folder() as scratch, closing(self._records(Path(scratch), cores)) as records:
                for record in tqdm(records, total=len(tasks), unit="film", disable=not progress):
                    ended[record.id] = record.score, record.explanations, record.warnings, record.failure
                    if (started := time.monotonic()) >= tables_due and len(ended) < len(tasks):
                        with suppress(InputError):  # a look at the table in Excel must not stop the run
                            self._update_tables()
                        tables_due = started + (time.monotonic() - started) / _TIME_ON_TABLES
        except BaseException:
            with suppress(OSError, InputError):  # the first error is the one to report
                self._update_tables()
            raise
        for id, (score, explanations, warnings, failure) in (
            (task.row.id, ended[task.row.id]) for task in tasks
        ):
            outcome.scores += [] if failure else [score]
            outcome.failures |= {id: failure} if failure else {}
            outcome.explanations += explanations
            outcome.warnings += warnings
        outcome.failures |= self._given.missing
        return outcome

    def _update_tables(self) -> None:
        with self._folder.lock:
            update_tables(self._folder, self._folder.films())

    def _records(self, scratch: Path, cores: int | None) -> Generator[FilmRecord, None, None]:
        due = []
        for number, task in enumerate(self._given.tasks.values()):
            if record := self._current(task):
                yield record
            else:
                due.append(Staged(task, scratch / str(number)))
        # A film during which an earlier run was killed, as for memory, must not keep the others waiting.
        due.sort(key=lambda staged: self._begun(staged.task).exists())
        workers, begun = min(cores or thread_count(), len(due) // _FILMS_A_WORKER), self._begin(due)
        if workers > 1 or (workers and cores):  # a worker keeps to one thread
            scored = in_workers(self._scorer, begun, workers)
        else:
            scored = ((staged, self._scorer(*staged)) for staged in begun)
        with closing(scored):
            for staged, record in scored:
                yield self._keep(staged, record)
                shutil.rmtree(staged.folder, ignore_errors=True)
                self._begun(staged.task).unlink(missing_ok=True)

    def _current(self, task: Task) -> FilmRecord | None:
        """The film's record, if nothing that decides it has changed. It follows files that have moved."""
        folder, id = self._folder, task.row.id
        if (record := folder.record(id)) is None or record.is_unreadable:
            return None
        then, now = record.made_from, self._scorer.made_from(task, source := self._scorer.source(task))
        lacks_segmentation = (
            self._scorer.segmentations and not folder.outputs.seg_nrrd(file_token(id)).exists()
        )
        changed = [name for name in then if then[name] != now.get(name)]
        if changed or not folder.is_whole(record) or (lacks_segmentation and not record.failure):
            self._outcome.redone[id] = changed or ["a missing file"]
            return None
        followed = replace(record, source=source, columns=self._given.columns.get(id, record.columns))
        if followed != record:
            with folder.lock:
                if folder.record(id) == record:  # else another run has replaced it
                    folder.save(followed)
        self._outcome.skipped += [] if record.failure else [id]
        edited = [
            path
            for path in folder.users_annotations(id, record.files)
            if folder.outputs.relative(path) in record.files
        ]
        told = [left_alone(id, path) for path in edited if not folder.custody.is_input(path)]
        return replace(followed, warnings=[*record.warnings, *told])

    def _keep(self, staged: Staged, record: FilmRecord) -> FilmRecord:
        folder, row = self._folder, staged.task.row
        try:
            with folder.lock:
                earlier = folder.record(row.id)
                if problem := _other_film(folder, row, earlier):  # another run was quicker
                    raise InputError(problem)
                if earlier:
                    record.columns, record.corners_of = earlier.columns, earlier.corners_of
                record.columns = self._given.columns.get(row.id, record.columns)
                own = folder.outputs.landmarks(file_token(row.id))
                is_given_here = real(own) == real(row.landmarks or "")
                if record.corners and (
                    is_given_here or not folder.custody.is_users(own, earlier.files if earlier else {})
                ):
                    record.corners_of = record.image_checksum
                record = folder.keep(record, staged.folder)
            if earlier and not earlier.failure and earlier.image_checksum != record.image_checksum:
                record.warnings.append(f"Row {row.id!r}: its image has changed, so its result was replaced.")
            return record
        except InputError as error:
            self._outcome.redone.pop(row.id, None)
            return self._scorer.failed(staged.task, error)

    def _begin(self, due: Iterable[Staged]) -> Iterator[Staged]:
        for staged in due:
            self._begun(staged.task).parent.mkdir(exist_ok=True)
            self._begun(staged.task).touch()
            yield staged

    def _begun(self, task: Task) -> Path:
        return self._folder.outputs.record(file_token(task.row.id)).with_suffix(".begun")
