"""Whether a film scores the same however it was exported, and a frontal film is never `ok`.

No corners or pixel size are given. A form is a function of a film, whose greys run from 0 to 1.
"""

import argparse
import time
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from aortaknn import analyse
from aortaknn.simulate import simulate_film


def on_a_page(film, random):
    """A screenshot or a scanned sheet: the film inside a wide black or white margin."""
    height, width = film.shape
    return np.pad(film, ((height // 8, height // 5), (width // 2, width)), constant_values=random.integers(2))


FORMS = {
    "upright": lambda film, _random: film,
    "mirrored": lambda film, _random: film[:, ::-1],
    "quarter_turn": lambda film, random: np.rot90(film, random.choice([1, 3])),
    "upside_down": lambda film, _random: np.rot90(film, 2),
    "negative": lambda film, _random: 1 - film,
    "on_a_page": on_a_page,
    "all_at_once": lambda film, random: on_a_page(np.rot90(1 - film, random.integers(1, 4)), random),
}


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
        pixels = (255 * FORMS[form](film / 255, random)).round().astype(np.uint8)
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
    for form in arguments.forms:
        results, seconds = upright if form == "upright" else scored(lateral, form)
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


if __name__ == "__main__":
    main()
