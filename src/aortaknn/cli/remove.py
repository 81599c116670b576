"""Take every trace of a patient, or of one film, out of a folder of results."""

import argparse
import sys
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn.io.names import listing, printable
from aortaknn.results.claims import summed_up
from aortaknn.results.removal.finding import Removal
from aortaknn.results.removal.removing import Removed, remove
from aortaknn.results.report.wording import counted

_MOST_NAMED = 30
_NOTES = """\
Their maps, pictures, masks, corners, every reader's readings, work files and
logs are deleted, also from outdated/ and private/. The tables and the report
are written again without them. An evaluation or an experiment that rested on
them is set aside without their rows and without its figures. This cannot be
undone.

Your films, sheets and own files are never deleted or changed, and nor is a
trained model. You are told if the films are still where a run would find
them, if a model in the folder learnt from them, and if any file there still
names them. Let any run on the folder end first. If this command is
interrupted, run it again.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _NOTES, argparse.RawDescriptionHelpFormatter
    parser.add_argument("folder", metavar="DIR", type=Path, help="what `predict` or a study wrote")
    whom = parser.add_mutually_exclusive_group(required=True)
    whom.add_argument(
        "--patient",
        metavar="P",
        action=_Once,
        help="as in tables/scores.csv or in an exported copy, or the PatientID of their films",
    )
    whom.add_argument(
        "--film", metavar="ID", action=_Once, help="as in tables/scores.csv or in an exported copy"
    )
    parser.add_argument("--yes", action="store_true", help="do not ask first")


class _Once(argparse.Action):
    """Otherwise the second would silently take the first one's place."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        given: argparse.Namespace,
        value: object,
        option: str | None = None,
    ) -> None:
        if getattr(given, self.dest) is not None:
            parser.error(f"give {option} once, and run the command again for the next")
        setattr(given, self.dest, value)


def run(arguments: argparse.Namespace) -> int:
    agrees = (lambda _: True) if arguments.yes else _ask
    if remove(arguments.folder, patient=arguments.patient, film=arguments.film, agrees=agrees, tell=_tell):
        return 0
    print("Nothing was removed.", file=sys.stderr)
    return 1


def _ask(removal: Removal) -> bool:
    print(f"This removes {_whom(removal)}.\nIt deletes for good: {_files(removal)}.")
    try:
        return input("Go on? [y/N] ").strip().lower() in ("y", "yes")
    except (EOFError, OSError):
        raise InputError("There was no answer, so nothing was removed. In a script, add --yes.") from None


def _tell(removed: Removed) -> None:
    print(f"Removed {_whom(removed.removal)}.\nDeleted: {_files(removed.removal)}.")
    if removed.rewritten:
        print(f"Written again without them: {summed_up(removed.rewritten)}.")
    sys.stdout.flush()
    for warning in removed.warnings:
        print(f"warning: {warning}", file=sys.stderr)


def _whom(removal: Removal) -> str:
    whose = f" of {listing(removal.touched)}" if removal.touched else ""
    films = f"{counted(len(removal.ids), 'film')}{whose}"
    films += f" ({listing(removal.ids, most=_MOST_NAMED)})" * bool(removal.ids)
    left_out = f", and the names of {counted(len(removal.left_out), 'file')} that had been left out"
    return printable(films + left_out * bool(removal.left_out))


def _files(removal: Removal) -> str:
    return summed_up(removal.files) or "no file"
