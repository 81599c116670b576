"""The spine finder against given corners, with no pixel size or side, and every second film mirrored."""

import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from cohort import DEFAULTS, parser, timed

from aortaknn.detector.spine import CONFIDENT, LEVELS_CONFIDENT, find_spine
from aortaknn.io import Radiograph, read_radiograph, read_sheet
from aortaknn.io.landmarks import read_landmarks
from aortaknn.simulate import simulate_film

RIGHT_MM = 6.0


@dataclass
class Result:
    id: str
    seconds: float
    error_mm: float = np.inf
    confidence: float = 0.0
    level_confidence: float = 0.0

    @property
    def is_right(self):
        return self.error_mm <= RIGHT_MM

    @property
    def is_confident(self):
        return self.confidence >= CONFIDENT and self.level_confidence >= LEVELS_CONFIDENT

    @property
    def group(self):
        return re.sub(r"\d.*", "", self.id)


def films(sheet, ids):
    """(id, pixels, landmarks, spacing in mm)"""
    if not sheet:
        for number in range(1, DEFAULTS["simulated_images"] + 1):
            film = simulate_film(number, 0).film
            yield film.id, film.pixels, film.landmarks, film.spacing_mm
        return
    for row in filter(lambda row: re.match(ids, row.id), read_sheet(sheet)):
        radiograph = read_radiograph(row.image)
        spacing_mm = row.spacing_mm or radiograph.spacing_mm
        if row.landmarks and spacing_mm:
            landmarks = read_landmarks(Path(row.landmarks), radiograph, spacing_mm)[0]
            yield row.id, radiograph.pixels, landmarks, spacing_mm


def measure(name, pixels, landmarks, spacing_mm, mirrored):
    if mirrored:
        pixels, landmarks = np.fliplr(pixels).copy(), landmarks * (-1, 1) + (pixels.shape[1] - 1, 0)
    seconds, spine = timed(find_spine, Radiograph(pixels))
    if spine is None:
        return Result(name, seconds)
    error_mm = np.linalg.norm((spine.landmarks - landmarks) * spacing_mm[::-1], axis=-1).mean()
    return Result(name, seconds, error_mm, spine.confidence, spine.level_confidence)


def summary(name, results):
    right = [result for result in results if result.is_right]
    missed = [result for result in results if not result.is_right]
    return (
        f"| {name} | {len(right)} of {len(results)} | {np.median([r.error_mm for r in results]):.1f} "
        f"| {sum(r.is_confident for r in right)} of {len(right)} "
        f"| {sum(r.is_confident for r in missed)} of {len(missed)} "
        f"| {np.mean([r.seconds for r in results]):.2f} |"
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--ids", default="", help="a pattern for the ids of the films not trained on")
    options = arguments.parse_args()
    chosen = films(options.samples, options.ids)
    results = [measure(*film, mirrored=index % 2) for index, film in enumerate(chosen)]
    print(f"| Ids | Within {RIGHT_MM:g} mm | Median, mm | Right, confident | Missed, confident | Seconds |")
    for group, members in groupby(sorted(results, key=lambda r: r.group), lambda r: r.group):
        print(summary(f"{group}...", list(members)))
    print(summary("all", results))
    print("\n| Missed or doubted | Error, mm | Confidence | Level confidence |")
    for r in results:
        if not (r.is_right and r.is_confident):
            print(f"| {r.id} | {r.error_mm:.1f} | {r.confidence:.2f} | {r.level_confidence:.2f} |")


if __name__ == "__main__":
    main()
