"""The one error that users are meant to see, and help in wording it."""

import errno
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

SCRATCH_PREFIX = "aortaknn-tmp-"  # of our folders among the temporary files
FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


class InputError(ValueError):
    """Something that the user can fix. The message names the file, row or key, and the fix."""


FILM_FAILURES = (InputError, MemoryError)  # these fail one film, and the others go on


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {explained(error)}")


def explained(error: Exception) -> str:
    """The message for a user. The system's own, for a full disk, does not say which."""
    if not (isinstance(error, OSError) and error.errno in FULL_DISK and error.filename):
        return str(error)
    path = Path(str(error.filename2 or error.filename))  # the second is where a copy was going
    if scratch := [folder for folder in path.parents if folder.name.startswith(SCRATCH_PREFIX)]:
        return (
            f"There is no room left in {scratch[0].parent}, the folder for temporary files. Free some, or "
            "name another folder in the environment variable TMPDIR, and run again."
        )
    return (
        f"There is no room left in {path.parent}: its disk or your quota is full. Free some, and run again."
    )


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    choices = list(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
    return InputError(f"Unknown {kind} {name!r}. {hint}")
