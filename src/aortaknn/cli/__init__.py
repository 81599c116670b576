"""The `aortaknn` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

import aortaknn
from aortaknn._base.errors import InputError, explained

_COMMANDS = {
    "run": "run the workflow in this folder",
    "init": "start a study",
    "check": "list all the problems of a study's files",
    "predict": "score films",
    "evaluate": "compare the scores with readers' grades or with masks",
    "review": "check and correct scored films in your browser",
    "export": "write a copy of the results that identifies nobody",
    "remove": "take a patient or a film out of the results",
    "train": "make the bundled files again",
}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        atexit.register(gc.freeze)  # collecting the libraries' objects would delay its end by 0.4 s
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it cannot hold every name
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except (InputError, OSError) as error:
        print(f"error: {explained(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="aortaknn", description=aortaknn.__doc__)
    parser.add_argument("--version", action="version", version=f"aortaknn {aortaknn.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    chosen = next((word for word in words if not word.startswith("-")), None)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name == chosen:  # the others' libraries would delay it
            module = import_module(f"{__name__}.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
    if words[:1] == ["run"]:  # all that follows is Snakemake's, --help included
        return module.run(argparse.Namespace(snakemake=words[1:]))
    arguments = parser.parse_args(words)  # it exits, unless a subcommand was chosen
    return module.run(arguments)
