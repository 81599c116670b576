"""One small study, with awkward names, is run once through the real workflow. Tests read or copy it."""

import fcntl
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import chdir, redirect_stderr, suppress
from dataclasses import dataclass
from functools import cache
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil
import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.enums import Quietness
from snakemake.settings.types import (
    ConfigSettings,
    DAGSettings,
    OutputSettings,
    ResourceSettings,
    SchedulingSettings,
)

from aortaknn._base.digests import digest
from aortaknn.settings import pipeline_root
from aortaknn.simulate import cohort_rows, write_film

# id → patient. The last film has no mask.
PATIENTS = {
    "007": "a",
    "7": "a",
    "NA": "a$(b)",
    "Müller 1": "a$(b)",
    "a$(b)": "a",
    "<b>x</b>": "a$(b)",
    "../x": "new",
}
CONFIG = """\
samples: my films/samples.csv
outdir: my results
data_note: Simulated images
points_per_image: 600
neighbors: 15
feature_sets: [all]
detector: {neighbors: 20}
"""


class Plan(NamedTuple):
    due: dict  # rule → how many of its jobs a run would start
    jobs: dict  # by first output
    said: str


def described(workflow):
    """Of each job: (its rule, all that it and the jobs before it are told, the ledger's signature of it)."""

    @cache
    def told(job):
        before = sorted(map(told, workflow.dag.dependencies[job]))
        return digest([job.rule.shellcmd, list(job.params), sorted(job.input), before])

    signature = workflow.globals["LEDGER"]._signature
    return {
        job.output[0]: (
            job.rule.name,
            told(job),
            signature(Path(job.rule.snakefile).stem, job.wildcards.get("film")),
        )
        for job in workflow.dag.jobs
        if job.output
    }


@dataclass
class StudyFolder:
    path: Path

    @property
    def out(self):
        return self.path / "my results"

    @property
    def films(self):
        return self.path / "my films"

    def command(self, *words):
        return [sys.executable, "-m", "aortaknn", "run", *map(str, words)]

    def run(self, *words, fails=False, environment=None, **options):
        """Returns all that was printed."""
        done = subprocess.run(
            self.command(*words),
            cwd=self.path,
            env=os.environ | (environment or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        assert (done.returncode != 0) == fails, done.stdout
        return done.stdout

    def plan(self, *targets, **config):
        """What Snakemake would do. It is asked in this process, and runs nothing."""
        with (
            pytest.MonkeyPatch.context() as patch,
            chdir(self.path),
            SnakemakeApi(OutputSettings(quiet={Quietness.ALL}, dryrun=True)) as api,
            redirect_stderr(StringIO()) as said,
        ):
            patch.setattr("atexit.register", (at_exit := []).append)
            snakefile, given = pipeline_root() / "Snakefile", ConfigSettings(config=config)
            loaded = api.workflow(ResourceSettings(cores=1), given, snakefile=snakefile)
            loaded.dag(DAGSettings(targets=set(targets), force_incomplete=True)).execute_workflow(
                "dryrun", scheduling_settings=SchedulingSettings(scheduler="greedy")
            )
            for forecast in (function for function in at_exit if function.__name__ == "forecast"):
                forecast()
            workflow = loaded._workflow
            due = Counter(job.rule.name for job in workflow.dag.jobs if workflow.dag.needrun(job))
            return Plan(
                {rule: count for rule, count in due.items() if rule != "all"},
                described(workflow),
                said.getvalue(),
            )

    def pending(self, *targets, **config):
        return self.plan(*targets, **config).due

    def edit_sheet(self, change):
        sheet = self.films / "samples.csv"
        change(pd.read_csv(sheet, dtype=str, keep_default_na=False)).to_csv(sheet, index=False)

    def outputs(self):
        files = {path.relative_to(self.out): path for path in self.out.rglob("*") if path.is_file()}
        return {
            str(name): path.read_bytes()
            for name, path in files.items()
            if name.parts[0] not in ("logs", "outdated")
        }

    def kept(self, name):
        """The contents of each file of this name that was set aside."""
        return [path.read_bytes() for path in sorted(self.out.glob(f"outdated/*/{name}"))]

    def kill_once_written(self, pattern, *words):
        """SIGKILL Snakemake and its jobs as soon as a file appears."""
        run = psutil.Popen(self.command(*words), cwd=self.path, stderr=subprocess.DEVNULL)
        while not any(self.out.glob(pattern)):
            assert run.poll() is None, f"the run ended before {pattern}"
            time.sleep(0.005)
        for _ in range(2):  # the second round stops what was forked during the first
            for process in (family := [run, *run.children(recursive=True)]):
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        run.wait()
        shutil.rmtree(self.path / ".snakemake/locks")  # as --unlock does

    def copy(self, path):
        return StudyFolder(shutil.copytree(self.path, path))


@pytest.fixture(scope="session")
def _unrun(tmp_path_factory):
    study = StudyFolder(tmp_path_factory.mktemp("a study"))
    for number in range(1, len(PATIENTS) + 1):
        write_film(study.films, number, 0)
    sheet = pd.DataFrame(cohort_rows(len(PATIENTS))).assign(
        id=list(PATIENTS), patient=list(PATIENTS.values())
    )
    sheet.loc[sheet["patient"] == "new", "mask"] = ""
    sheet.to_csv(study.films / "samples.csv", index=False)
    (study.path / "config.yaml").write_text(CONFIG)
    return study


@pytest.fixture(scope="session")
def finished(_unrun, tmp_path_factory, worker_id):
    """Not to be changed. The first worker that asks runs it for all."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    study = StudyFolder(shared / "a finished study")
    with (shared / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not study.path.exists():
            _unrun.copy(study.path).run("--cores", 2)
    return study


@pytest.fixture
def fresh(_unrun, tmp_path):
    return _unrun.copy(tmp_path / "a fresh study")


@pytest.fixture
def rerun(finished, tmp_path):
    return finished.copy(tmp_path / "a study")
