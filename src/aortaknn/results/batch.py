"""The films of one call of `predict`, each scored if it is due and kept as soon as it is done."""

import shutil
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import thread_count
from aortaknn._base.storage import real, scratch_folder
from aortaknn.io import file_token
from aortaknn.results.enrolling import other_film
from aortaknn.results.folder import left_alone
from aortaknn.results.gathering import Gathering
from aortaknn.results.records import FilmRecord, Row
from aortaknn.results.scorer import Scorer, Task
from aortaknn.results.views import update_tables
from aortaknn.results.workers import Staged, in_workers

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
    reviewed: dict[str, Row] = field(default_factory=dict)  # id → its row as readers have left it
    left_out: dict[str, str] = field(default_factory=dict)  # the path of a file in a folder → why
    remaining: list[str] = field(default_factory=list)  # the ids of the other films in the folder
    gone: list[str] = field(default_factory=list)  # those of them whose images have left their paths


class Batch:
    """Decides which films need scoring, and keeps each result. Only this process writes to the folder."""

    def __init__(self, scorer: Scorer, given: Gathering) -> None:
        self._scorer, self._given, self._folder = scorer, given, given.folder
        self._outcome = Outcome(
            warnings=given.warnings,
            left_out={str(path): why.reason for path, why in given.found.left_out.items()},
        )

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
        for task in tasks:
            score, explanations, warnings, failure = ended[task.row.id]
            if failure:
                outcome.failures[task.row.id] = failure
            else:
                outcome.scores.append(score)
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
        if not record.failure:
            self._outcome.skipped.append(id)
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
                if problem := other_film(folder, row, earlier):  # another run was quicker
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
