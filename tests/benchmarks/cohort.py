"""What the benchmarks share: their films, timing and memory."""

import argparse
import resource
import time
from itertools import cycle
from tempfile import TemporaryDirectory

from aortaknn.detector.features import extract_examples
from aortaknn.evaluation.roc import by_area, map_histogram, ranking
from aortaknn.io import ReadOptions, load_film, read_sheet
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.outputs import Outputs
from aortaknn.settings import resolve
from aortaknn.simulate import write_film, write_sheet

DEFAULTS = resolve({})


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--samples", help="a sheet of annotated films; by default, the simulated cohort")
    return arguments


def films_of(sheet, seed=0, options=ReadOptions()):  # noqa: B008 (it is frozen)
    """Each film with its patient. The simulated cohort is read from files, as a user's would be."""
    with TemporaryDirectory() as folder:
        for row in read_sheet(sheet or simulated_sheet(folder, seed)):
            yield load_film(row, options), row.patient


def simulated_sheet(folder, seed=0):
    for number in range(1, DEFAULTS["simulated_images"] + 1):
        write_film(folder, number, seed)
    write_sheet(sheet := f"{folder}/samples.csv", DEFAULTS["simulated_images"])
    return sheet


def band(film):
    """The default region, whatever the film's own is."""
    return film.frame.region(film.pixels.shape, ReadOptions.region_behind_mm, ReadOptions.region_ahead_mm)


def pooled(maps):
    """(AUC, average precision) of (film, its probabilities over `band`) pairs."""
    histograms = [map_histogram(probability, film.mask[band(film)]) for film, probability in maps]
    found = ranking(by_area(histograms, [film.pixel_mm2 for film, _ in maps]))
    return found.auc[0], found.average_precision[0]


def films_and_examples(sheet, seed=0):
    films, patients = zip(*(pair for pair in films_of(sheet, seed) if pair[0].mask is not None), strict=True)
    print(f"{len(films)} films: {sheet or 'simulated'}", flush=True)
    sampling = {"scales": DEFAULTS["scales"], "scale_unit": "mm", "count": DEFAULTS["points_per_image"]}
    return films, [
        extract_examples(*pair, **sampling, seed=seed) for pair in zip(films, patients, strict=True)
    ]


def repeat_films(root, count):
    """Fill a folder of results up to `count` films, with copies of its records and links to its files."""
    out, index = Outputs(root), ResultsFolder(root).index()
    for number, original in zip(range(len(index.ids), count), cycle(list(index.ids))):
        index.ids.append(id := f"film{number:05d}")
        out.record(id).write_text(
            out.record(original).read_text().replace(f'"id":"{original}"', f'"id":"{id}"')
        )
        for source, link in zip(out.film_files(original), out.film_files(id), strict=True):
            link.hardlink_to(source)
    index.save(out.index)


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
