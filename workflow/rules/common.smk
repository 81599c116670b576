from pathlib import Path

from aortaknn.errors import exit_on_input_error
from aortaknn.plan import Study, arguments, declarable, fingerprint, memory_mb, minutes, step
from aortaknn.settings import read_config, resolve

with exit_on_input_error():
    # The working folder's own settings. --configfile and --config override them, and defaults fill the rest.
    if Path("config.yaml").is_file() and read_config("config.yaml"):

        configfile: "config.yaml"

    SETTINGS = resolve(config)
    STUDY = Study(SETTINGS, workflow.configfiles)


for warning in STUDY.warnings:
    logger.warning(f"warning: {warning}")

OUT = Path(SETTINGS["outdir"])
WORK, LOGS, TABLES, FIGURES = (OUT / name for name in ("work", "logs", "tables", "figures"))
FOLD_THREADS = 1 if len(STUDY.folds) > 1 else 4  # with many folds, whole jobs share the cores better


wildcard_constraints:
    film=r"[\w%-]+",
    fold=r"[\w%-]+",
    feature_set=r"\w+",


def figure_files(folder, *names):
    return [folder / f"{name}.{suffix}" for name in names for suffix in ("pdf", "svg", "png", "csv")]


film_memory = memory_mb(lambda wildcards: 500 + 60 * STUDY.megapixels(wildcards.film))


def files_of(films):
    return declarable(path for film in films for path in STUDY.files(film))


def examples_of(films):
    return [str(WORK / f"examples/{film}.npz") for film in films]
