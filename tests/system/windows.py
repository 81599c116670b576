"""The checks of windows.sh. This runs on Linux, and gives its commands to the Windows Python."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import psutil

from aortaknn import predict
from aortaknn._base.tables import read_table
from aortaknn.review.publishing import MOST_WRITTEN_AT_ONCE
from aortaknn.simulate import write_film

PYTHON, SCRATCH = sys.argv[1], Path(sys.argv[2])
FILMS, ON_FILMS = SCRATCH / "d/Röntgen films", r"D:\Röntgen films"
RESULTS, ON_RESULTS = (
    SCRATCH / "e/Résultats de l'étude" / ("x" * 60),
    r"E:\Résultats de l'étude" + "\\" + "x" * 60,
)
LONG = "L" * 180
IDS = ["AUX", LONG, "Łódź 3", "four", "five", "six"]

# Every process under Wine is given two hazards of Windows, and is spared a fault of Wine's own.
SITE = r"""
import mimetypes, ntpath, os, sys

def limit(event, arguments):
    if event in ("open", "os.mkdir", "os.rename", "os.remove", "os.scandir"):
        for path in arguments[: 2 if event == "os.rename" else 1]:
            if isinstance(path, str | os.PathLike) and not (path := os.fspath(path)).startswith("\\\\?\\"):
                if len(os.path.abspath(path)) >= 260:
                    raise FileNotFoundError(2, "Over 260 characters", path)

sys.addaudithook(limit)
mimetypes.add_type("text/plain", ".js")  # as some installers leave the registry
mimetypes.add_type("text/plain", ".css")

def final_name(path, asked=ntpath._getfinalpathname):
    try:
        return asked(path)
    except OSError as error:
        if error.winerror != 234:  # Wine 8 cannot give the name of an open file, if that is long
            raise
        return "\\\\?\\" + os.path.abspath(path).removeprefix("\\\\?\\")

ntpath._getfinalpathname = final_name
"""


@contextmanager
def started(*words: str) -> Iterator[subprocess.Popen[str]]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with subprocess.Popen(
        ["wine", PYTHON, *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        cwd=SCRATCH,
        env=environment | {"PYTHONPATH": f"Z:{SCRATCH}/site"},
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def python(*words: str, status: int = 0) -> str:
    with started(*words) as process:
        said = process.communicate(timeout=300)[0]
    assert process.returncode == status and "Traceback" not in said, said
    return said


def aortaknn(*words: str, status: int = 0) -> str:
    return python("-m", "aortaknn", *words, status=status)


def running(word: str) -> list[psutil.Process]:
    """Wine's processes are no children of those that start them, so ours are known by their folder."""
    return [
        process
        for process in psutil.process_iter(["cmdline", "environ"])
        if str(SCRATCH) in (process.info["environ"] or {}).get("PYTHONPATH", "")
        and word in " ".join(process.info["cmdline"] or ())
    ]


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def scores(folder: Path = RESULTS) -> pd.DataFrame:
    return read_table(folder / "tables/scores.csv").set_index("id")


def write_sheet(name: str, rows: list[tuple[object, ...]], second: str = "image") -> None:
    with (FILMS / name).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("id", second), *rows])


def assert_as_on_linux(folder: Path, ids: list[str]) -> None:
    pd.testing.assert_frame_equal(scores(folder).loc[ids], scores(SCRATCH / "linux").loc[ids], rtol=1e-3)


def prepare() -> None:
    for letter in "de":
        (SCRATCH / letter).mkdir()
        (drive := Path(os.environ["WINEPREFIX"], f"dosdevices/{letter}:")).unlink(missing_ok=True)
        drive.symlink_to(SCRATCH / letter)
    (SCRATCH / "site").mkdir()
    (SCRATCH / "site/sitecustomize.py").write_text(SITE, encoding="utf-8")
    for number in range(1, 7):
        write_film(FILMS, number, seed=5)
    write_sheet("films.csv", [(id, rf"images\sim{number:04d}.dcm") for number, id in enumerate(IDS, 1)])
    predict(None, FILMS / "films.csv", SCRATCH / "linux")


def workers_score_from_one_drive_into_another() -> None:
    said = aortaknn("predict", rf"{ON_FILMS}\films.csv", "--out", ON_RESULTS, "--cores", "2")
    assert f'aortaknn review "{ON_RESULTS}"' in said, said
    assert_as_on_linux(RESULTS, IDS)
    assert (RESULTS / "overlays/%41UX.png").exists() and (RESULTS / "report.html").exists()
    assert (RESULTS / f"overlays/{LONG}.png").exists() and len(rf"{ON_RESULTS}\overlays\{LONG}.png") > 260


def python_analyses_a_film() -> None:
    said = python(
        "-c",
        "import aortaknn, sys; print(aortaknn.analyse(sys.argv[1]).aac24)",
        rf"{ON_FILMS}\images\sim0001.dcm",
    )
    assert int(said.split()[-1]) == scores()["aac24"]["AUX"]


def an_open_table_is_named_and_nothing_is_lost() -> None:
    """Like Excel, Python lets no one replace a file that it has open."""
    write_sheet("more.csv", [("seven", "images/sim0001.dcm")])
    write_sheet("absent.csv", [(number, "absent.dcm") for number in range(MOST_WRITTEN_AT_ONCE)])
    words, table = (
        ("predict", rf"{ON_FILMS}\more.csv", "--out", ON_RESULTS),
        rf"{ON_RESULTS}\tables\scores.csv",
    )
    with started("-uc", "import sys; held = open(sys.argv[1]); print(); input()", table) as excel:
        excel.stdout.readline()
        assert f"error: {table} cannot be replaced. Close it" in aortaknn(*words, status=1)
    assert list(scores().index) == IDS
    # The absent films make the folder large enough for the review page's table writer.
    assert "Already done before: 1" in aortaknn(*words[:2], rf"{ON_FILMS}\absent.csv", *words[2:], status=1)
    assert scores()["aac24"]["seven"] == scores()["aac24"]["AUX"]


@contextmanager
def reviewing() -> Iterator[tuple[subprocess.Popen[str], str]]:
    with started("-m", "aortaknn", "review", ON_RESULTS, "--no-browser", "--reader", "Zoë") as server:
        address = next(line.strip() for line in server.stdout if "http://127.0.0.1:" in line)
        assert b"app.js" in fetch(address).read()
        until(lambda: running("review.publishing"))
        yield server, address.replace("?token=", "")
    until(lambda: not running("review.publishing"))


def fetch(address: str, sent: object = None) -> Any:
    request = Request(address, sent and json.dumps(sent).encode(), {"Content-Type": "application/json"})
    return build_opener(ProxyHandler({})).open(request, timeout=120)


def reject_all(site: str, id: str) -> None:
    assert scores()["aac24"][id] > 0
    film = f"{site}/film?id={id}"
    fetch(film, {"action": "reject", "revision": json.load(fetch(film))["revision"]})


def the_page_is_served_and_takes_an_edit() -> None:
    with reviewing() as (server, site):
        static = Path(PYTHON).parent / "Lib/site-packages/aortaknn/review/static"
        for path in (static / "review.css", *static.glob("*.js")):
            kind = fetch(f"{site}/static/{path.name}").headers.get_content_type()
            assert kind == {".js": "text/javascript", ".css": "text/css"}[path.suffix], (path, kind)
        reject_all(site, "AUX")
        until(lambda: scores()["aac24"]["AUX"] == 0)
        os.killpg(server.pid, signal.SIGINT)  # Wine makes a Ctrl-C of it
        said = server.communicate(timeout=120)[0]
        assert server.returncode == 0 and f"The scores are in {ON_RESULTS}" in said, said


def the_tables_catch_up_after_the_server_is_killed() -> None:
    with reviewing() as (_, site):
        reject_all(site, LONG)
    assert scores()["aac24"][LONG] == 0


def evaluate_prints_to_a_cp1252_stream() -> None:
    assert python("-c", "import sys; print(sys.stdout.encoding)").strip() == "cp1252"
    write_sheet("grades.csv", [(id, 24 - number) for number, id in enumerate(IDS)], "aac24")
    shutil.copy(FILMS / "grades.csv", SCRATCH / "e")  # a second reader's, of one name, on another drive
    said = aortaknn("evaluate", ON_RESULTS, rf"{ON_FILMS}\grades.csv", r"E:\grades.csv")
    assert re.search("bias -.*; 6 films", said), said


def workers_end_with_ctrl_c_and_with_a_killed_parent() -> None:
    write_sheet("many.csv", [(number, "images/sim0001.dcm") for number in range(60)])
    for send, sign, status in ((os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -signal.SIGKILL)):
        maps = SCRATCH / f"e/{sign.name}/maps"
        with started(
            "-m", "aortaknn", "predict", rf"{ON_FILMS}\many.csv", "--out", rf"E:\{sign.name}", "--cores", "1"
        ) as run:
            until(maps.exists)
            assert running("popen_loky")
            send(run.pid, sign)
            assert run.wait(60) == status
            until(lambda: not running("loky"))


def a_study_is_drafted_and_checked_but_not_run() -> None:
    aortaknn(
        "init", r"E:\Étude 2", "--images", rf"{ON_FILMS}\images", "--landmarks", rf"{ON_FILMS}\landmarks"
    )
    assert "sim0006" in aortaknn("check", r"E:\Étude 2\samples.csv")
    assert "needs Linux or WSL" in aortaknn("run", status=1)


if __name__ == "__main__":
    for step in (
        prepare,
        workers_score_from_one_drive_into_another,
        python_analyses_a_film,
        an_open_table_is_named_and_nothing_is_lost,
        the_page_is_served_and_takes_an_edit,
        the_tables_catch_up_after_the_server_is_killed,
        evaluate_prints_to_a_cp1252_stream,
        workers_end_with_ctrl_c_and_with_a_killed_parent,
        a_study_is_drafted_and_checked_but_not_run,
    ):
        began = time.monotonic()
        step()
        print(f"ok, in {time.monotonic() - began:3.0f} s: {step.__name__.replace('_', ' ')}", flush=True)
