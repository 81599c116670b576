"""`python -m aortaknn.pipeline MODULE:FUNCTION` runs one job.

Standard input has its arguments, each ended by a NUL: a JSON object, and then `--NAME PATH ...` for files.
A function gets the results as `folder` if it asks for them. It gets `outputs` to write a `part` of them to,
which is published when it returns. What it returns is warnings.

Standard error is for the user; standard output goes to the rule's log alone.
"""

import argparse
import gc
import json
import os
import resource
import sys
import time
from contextlib import ExitStack
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from aortaknn._base.errors import InputError, explained

_WORDS: dict[object, dict[str, Any]] = {
    Path: {"type": Path},
    list[Path]: {"type": Path, "nargs": "*"},
}


def main(name: str, settings: str, *words: str) -> int:
    started = time.monotonic()
    # Before NumPy loads: our own threads are the only ones, so a job keeps to what it was given.
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
    gc.disable()  # imports make many objects and no garbage, so collecting among them only takes time
    run = resolve_name(f"aortaknn.{name}")
    gc.freeze()
    gc.enable()
    parameters = signature(run).parameters
    files = argparse.ArgumentParser(name, argument_default=argparse.SUPPRESS, allow_abbrev=False)
    for parameter in parameters.values():
        if parameter.annotation in _WORDS:
            files.add_argument(f"--{parameter.name}", **_WORDS[parameter.annotation])
    given, folder = json.loads(settings) | vars(files.parse_args(words)), None
    try:
        with ExitStack() as publishing:
            if root := given.pop("outdir", None):
                from aortaknn.results.folder import ResultsFolder

                folder = ResultsFolder(root, displaces=True)
                given |= {"folder": folder} if "folder" in parameters else {}
                if part := given.pop("part", None):
                    given["outputs"] = publishing.enter_context(folder.publishing(part))
            warnings = run(**given) or []
    except (InputError, OSError) as error:
        print(f"error: {explained(error)}", file=sys.stderr)
        return 1
    finally:
        sys.stderr.writelines(f"{notice}\n" for notice in (folder.custody.notices if folder else ()))
    sys.stderr.writelines(f"warning: {warning}\n" for warning in warnings)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    wall_s, cpu_s = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    print(f"{wall_s=:.1f} {cpu_s=:.1f} {peak_mb=:.0f}")
    gc.freeze()  # or the interpreter would go through them all again as it exits
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(os.fsdecode, sys.stdin.buffer.read().split(b"\0")[:-1])))
