"""What the benchmarks share: their films, timing and memory."""

import argparse
import resource
import time

from aortaknn.features import extract_examples
from aortaknn.io import load_film, read_sheet
from aortaknn.settings import resolve
from aortaknn.simulate import simulate_film

DEFAULTS = resolve({})


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--samples", help="a sheet of annotated films; by default, the simulated cohort")
    return arguments


def films_and_examples(sheet, seed=0):
    if sheet:
        rows = [row for row in read_sheet(sheet) if row.mask]
        films, patients = [load_film(row) for row in rows], [row.patient for row in rows]
    else:
        films = [simulate_film(number, seed).film for number in range(1, DEFAULTS["simulated_images"] + 1)]
        patients = [film.id for film in films]
    print(f"{len(films)} films: {sheet or 'simulated'}", flush=True)
    sampling = {"scales": DEFAULTS["scales"], "scale_unit": "mm", "count": DEFAULTS["points_per_image"]}
    return films, [
        extract_examples(*pair, **sampling, seed=seed) for pair in zip(films, patients, strict=True)
    ]


def timed(work, *arguments, repeats=1):
    """(the least wall seconds, the result)."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work(*arguments)
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in kB
