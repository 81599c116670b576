"""Keeping the tables and the sample sheet up to date with the corrections.

A large folder's tables take seconds to write, so a process of its own does that. It writes once more when
its input closes, so the tables catch up even if the server is killed.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

from aortaknn._base.errors import InputError, explained
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.training_sheet import SHEET_PART
from aortaknn.results.views import update_tables

MOST_WRITTEN_AT_ONCE = 20  # films; so few are written before an edit is answered
_ANSWER_FIRST_S = 0.2  # so that the edit is on the screen before the writing takes a core


def publish(folder: ResultsFolder) -> str:
    """Nothing, or what stood in the way. The corrections themselves are safe either way."""
    if (
        not folder.outputs.existing(folder.outputs.review.reading("*"))
        and not folder.receipt(SHEET_PART).files
    ):
        return ""  # only looking must not make a study's report outdated
    try:
        with folder.lock:
            folder.refuse_unfinished()
            return " ".join(update_tables(folder, folder.films()))
    except (InputError, OSError) as error:
        return " ".join(
            f"Your edits are saved, but the tables are not up to date: {explained(error)}".split()
        )


class Publisher:
    def __init__(self, folder: ResultsFolder, films: int) -> None:
        self._folder, self._due, self._process = folder, threading.Event(), None
        if films > MOST_WRITTEN_AT_ONCE:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, folder.real_root],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
                bufsize=1,
                # Ctrl-C must not stop it halfway. In a session of its own, Linux would ignore its niceness.
                process_group=0,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # on Windows, a console of its own
            )
            threading.Thread(target=self._ask_when_due, daemon=True).start()
        self.problem = ""
        self.update()  # the last start may have ended with the machine

    def update(self) -> None:
        if self._process is None or self._process.poll() is not None:
            self.problem = publish(self._folder)
        else:
            self._due.set()

    def close(self) -> None:
        """Wait until the tables have every edit, or `problem` says why not."""
        if self._process is not None and self._process.stdin is not None:
            with suppress(OSError):  # on Windows a broken pipe is no BrokenPipeError
                self._process.stdin.close()
            self._process.wait()
        if self.problem or (self._process and self._process.returncode):
            self.problem = publish(self._folder)

    def _ask_when_due(self) -> None:
        """Edits that come while it writes share the next writing."""
        assert self._process and self._process.stdin and self._process.stdout
        with suppress(OSError, ValueError):  # it has ended, or was closed
            while self._due.wait():
                time.sleep(_ANSWER_FIRST_S)
                self._due.clear()
                self._process.stdin.write("\n")
                if answer := self._process.stdout.readline():
                    self.problem = answer.strip()


def _serve(folder: ResultsFolder) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    for _ in sys.stdin:
        problem = publish(folder)
        with suppress(OSError):  # the server was killed
            os.write(sys.stdout.fileno(), f"{problem}\n".encode(errors="replace"))
    sys.exit(bool(publish(folder)))


if __name__ == "__main__":
    _serve(ResultsFolder(sys.argv[1]))
