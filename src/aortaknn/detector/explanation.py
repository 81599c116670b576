"""Explanation by example: the training patches that voted for a deposit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aortaknn.detector.detector import Detector
from aortaknn.detector.features.patches import patches
from aortaknn.detector.method import Detection
from aortaknn.film import Film
from aortaknn.scoring import Deposit

VOTERS_SHOWN = 5
_DISTINCT_PIXELS = 12  # voters closer than this in one film show the same thing


@dataclass(frozen=True, eq=False)
class Voter:
    film: str
    pixel: tuple[int, int]
    rank: int  # in the neighbour list, from 1
    patch: np.ndarray


@dataclass(frozen=True, eq=False)
class Explanation:
    """Of a deposit's most probable pixel, by the last pass's kNN."""

    deposit: Deposit
    probability: float
    patch: np.ndarray
    calcium_neighbors: int
    neighbors: int
    voters: tuple[Voter, ...]  # the nearest calcium neighbours, each from a different place


def explain(
    detector: Detector, film: Film, detection: Detection, deposits: Sequence[Deposit]
) -> list[Explanation]:
    if not deposits:
        return []
    knn, peaks = detector.last, np.array([deposit.peak for deposit in deposits])
    lists = knn.neighbors(detection.features_at(*peaks.T))[1]
    patch_of_reference = np.cumsum(knn.labels) - 1
    explanations = []
    for deposit, patch, listed in zip(deposits, patches(film, peaks), lists, strict=True):
        ranks = np.flatnonzero(knn.labels[listed])
        voters: list[Voter] = []
        for rank, found in zip(ranks.tolist(), patch_of_reference[listed[ranks]], strict=True):
            if found >= len(detector.patches):  # the bundled model keeps no picture of a real film
                continue
            name, (row, column) = str(detector.patch_films[found]), detector.patch_pixels[found].tolist()
            same = [np.hypot(row - v.pixel[0], column - v.pixel[1]) for v in voters if v.film == name]
            if min(same, default=np.inf) >= _DISTINCT_PIXELS:
                voters.append(Voter(name, (row, column), rank + 1, detector.patches[found]))
            if len(voters) == VOTERS_SHOWN:
                break
        probability = float(detection.probability[deposit.peak])
        explanations.append(Explanation(deposit, probability, patch, len(ranks), knn.k, tuple(voters)))
    return explanations
