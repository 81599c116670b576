"""Whether a film scores the same however it was exported or retaken, and a frontal film is never `ok`.

No corners or pixel size are given. A form is a function of a film, whose greys run from 0 to 1.
"""

import argparse
import time
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import exposure, transform

from aortaknn import analyse
from aortaknn.simulate import simulate_film


def on_a_page(film, random):
    """A screenshot or a scanned sheet: the film inside a wide black or white margin."""
    height, width = film.shape
    return np.pad(film, ((height // 8, height // 5), (width // 2, width)), constant_values=random.integers(2))


def another_visit(film, random):
    moved = transform.rescale(film, random.uniform(0.9, 1.1), order=3)
    moved = transform.rotate(moved, random.uniform(-5, 5), mode="edge", order=3).clip(0, 1)
    return moved ** random.uniform(0.8, 1.25) + random.normal(0, 0.004, moved.shape)


def like_dxa(film, random):
    """About 250 rows, which is 1.2 mm a pixel on a lumbar film, with grain."""
    coarse = transform.rescale(film, 250 / len(film), anti_aliasing=True)
    return coarse + random.normal(0, 0.004, coarse.shape)


def blurred(film, share_of_height):
    return ndimage.gaussian_filter(film, share_of_height * len(film))


EXPORTS = {  # these keep every pixel
    "upright": lambda film, _random: film,
    "mirrored": lambda film, _random: film[:, ::-1],
    "quarter_turn": lambda film, random: np.rot90(film, random.choice([1, 3])),
    "upside_down": lambda film, _random: np.rot90(film, 2),
    "negative": lambda film, _random: 1 - film,
    "on_a_page": on_a_page,
    "all_at_once": lambda film, random: on_a_page(np.rot90(1 - film, random.integers(1, 4)), random),
}
RETAKES = {
    "visit_1": another_visit,
    "visit_2": another_visit,
    "equalised": lambda film, _random: (film + exposure.equalize_adapthist(film, clip_limit=0.01)) / 2,
    "sharpened": lambda film, _random: film + 0.8 * (film - blurred(film, 1 / 200)),
    "soft": lambda film, _random: blurred(film, 1 / 700),
}
FORMS = EXPORTS | RETAKES | {"like_dxa": like_dxa}


def read(paths):
    return {path.stem: np.asarray(Image.open(path).convert("L")) for path in paths}


def simulated(count):
    films = (simulate_film(number, 0).film for number in range(1, count + 1))
    return {film.id: (255 * film.pixels / film.pixels.max()).astype(np.uint8) for film in films}


def scored(films, form):
    """Id → (AAC-24, status), and the CPU seconds that a film took."""
    results, seconds = {}, 0.0
    for id, film in films.items():
        random = np.random.default_rng(zlib.crc32(f"{id} {form}".encode()))
        pixels = (255 * FORMS[form](film / 255, random).clip(0, 1)).round().astype(np.uint8)
        start = time.process_time()
        found = analyse(pixels)
        seconds += time.process_time() - start
        results[id] = found.aac24, found.status
    return results, seconds / len(films)


def is_near(score, upright):
    return score == upright or (None not in (score, upright) and abs(score - upright) <= 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lateral", nargs="*", type=Path, help="8-bit films; by default, simulated ones")
    parser.add_argument("--frontal", nargs="+", type=Path, default=[])
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    arguments = parser.parse_args()
    lateral, frontal = read(arguments.lateral) or simulated(8), read(arguments.frontal)
    analyse(next(iter(lateral.values())))  # loads the model, which is not timed
    upright = scored(lateral, "upright")
    retaken = [upright[0]]
    for form in arguments.forms:
        results, seconds = upright if form == "upright" else scored(lateral, form)
        retaken += [results] * (form in RETAKES)
        pairs = {id: (upright[0][id][0], score) for id, (score, _) in results.items()}
        far = {id: pair for id, pair in pairs.items() if not is_near(*pair)}
        print(
            f"{form}: {len(pairs) - len(far)} of {len(pairs)} within 1 of upright,",
            f"{sum(before == after for before, after in pairs.values())} equal; {seconds:.2f} s a film;",
            dict(Counter(status for _, status in results.values())),
            far or "",
            flush=True,
        )
        if frontal:
            results, seconds = scored(frontal, form)
            statuses = dict(Counter(status for _, status in results.values()))
            print(f"    frontal: {statuses}; {seconds:.2f} s a film", flush=True)
    if retaken[1:]:
        scores = np.array([[results[id][0] for id in lateral] for results in retaken], float)
        print(
            f"Retakes: a film's standard deviation is {np.nanmean(np.nanstd(scores, axis=0, ddof=1)):.2f},",
            f"and the largest move {np.nanmax(np.abs(scores - scores[0])):.0f}",
        )


if __name__ == "__main__":
    main()
