from pathlib import Path

from snakemake.persistence import FileBackupMixin

from aortaknn._base.digests import fingerprint
from aortaknn._base.errors import exit_on_input_error
from aortaknn._base.versions import REPORTING, SCORING
from aortaknn.pipeline.commands import arguments, declarable, memory_mb, minutes, refusal, step
from aortaknn.pipeline.configuring import configured
from aortaknn.pipeline.ledger import Ledger, mark
from aortaknn.pipeline.study import Study
from aortaknn.results.folder import ResultsFolder
from aortaknn.settings import read_config, upgraded
from aortaknn.studies.hubness.datasets import find_datasets
from aortaknn.studies.hubness.embedded import EMBEDDED

with exit_on_input_error():
    # The working folder's own settings. --configfile and --config override them, and defaults fill the rest.
    if Path("config.yaml").is_file() and read_config("config.yaml"):

        configfile: "config.yaml"

    if workflow.modifier.is_main_snakefile():
        FILES = [*filter(Path.is_file, [Path("config.yaml")]), *workflow.config_settings.configfiles]
        SETTINGS = configured(workflow.config_settings.config, FILES, config)
    else:
        SETTINGS = configured(upgraded(config))
    STUDY = Study(SETTINGS, workflow.configfiles)
    # Data set → its file, which an embedded one lacks.
    if SETTINGS["hubness_data"] is None:
        DATASETS = {name: [] for name in EMBEDDED}
    else:
        DATASETS = {name: [str(path)] for name, path in find_datasets(SETTINGS["hubness_data"]).items()}
    FOLDER = ResultsFolder(SETTINGS["outdir"], converts=not workflow.output_settings.dryrun)
    LEDGER = Ledger(FOLDER, STUDY, [path for paths in DATASETS.values() for path in paths])
    for warning in STUDY.warnings + (LEDGER.review_results() if workflow.is_main_process else []):
        logger.warning(f"warning: {warning}")


OUT = FOLDER.outputs
WORK, LOGS = OUT.work, OUT.logs
MARK = mark(OUT.root)
BATCHES = {}  # a rule that maps many films in one job → those films
FOLD_THREADS = 1 if len(STUDY.folds) > 1 else 4  # with many folds, whole jobs share the cores better
MAPPING = SCORING.plus(["evaluation", "results/judging.py"])


wildcard_constraints:
    film=r"[\w%-]+",
    fold=r"[\w%-]+",


film_memory = memory_mb(lambda wildcards: 500 + 60 * STUDY.megapixels(wildcards.film))


def published(part, files=None):
    """The outputs of a rule that makes a part of the results. Snakemake must not delete the earlier ones."""
    return [*update(OUT.parts[part] if files is None else files), touch(OUT.stamp(part))]


def spare_results(method, instead):
    usual, results = getattr(FileBackupMixin, method), set(OUT.study_files)
    setattr(
        FileBackupMixin, method, lambda self, path: instead(path) if path in results else usual(self, path)
    )


# A failed job leaves the earlier results whole, so they need none of the backups that Snakemake makes for
# update(). Those lose the file when a cluster job fails, and overwrite ./results when outdir is ../../results.
spare_results("backup_output", lambda path: None)
spare_results("cleanup_backup", lambda path: None)
spare_results("restore_output", Path.exists)


def lift_default_rate_limit(scheduler):
    """We never reach 100 jobs a second. But under a limit, each finished job starts a timer that plans
    all the waiting jobs again, every second until the run ends.
    """
    limiter = scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        scheduler.job_rate_limiter = None


def files_of(films):
    return declarable(path for film in films for path in STUDY.present_files(film))


def examples_of(films, use="detector"):
    return [str(OUT.examples(film, use)) for film in films]


def mapped(films):
    return [str(OUT.mapped(film)) for film in films]


def graded(films):
    return [str(OUT.graded(film)) for film in films]
