"""What each of the workflow's files was made from, so that no outdated result passes for a current one.

Snakemake redoes the outdated files that a run asks for. The ledger sets aside the outdated results that it
does not ask for: a removed row's map, or the model of earlier settings. A film or a part of the folder is
current while its job's own file, in work/, is there and was made from what the study now has.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from aortaknn._base.digests import digest, fingerprint
from aortaknn._base.errors import InputError
from aortaknn._base.storage import read_json, write_json, write_text
from aortaknn._base.versions import REPORTING
from aortaknn.io.names import listing
from aortaknn.io.study import missing_files
from aortaknn.pipeline.study import Study
from aortaknn.results.claims import summed_up
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.upgrading import PREDICTED, STUDY_LIST

_MARKS = Path(".snakemake/aortaknn")
_EXPERIMENT = {"feature_sets", "metrics", "votes", "neighbors"}
_READINGS = {"readings", "missing"}
_SCORING = {"min_deposit_mm2", "category_cutoffs"}
# A stage is a file of rules. These are the settings that neither it nor anything before it reads.
_UNREAD = {
    "simulating": {"detector", *_READINGS, "model", *_EXPERIMENT, *_SCORING},
    "films": {"detector", *_READINGS, *_EXPERIMENT, *_SCORING},
    "paper": {"detector", *_READINGS, *_SCORING},
    **dict.fromkeys(("readings", "model", "maps", "applying", "scores", "baselines"), _EXPERIMENT),
}
_OF_EVERY_FILM = ("scores", "report", "provenance")


def mark(*name: object, renew: bool = False) -> str:
    """An input that lies beside Snakemake's own records. A new one is newer than every output.

    Without a record of an output, Snakemake takes it for a current one. A mark is lost with the records.
    """
    path = _MARKS / f"{digest(list(map(str, name)))}.mark"
    if renew or not path.exists():
        write_text(path, f"{time.time_ns()}\n")
    return str(path)


class Job(NamedTuple):
    stage: str
    film: str | None
    files: Sequence[str]  # its outputs and its log
    due: bool  # whether this run will do it


class Ledger:
    def __init__(self, folder: ResultsFolder, study: Study, datasets: Sequence[str] = ()) -> None:
        self._folder, self._out, self._study, self.datasets = folder, folder.outputs, study, datasets
        self._last_run = _MARKS / f"{digest(str(self._out.root))}.json"
        self._signature = cache(self._made_from)
        if folder.index().is_of_predictions or (self._out.root / PREDICTED).exists():
            raise InputError(
                f"Config key 'outdir': {self._out.root} holds the results of `aortaknn predict`, which a run "
                "would overwrite. Name another folder."
            )

    def review_results(self) -> list[str]:
        """Before Snakemake plans: make it redo what it cannot know to be amiss. Returns what to warn of."""
        out, study, lost = self._out, self._study, []
        if (out.root / STUDY_LIST).exists():  # only a dry run leaves it so
            return [f"{out.root} is from an earlier release. A run converts it, and makes its results again."]
        for film in study.mapped:
            if not (record := self._folder.record(id := study.rows[film].id)):
                out.mapped(film).unlink(missing_ok=True)
            elif not (record.is_unreadable or study.simulated):
                lost += study.faults.get(id) or missing_files([study.rows[film]])
            if record and not self._folder.is_whole(record):
                out.mapped(film).unlink(missing_ok=True)
        if lost:
            more = [f"There are {len(lost) - 5} more."] * (len(lost) > 5)
            advice = "Nothing was changed. Mount the disk, or mend or remove those rows."
            raise InputError("\n".join([*lost[:5], *more, advice]))
        for part in out.parts:  # one without its stamp has a job that failed, or was remade by `evaluate`
            if out.receipt(part).exists() and not out.stamp(part).exists():
                mark(out.root, part, renew=True)
        claims = self._folder.receipt("scores").files
        edited = (self._folder.custody.is_users(path, claims) for path in out.score_tables)
        if out.existing(out.review.reading("*")) and any(edited):  # `review` could not bring them up to date
            mark(out.root, "scores", renew=True)
        if self._known["inputs"] or not out.ledger.exists():
            return []
        for name in ((), *((part,) for part in out.parts)):
            mark(out.root, *name, renew=True)
        return [
            f"Snakemake has no record here of how {out.root} was made, so what is asked for is made again."
        ]

    def forecast(self, jobs: Iterable[Job]) -> list[str]:
        """What `start` would say."""
        _, parts, films = self._sort(list(jobs))
        names = [name for part in parts for name in self._folder.receipt(part).files]
        names = self._folder.custody.movable([*names, *(name for own in films for name in own)])
        moved = f"Outdated results would be moved to {self._out.outdated}: {summed_up(names)}."
        return [*self._changes(), *[moved] * bool(names)]

    def start(self, jobs: Iterable[Job]) -> list[str]:
        """Set aside what is outdated and no part of this run, and list what it may write. Returns news."""
        jobs, out, changes = list(jobs), self._out, self._changes()
        entries, parts, films = self._sort(jobs)
        for part in parts:
            self._folder.retire(part)
        self._folder.custody.set_aside(name for own in films for name in own)
        # What is due goes now, so that it cannot pass for current if the run ends before its job does.
        due = [name for job in jobs if job.due for name in self._work_files(job) if name.startswith("work/")]
        for name in {*due, *set(self._listed["files"]) - entries.keys()}:
            _remove(out.root, name)
        run = digest(
            [self._study.settings, list(map(asdict, self._study.rows.values())), REPORTING.versions()]
        )
        write_json(out.ledger, {"run": run, "files": sorted(entries)})
        write_json(self._last_run, {"run": run, "inputs": self._inputs, "files": entries})
        return changes + self._folder.custody.notices

    def _sort(self, jobs: Sequence[Job]) -> tuple[dict[str, Any], list[str], list[list[str]]]:
        """(the working files that stay or will be made; the outdated parts; each outdated film's files)."""
        out, study = self._out, self._study
        self._folder.custody.note_inputs(
            [*study.inputs.paths.values(), *(path for row in study.rows.values() for path in row.files)]
        )
        entries = {
            name: (stage, film, signature)
            for name, (stage, film, signature) in self._known["files"].items()
            if signature == self._signature(stage, film) and (out.root / name).exists()
        }
        for job in jobs:
            entries |= dict.fromkeys(
                self._work_files(job), (job.stage, job.film, self._signature(job.stage, job.film))
            )
        parts = [part for part in out.parts if out.relative(out.stamp(part)) not in entries]
        tokens = [path.stem for path in out.existing(out.record("*"))]
        records = (
            self._folder.record(unquote(film))
            for film in tokens
            if out.relative(out.mapped(film)) not in entries
        )
        return entries, parts, [self._folder.files_of(record) for record in records if record]

    def _work_files(self, job: Job) -> Iterator[str]:
        results = self._results
        return (
            self._out.relative(path)
            for path in map(Path, job.files)
            if path not in results
            and (path.is_relative_to(self._out.work) or path.is_relative_to(self._out.logs))
        )

    @cached_property
    def _results(self) -> set[Path]:
        return set(self._out.study_files)

    @cached_property
    def _listed(self) -> dict[str, Any]:
        return _read(self._out.ledger, {"run": None, "files": []})

    @cached_property
    def _known(self) -> dict[str, Any]:
        """It lies beside Snakemake's records, and says nothing if the last run was from another folder."""
        nothing: dict[str, Any] = {"run": "", "inputs": {}, "files": {}}
        known = _read(self._last_run, nothing)
        return known if known["run"] == self._listed["run"] else nothing

    @cached_property
    def _inputs(self) -> dict[str, str]:
        """All that decides a result, by the names that a message gives them."""
        study = self._study
        return {
            **{f"the setting {key}": digest(value) for key, value in study.settings.items()},
            **{
                f"the file {path}": fingerprint([path])
                for path in (*study.inputs.paths.values(), *self.datasets)
            },
            **REPORTING.versions(),
            **{f"the film {row.id}": digest(study.source(film)) for film, row in study.rows.items()},
        }

    def _changes(self) -> list[str]:
        then, now = self._known["inputs"], self._inputs
        changed = [name for name in now | then if then and then.get(name) != now.get(name)]
        return [f"Changed since the last run: {listing(changed, str)}."] if changed else []

    def _made_from(self, stage: str, film: str | None) -> str:
        study = self._study
        if stage == "hubness":
            own = {
                key: value for key, value in study.settings.items() if key.startswith(("hubness_", "seed"))
            }
            return digest([own, self.datasets, fingerprint(self.datasets), REPORTING.versions()])
        if film is not None:
            return digest([self._signature(stage, None), film in study.rows and self._film(film)])
        unread = _UNREAD.get(stage)
        settings = {
            key: value
            for key, value in study.settings.items()
            if unread is None or not (key in unread or key.startswith("hubness_"))
        }
        made_from = [settings, REPORTING.versions(), list(map(self._film, study.labelled))]
        if stage not in ("simulating", "films", "paper"):
            made_from += [self._with_readings(study.graded), fingerprint(study.inputs.model_files)]
        if stage in _OF_EVERY_FILM:
            made_from += [self._with_readings(study.mapped), study.own_columns, study.warnings]
        return digest(made_from)

    def _with_readings(self, films: Sequence[str]) -> list[Any]:
        return [(self._film(film), list(map(asdict, self._study.readings(film)))) for film in films]

    def _film(self, film: str) -> str:
        study, fold = self._study, self._study.fold_of(film)
        held_out = study.held_out(fold) if fold and study.has_split else fold
        return digest([asdict(study.rows[film]), study.source(film), held_out])


def _read(path: Path, nothing: dict[str, Any]) -> dict[str, Any]:
    """A file that is missing or damaged says nothing, and all is then made again."""
    try:
        return nothing | read_json(path)
    except (OSError, ValueError, TypeError):
        return nothing


def _remove(root: Path, name: str) -> None:
    """A working file, which the workflow can make again."""
    if name.startswith(("work/", "logs/")) and ".." not in Path(name).parts:
        (root / name).unlink(missing_ok=True)
        with suppress(OSError):  # the folder holds other files
            for folder in Path(name).parents[:-1]:
                (root / folder).rmdir()
