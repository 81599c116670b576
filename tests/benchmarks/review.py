"""Seconds that a reader waits in `aortaknn review`: 3000 × 2500 films in a list of 2,000, in Chromium.

Each time runs from the key or the mouse button to the first frame that shows the result. A few simulated
images are shared among the ids; the server reads each id's image and map anew all the same.
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pydicom
from cohort import repeat_films
from PIL import Image
from playwright.sync_api import sync_playwright

from aortaknn import predict
from aortaknn.results.outputs import Outputs
from aortaknn.review.folder import ReviewFolder
from aortaknn.scoring import CELLS
from aortaknn.simulate import cohort_rows, write_film

SHAPE, PIXEL_MM = (3000, 2500), 0.14
CALCIFIED = 1, 3, 4  # in the simulated cohort
TARGETS = {"next film": 0.5, "next film, accepting": 0.5, "rejected deposit": 0.2, "moved corner": 1.5}
TARGETS |= {"typed grade": 0.1, "typed grade, blind": 0.1}
KEY_INTERVAL_S = 0.25  # of a practised hand
STOPWATCH = """event => { window.waited = new Promise(done => addEventListener(event, ({timeStamp}) =>
    new MutationObserver((_, observer) => {
        if (document.body.ariaBusy !== "false") return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done((performance.now() - timeStamp) / 1000)));
    }).observe(document.body, {attributes: true}), {once: true, capture: true})); }"""


GRADE_WATCH = """cell => { window.waited = new Promise(done => addEventListener("keydown", ({timeStamp}) => {
    const look = () => document.querySelector(`[data-cell=${cell}].by-hand`)
        ? setTimeout(() => done((performance.now() - timeStamp) / 1000)) : requestAnimationFrame(look);
    requestAnimationFrame(look);
}, {once: true, capture: true})); }"""


def write_large_film(folder, number):
    """As a detector of 42 × 35 cm would store it, with its own noise."""
    write_film(folder, number, seed=5)
    row = cohort_rows(number)[-1]
    dataset, corners = pydicom.dcmread(folder / row["image"]), pd.read_csv(folder / row["landmarks"])
    zoom, small = float(dataset.PixelSpacing[0]) / PIXEL_MM, Image.fromarray(dataset.pixel_array.astype("f4"))
    pixels = np.asarray(small.resize((round(small.width * zoom), round(small.height * zoom))))
    pixels = np.pad(pixels, [(0, size - now) for size, now in zip(SHAPE, pixels.shape, strict=True)], "edge")
    pixels = pixels + 8 * np.random.default_rng(number).standard_normal(SHAPE, np.float32)
    dataset.set_pixel_data(pixels.clip(0, 4095).astype(np.uint16), dataset.PhotometricInterpretation, 12)
    dataset.PixelSpacing = [PIXEL_MM, PIXEL_MM]
    dataset.save_as(folder / row["image"])
    corners[["x", "y"]] = (corners[["x", "y"]] + 0.5) * zoom - 0.5
    corners.to_csv(folder / row["landmarks"], index=False, float_format="%.2f")
    return row | {"mask": ""}


def write_predictions(folder, films):
    rows = [write_large_film(folder, number) for number in CALCIFIED]
    pd.DataFrame(rows).to_csv(folder / "films.csv", index=False)
    predict(None, folder / "films.csv", folder / "out")
    repeat_films(folder / "out", films)
    return Outputs(folder / "out")


def waits(page, ids, rounds, pause):
    """The reader looks at each film for `pause` seconds."""

    def waited(event, act):
        page.evaluate(STOPWATCH, event)
        act()
        seconds = page.evaluate("waited")
        said = page.inner_text("#message") if page.locator("#message").is_visible() else ""
        assert not said or said.startswith("The film was mapped again"), said
        return seconds

    def key(name):
        return waited("keydown", lambda: page.keyboard.press(name))

    def corner():
        box = page.locator(".corner[data-level=L2][data-corner=anterior_superior]").bounding_box()
        page.mouse.move(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(x + 6, y + 5)
        return waited("pointerup", page.mouse.up)

    def far_film(number):
        page.fill("#search", far := ids[-1 - 7 * number])
        return waited("click", page.locator(f"#films li[title={far}]").click)

    for _ in range(rounds):
        time.sleep(pause)
        yield "rejected deposit", key("x")
        yield "moved corner", corner()
        yield "rejected deposit", key("c")
        yield "next film, accepting", key("Enter")
        time.sleep(pause)
        yield "next film", key("ArrowRight")
    for number in range(rounds):
        time.sleep(pause)
        yield "a film that was not read ahead", far_film(number)


def grading_waits(page, rounds, pause, mode=""):
    """Nine keys a film: eight grades, and Enter."""
    for _ in range(rounds):
        time.sleep(pause)
        for cell, grade in zip(CELLS, "01121323", strict=True):
            page.evaluate(GRADE_WATCH, cell)
            page.keyboard.press(grade)
            yield f"typed grade{mode}", page.evaluate("waited")
            time.sleep(KEY_INTERVAL_S)
        page.evaluate(STOPWATCH, "keydown")
        page.keyboard.press("Enter")
        yield f"next film, after grading{mode}", page.evaluate("waited")
        assert page.locator("#message").is_hidden() or "All is saved" in page.inner_text("#message")


@contextmanager
def reviewing(page, folder, *options):
    command = [sys.executable, "-m", "aortaknn", "review", folder, "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(next(line.strip() for line in server.stdout if "http://" in line))
            page.wait_for_selector("body[aria-busy=false]")
            yield
        finally:
            server.terminate()
            server.communicate()


def seconds_to_the_table(page, outputs):
    id, started = page.inner_text("#film-id"), time.perf_counter()
    page.keyboard.press("Enter")
    while (
        pd.read_csv(outputs.scores, usecols=["id", "reviewed"], index_col="id")["reviewed"][id] != "accepted"
    ):
        time.sleep(0.1)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--films", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--pause", type=float, default=2.0, help="seconds of looking at each film")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        outputs = write_predictions(Path(scratch), arguments.films)
        ids = [entry["id"] for entry in ReviewFolder(outputs.root, "benchmark").films()]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, started = browser.new_page(viewport={"width": 1366, "height": 768}), time.perf_counter()
        with reviewing(page, outputs.root):
            print(f"From the command to the first film: {time.perf_counter() - started:.1f} s")
            rows = list(waits(page, ids, arguments.rounds, arguments.pause))
            print(f"From an edit to scores.csv: {seconds_to_the_table(page, outputs):.1f} s")
            rows += grading_waits(page, arguments.rounds, arguments.pause)
        with reviewing(page, outputs.root, "--blind", "--reader", "second"):
            rows += grading_waits(page, arguments.rounds, arguments.pause, ", blind")
    times = pd.DataFrame(rows, columns=["wait", "seconds"])
    table = times.groupby("wait")["seconds"].agg(["count", "median", "max"]).assign(target=pd.Series(TARGETS))
    print(table.to_string(float_format="%.2f", na_rep=""))


if __name__ == "__main__":
    main()
