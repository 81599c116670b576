"""The `aortaknn` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

import aortaknn
from aortaknn._base.errors import InputError

_COMMANDS = ("run", "init", "check", "predict", "evaluate", "review", "train")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        atexit.register(gc.freeze)  # collecting the libraries' objects would delay its end by 0.4 s
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="aortaknn", description=aortaknn.__doc__)
    parser.add_argument("--version", action="version", version=f"aortaknn {aortaknn.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    modules = {name: import_module(f"{__name__}.{name}") for name in _COMMANDS}
    for name, module in modules.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    if words[:1] == ["run"]:  # all that follows is Snakemake's, --help included
        arguments = argparse.Namespace(command="run", snakemake=words[1:])
    else:
        arguments = parser.parse_args(words)
    try:
        return int(modules[arguments.command].run(arguments))
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
