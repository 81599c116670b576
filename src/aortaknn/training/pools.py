"""A pool lists the films that fits draw on, so that a fold has one input however large the cohort."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import generator
from aortaknn._base.storage import checksum, read_json, read_summary, write_json
from aortaknn.detector.features import Examples
from aortaknn.training.stored import read_examples

Entry = dict[str, Any]
_FEWEST_POINTS = 250  # from a film: under the cap, a large cohort gives fewer films, not crumbs of all


def write_pool(
    out: Path, examples: list[Path], patients: Sequence[str], totals: Sequence[float | None] = ()
) -> None:
    """`totals` are the readers' mean AAC-24 of graded films. One that cannot be scored whole keeps none."""
    films = []
    for place, (file, patient) in enumerate(zip(examples, patients, strict=True)):
        summary = read_summary(file)
        is_whole = summary.get("bundled", {}).get("aac24") is not None
        films.append(
            {key: summary.get(key) for key in ("id", "digest", "points", "calcium_points", "failure")}
            | {"patient": patient, "aac24": totals[place] if is_whole else None}
            | {"file": os.path.relpath(file, out.parent), "sha256": checksum(file)}
        )
    write_json(out, films)


def permitted(pools: Sequence[Path], held_out: Collection[str]) -> list[list[Entry]]:
    """Each pool without the `held_out` patients, or anyone whose image is also one of theirs."""
    listed = [[film | {"file": pool.parent / film["file"]} for film in read_json(pool)] for pool in pools]
    films, barred = [film for own in listed for film in own], set(held_out)
    unseen = {film["digest"] for film in films if film["patient"] in barred} - {None}
    twins = {film["patient"] for film in films if film["digest"] in unseen} - barred
    if twins and all(film["patient"] in barred | twins for film in films):
        raise InputError(
            f"Patient {min(twins)!r} has the same image as one who is held out, which leaves no one to train "
            "on. Check the sheet's image column."
        )
    return [[film for film in own if film["patient"] not in barred | twins] for own in listed]


def training_films(entries: Sequence[Entry], most_points: int, seed: int) -> list[Examples]:
    """Thinned evenly to at most `most_points`."""
    films = [film for film in entries if film["points"]]
    films.sort(key=lambda film: generator(seed, "pool", film["id"]).random())
    with_calcium = [film for film in films if film["calcium_points"]]
    films = films[: max(2, most_points // _FEWEST_POINTS)]
    if with_calcium and not any(film["calcium_points"] for film in films):
        films[-1:] = with_calcium[:1]
    total = sum(film["points"] for film in films)
    share = 1.0 if total <= most_points else (most_points - 2 * len(films)) / total  # room to round up
    thinned = []
    for film in sorted(films, key=lambda film: film["id"]):
        examples = read_examples(film["file"], film["patient"])
        thinned.append(examples.leading(np.ceil(np.bincount(examples.labels, minlength=2) * share)))
    return thinned
