"""The 52 features of a 2500 × 2048 image, against one scipy.ndimage call for each derivative.

SciPy is timed with its default kernels of 4σ. Values are compared with its kernels of 8σ, because the shorter
ones leak the grey level into the second derivatives.
"""

import os

import numpy as np
from cohort import DEFAULTS, timed
from scipy import ndimage

from aortaknn.detector.features import ScaleSpace
from aortaknn.metrics.jet import ORDERS, column_count, fill_invariants
from aortaknn.simulate import simulate_film

SHAPE = 2500, 2048


def with_scipy(image, sigmas, truncate=4.0):
    columns = np.empty((column_count(len(sigmas)), *image.shape), np.float32)
    filters = [(sigma, m, n) for sigma in sigmas for m, n in ORDERS]
    for column, (sigma, m, n) in zip(columns, filters, strict=False):
        ndimage.gaussian_filter(image, sigma, order=(n, m), truncate=truncate, output=column)
        column *= sigma ** (m + n)
    columns[len(filters)] = image
    fill_invariants(columns)
    return columns


def main():
    os.environ["OMP_NUM_THREADS"] = "1"  # SciPy has no more
    film, random = simulate_film(1, 0).film, np.random.default_rng(0)
    image = ndimage.zoom(film.pixels, np.divide(SHAPE, film.pixels.shape), order=1)
    image = ((image - image.mean()) / image.std() + random.normal(0, 0.03, SHAPE)).astype(np.float32)
    points = tuple(random.integers(size, size=5000) for size in SHAPE)
    print("| σ, pixels | SciPy, s | dense, s | Ratio | 5,000 points, s | Ratio | Largest difference, in SD |")
    for pixel_mm in (0.5, 0.25, 0.15):
        sigmas = [scale / pixel_mm for scale in DEFAULTS["scales"]]
        space = ScaleSpace(image, tuple((sigma, sigma) for sigma in sigmas))
        scipy_seconds = timed(with_scipy, image, sigmas)[0]
        dense_seconds, dense = timed(space.dense, repeats=2)
        sparse_seconds, sparse = timed(space.at, *points, repeats=3)
        # SciPy's default kernels end at 4σ and leak the grey level, so the values are checked at 8σ.
        expected = with_scipy(image, sigmas, truncate=8.0)[:, *points]
        errors = np.abs([dense[:, *points] - expected, sparse.T - expected]) / expected.std(
            axis=1, keepdims=True
        )
        print(
            f"| {', '.join(f'{sigma:.3g}' for sigma in sigmas)} | {scipy_seconds:.1f} | {dense_seconds:.2f} "
            f"| {scipy_seconds / dense_seconds:.1f} | {sparse_seconds:.3f} "
            f"| {scipy_seconds / sparse_seconds:.0f} | {errors.max():.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
