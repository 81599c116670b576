"""The bundled model at its own threshold, given the corners. Nothing is fitted.

Films with a mask give AUC, average precision and the scatter under wrong corners. Films without one are
taken to be clear, unless --readings gives their AAC-24.
"""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
from cohort import band, films_of, parser, pooled
from scipy import ndimage

from aortaknn import load_model
from aortaknn.evaluation.agreement import agreement_tables
from aortaknn.film import SpineFrame
from aortaknn.scoring import score_film

JITTER_MM, FOUND_WITHIN_MM = 1.5, 2.0


def jittered(film, options, random):
    landmarks = film.landmarks + random.normal(0, JITTER_MM, film.landmarks.shape) / film.spacing_mm[::-1]
    frame = SpineFrame(landmarks, film.spacing_mm)
    region = frame.region(film.pixels.shape, options.region_behind_mm, options.region_ahead_mm)
    return replace(film, landmarks=landmarks, region=region, mask=None)


def streak_distances(film, called, path):
    """To the nearest detection, from evenly spaced points of the marked centre lines within L1-L4."""
    with path.open() as stream:
        rows = list(csv.DictReader(stream))
    points = []
    for streak in sorted({row["streak"] for row in rows}):
        line = np.array([(float(row["y"]), float(row["x"])) for row in rows if row["streak"] == streak])
        length = np.r_[0, np.hypot(*np.diff(line, axis=0).T).cumsum()]
        points.append([np.interp(np.arange(length[-1]), length, axis) for axis in line.T])
    points = np.hstack(points)
    along = film.frame.to_frame(*points)[0]
    points = np.rint(points[:, (along >= 0) & (along <= film.frame.level_edges_mm[-1])]).astype(int)
    away = (
        ndimage.distance_transform_edt(~called, film.spacing_mm)
        if called.any()
        else np.full(called.shape, np.inf)
    )
    return away[tuple(points)]


def agreement(found, truth):
    rows = [[{"id": id, "aac24": scores[id], "category": ""} for id in truth] for scores in (found, truth)]
    values = agreement_tables(*rows, list(truth), 0).measures.set_index("measure")["value"]
    return ", ".join(
        f"{name} {values['aac24_' + name]:.3f}" for name in ("icc", "mean_absolute_error", "bias")
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--readings", type=Path, help="a table of id and aac24, in place of the masks' scores"
    )
    arguments.add_argument(
        "--streaks", type=Path, help="a folder of <id>.csv with the columns streak, x and y"
    )
    arguments.add_argument(
        "--draws", type=int, default=10, help="of wrong corners, for each film with a mask"
    )
    options, model, random = arguments.parse_args(), load_model(), np.random.default_rng(0)
    read = {}
    if options.readings:
        with options.readings.open() as stream:
            read = {row["id"]: int(row["aac24"]) for row in csv.DictReader(stream)}

    found, truth, maps, scatter, distances, unscored = {}, {}, [], [], [], []
    for film, _ in films_of(options.samples, options=model.read_options):
        prediction = model.predict(film)
        if prediction.score.aac24 is None:
            unscored.append(film.id)
            continue
        found[film.id] = prediction.score.aac24
        truth[film.id] = read.get(film.id, 0 if film.mask is None else score_film(film, film.mask).aac24)
        if film.mask is not None:
            maps.append((film, prediction.probability[band(film)]))
            scores = [
                model.predict(jittered(film, model.read_options, random)).score.aac24
                for _ in range(options.draws)
            ]
            scatter += [np.std([score for score in scores if score is not None], ddof=1)] if scores else []
        if options.streaks and (path := options.streaks / f"{film.id}.csv").exists():
            distances.append(streak_distances(film, prediction.score.labels > 0, path))

    print("AAC-24 (truth):", ", ".join(f"{id} {found[id]} ({truth[id]})" for id in found))
    print(f"Without a score, and left out below: {len(unscored)}", *unscored)
    print(agreement(found, truth))
    clear = [found[id] for id in found if truth[id] == 0]
    print(f"Clear films that score at most 1: {sum(score <= 1 for score in clear)} of {len(clear)}")
    if maps:
        print("AUC {:.4f}, average precision {:.4f}".format(*pooled(maps)))
    if scatter:
        print(f"SD of AAC-24 with corners jittered by {JITTER_MM} mm: {np.mean(scatter):.2f}")
    if distances:
        print(f"Streaks' length found: {np.mean(np.concatenate(distances) <= FOUND_WITHIN_MM):.2f}")


if __name__ == "__main__":
    main()
