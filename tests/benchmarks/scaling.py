"""Time and peak memory of one map of a whole image, and with ten times the reference points."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import tifffile
from cohort import DEFAULTS, peak_mb, timed
from scipy import ndimage

from aortaknn import predict
from aortaknn.detector import Model, Recipe, save_model
from aortaknn.detector.features import extract_examples
from aortaknn.detector.training import fit_detector
from aortaknn.simulate import simulate_film

FILMS = 13


def prepare(folder, side, points):
    films = [simulate_film(number, 0).film for number in range(1, FILMS + 2)]
    shown, scales = films.pop(), DEFAULTS["scales"]
    square = shown.pixels[: shown.pixels.shape[1]]
    tifffile.imwrite(folder / "film.tif", ndimage.zoom(square, side / len(square), order=1).astype(np.uint16))
    sampling = {"scales": scales, "scale_unit": "mm", "count": points // FILMS, "seed": 0}
    examples = [extract_examples(film, film.id, **sampling) for film in films]
    recipe = Recipe("all", "optimized", "knn", DEFAULTS["detector"]["neighbors"], False, scales, "mm")
    save_model(folder / "model.npz", Model({"all": fit_detector(examples, recipe, 0)}, "all"))
    return shown.spacing_mm[0] * len(square) / side


def measure(folder, spacing_mm):
    seconds = timed(
        lambda: predict(folder / "model.npz", folder / "film.tif", folder, spacing_mm=spacing_mm)
    )[0]
    return seconds, peak_mb()


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Image | Reference points | Seconds | Peak MB |")
    for side, points in ((1000, 65_000), (1000, 650_000), (3000, 65_000)):
        with tempfile.TemporaryDirectory() as folder:
            spacing_mm = in_new_process(prepare, Path(folder), side, points)
            seconds, megabytes = in_new_process(measure, Path(folder), spacing_mm)
        print(f"| {side} × {side} | {points:,} | {seconds:.0f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
