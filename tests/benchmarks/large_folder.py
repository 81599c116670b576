"""A folder of 20,000 films: seconds and memory to add one, and seconds until `review` shows its list.

The records of a few scored films are repeated under new ids, so no image is scored for them.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from cohort import repeat_films
from playwright.sync_api import sync_playwright

from aortaknn.simulate import write_film

COMMAND = [sys.executable, "-m", "aortaknn"]


def predicted(*words):
    """(seconds, peak MB)."""
    started = time.perf_counter()
    run = subprocess.Popen([*COMMAND, "predict", *words], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(run.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def seconds_to_the_list(page, out):
    started = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, "review", out, "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            page.goto(next(line.strip() for line in server.stdout if "http://" in line))
            page.wait_for_selector("#films li")
            return time.perf_counter() - started
        finally:
            server.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--films", type=int, default=20_000)
    films = parser.parse_args().films
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        out = Path(scratch, "out")
        for number in range(1, 12):
            write_film(Path(scratch, "first" if number <= 8 else f"later{number}"), number, seed=5)
        predicted(Path(scratch, "first/images"), "--out", out)
        repeat_films(out, films)
        for later in sorted(Path(scratch).glob("later*")):
            print("Adding one film: {:.1f} s, {:.0f} MB".format(*predicted(later / "images", "--out", out)))
        rows = (out / "tables/explanations.csv").read_bytes().count(b"\n") - 1
        print(f"Rows of explanations.csv: {rows}")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for _ in range(3):
            print(f"From the command to the review page's list: {seconds_to_the_list(page, out):.1f} s")


if __name__ == "__main__":
    main()
