"""Labelled points from a film, with the weights that make them stand for its whole region."""

import numpy as np

from aortaknn._base.runtime import generator
from aortaknn.film import Film

CALCIUM_SHARE = 0.2  # against about 0.03 in a region


def draw_pixels(film: Film, count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(pixels, labels, weights) of up to `count` different pixels, a fifth calcium if there is enough.

    A weight is the inverse of the sampling probability: the pixels that a point stands for.
    """
    if film.mask is None:
        raise ValueError(f"{film.id!r} has no mask to sample from")
    random = generator(seed, "sample", film.id)
    strata = [np.flatnonzero(film.region & ~film.mask), np.flatnonzero(film.region & film.mask)]
    calcium = min(len(strata[1]), max(round(count * CALCIUM_SHARE), count - len(strata[0])))
    counts = [min(len(strata[0]), count - calcium), calcium]
    chosen = [random.choice(pool, n, replace=False) for pool, n in zip(strata, counts, strict=True)]
    order = random.permutation(sum(counts))
    labels = np.repeat([0, 1], counts).astype(np.int8)[order]
    weights = np.array([len(pool) / max(n, 1) for pool, n in zip(strata, counts, strict=True)])[labels]
    return (
        np.column_stack(np.unravel_index(np.concatenate(chosen)[order], film.region.shape)),
        labels,
        weights,
    )
