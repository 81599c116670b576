"""Check and correct scored films, on a page in your browser."""

import argparse
import getpass
import os
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import waitress

from aortaknn._base.errors import InputError
from aortaknn._base.storage import plain
from aortaknn.io.names import listing
from aortaknn.results.consensus import TOLERANCE, ReadingRules
from aortaknn.results.report.wording import counted
from aortaknn.results.views import update_report
from aortaknn.review.folder import ReviewFolder
from aortaknn.review.publishing import Publisher
from aortaknn.review.server import LARGEST_REQUEST, make_app
from aortaknn.scoring.grades import MOST_AAC24

_LOOPBACK = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="a folder of predictions, or a study's results"
    )
    parser.add_argument("--reader", metavar="NAME", help="whose reading this is (default: your login)")
    parser.add_argument(
        "--blind",
        action="store_true",
        help="grade without the software's result, ids, dates or the order of visits, in a random order",
    )
    parser.add_argument("--adjudicate", action="store_true", help="settle the films on which readers differ")
    parser.add_argument(
        "--tolerance",
        metavar="N",
        type=int,
        help=f"readers differ if their AAC-24 are more than N apart (default: {TOLERANCE}), "
        "or in two categories. The folder remembers it",
    )
    parser.add_argument(
        "--port", metavar="N", type=int, default=0, help="on 127.0.0.1 (default: any free one)"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    reader, token = _reader(arguments.reader), secrets.token_urlsafe(24)
    folder = ReviewFolder(arguments.folder, reader, blind=arguments.blind, adjudicates=arguments.adjudicate)
    if arguments.tolerance is not None:
        if not 0 <= arguments.tolerance <= MOST_AAC24:
            raise InputError(
                f"--tolerance is {arguments.tolerance}. Give 0 to {MOST_AAC24} points of AAC-24."
            )
        ReadingRules(tolerance=arguments.tolerance).save(folder.outputs.review.rules)
    unblinding = _unblinding(folder)
    try:
        listening = socket.create_server((_LOOPBACK, arguments.port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Port {arguments.port} cannot be used ({error}). Give another --port, or none."
        ) from None
    port = listening.getsockname()[1]
    address = f"http://{_LOOPBACK}:{port}/?token={token}"
    with (
        closing(Publisher(folder.results, folder.size)) as publisher,
        TemporaryDirectory(prefix="aortaknn-", ignore_cleanup_errors=True) as private,
    ):
        server = waitress.create_server(
            make_app(folder, publisher, token),
            sockets=[listening],
            threads=8,
            max_request_body_size=LARGEST_REQUEST,
            outbuf_overflow=sys.maxsize,  # or waitress would spool images to the shared temporary folder
        )
        print(f"{_task(folder)} as {reader}, at\n\n    {address}\n", flush=True)
        sys.stderr.writelines(f"warning: {text}\n" for text in (unblinding, _unwritable(folder)) if text)
        if "SSH_CONNECTION" in os.environ:
            print(f"First, on your own computer: ssh -N -L {port}:{_LOOPBACK}:{port} {socket.gethostname()}")
        elif not (arguments.no_browser or unblinding) and _has_screen():
            threading.Thread(
                target=webbrowser.open, args=[_redirect(Path(private), address)], daemon=True
            ).start()
        print("Every edit is saved at once. Ctrl-C stops the page.", flush=True)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with ThreadPoolExecutor(1) as background:  # it waits: native code that outlives Python aborts it
            background.submit(folder.warm_up)
            try:
                server.run()
            finally:
                folder.listed.set()
    if publisher.problem:
        raise InputError(f"{publisher.problem} Then start `aortaknn review` again, which writes them.")
    if folder.outputs.report.exists():
        with folder.results.lock:
            warnings = update_report(folder.results, folder.results.films())
        sys.stderr.writelines(f"warning: {text}\n" for text in warnings + folder.results.custody.notices)
    own = folder.roster.own_readings()
    if unfinished := [name for name, one in own.items() if one.verdict and not one.finished]:
        print(f"Saved, but still to be accepted with Enter: {listing(unfinished)}.")
    print(f"The scores are in {plain(folder.outputs.scores)}.")
    if folder.outputs.review.sheet.exists():
        print(
            f"To train on the reviewed films, give a study this sheet: {plain(folder.outputs.review.sheet)}"
        )
    return 0


def _task(folder: ReviewFolder) -> str:
    if not folder.role.adjudicates:
        return f"Review {counted(folder.size, 'film')}"
    waiting = sum(not entry["done"] for entry in folder.roster.entries())
    differ = f"readers differ by more than {folder.results.tolerance} or in category"
    return f"Adjudicate {counted(waiting, 'film')}, on which {differ},"


def _unblinding(folder: ReviewFolder) -> str:
    """A blind reader who forgets the option would see every score in the list, and could not unsee it."""
    if folder.role.blind or not any(one.grades.blind for one in folder.roster.own_readings().values()):
        return ""
    if all(entry["done"] for entry in folder.roster.entries()):
        return ""
    return (
        f"{folder.role.reader} has begun to read blind, and has films still to do. This page shows their ids "
        "and the software's results, so it was not opened. To stay blind, press Ctrl-C and add --blind."
    )


def _unwritable(folder: ReviewFolder) -> str:
    """The first reader's account often owns these. The page may not name a file to a blind reader."""
    own = folder.outputs.review
    for path in (own.readings, own.edit_lock):
        if path.exists() and not os.access(path, os.W_OK):
            return (
                f"You may not write to {plain(path)}, so no edit can be saved. For readers with several "
                f"accounts, its owner can run `chmod -R g+w {plain(folder.outputs.root)}`, and each then "
                "`umask 002`."
            )
    return ""


def _redirect(private: Path, address: str) -> str:
    """A file that leads to the page. Other accounts can read the browser's command line, but not this."""
    (page := private / "review.html").touch(mode=0o600)
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">', encoding="utf-8")
    return page.as_uri()


def _reader(given: str | None) -> str:
    try:
        return " ".join((given or "").split()) or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        raise InputError("You have no login name. Give your name with --reader.") from None


def _has_screen() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
