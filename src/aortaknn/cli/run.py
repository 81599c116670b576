"""Run the workflow in this folder. Every argument is passed on to Snakemake."""

import argparse
import os
import sys
from pathlib import Path
from typing import NoReturn

from aortaknn._base.errors import InputError
from aortaknn.settings import pipeline_root

_PROFILE_OPTIONS = ("--profile", "--workflow-profile")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("snakemake", nargs=argparse.REMAINDER)


def run(arguments: argparse.Namespace) -> NoReturn:
    if sys.platform == "win32":
        raise InputError("The workflow needs Linux or WSL. `predict`, `review` and `evaluate` work here.")
    _check_config_words(arguments.snakemake)
    words = [
        _shipped(word, before)
        for before, word in zip(["", *arguments.snakemake], arguments.snakemake, strict=False)
    ]
    # Becoming Snakemake, not its parent, lets signals and the exit code through untouched.
    os.execv(
        sys.executable,
        [sys.executable, "-m", "snakemake", f"--snakefile={pipeline_root() / 'Snakefile'}", *words],
    )


def _check_config_words(words: list[str]) -> None:
    """Two easy slips, which Snakemake answers with a traceback."""
    option = ""
    for word in words:
        key, equals, value = word.partition("=")
        if word.startswith("-"):
            option = word
        elif option in ("--config", "-C") and not equals:
            raise InputError(f"--config takes KEY=VALUE, not {word!r}. Put targets before --config.")
        elif option in ("--config", "-C") and "." in key:
            outer, inner = key.split(".", 1)
            raise InputError(f'--config takes no dotted key. Write "{outer}={{{inner}: {value}}}".')


def _shipped(word: str, before: str) -> str:
    """Find `profiles/slurm` inside the package, unless this folder has its own."""
    option, equals, value = word.partition("=")
    if equals and option in _PROFILE_OPTIONS:
        return f"{option}={_shipped(value, option)}"
    if before in _PROFILE_OPTIONS and not Path(word).exists() and (pipeline_root() / word).is_dir():
        return str(pipeline_root() / word)
    return word
