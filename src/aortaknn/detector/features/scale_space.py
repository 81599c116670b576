"""Chen et al.'s features of one image: at chosen points, tile by tile, or everywhere.

The derivatives are σ^(m+n)·∂ₓᵐ∂ᵧⁿ(G_σ ∗ I) with m + n ≤ 3, at each scale σ. Kernels end at 5σ and are exact
on polynomials, so a constant image has no derivatives. The further features are the intensity and, at each
scale, the gradient's magnitude and the Hessian's two eigenvalues, their gap, trace, determinant and norm.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import in_threads
from aortaknn.detector.features.kernels import banded_kernels, derivative_kernels
from aortaknn.film import Film
from aortaknn.metrics.jet import ORDERS, column_count, fill_invariants

Window = tuple[slice, slice]

_BAND = 32  # samples filtered by one banded product: short bands waste few multiplications on zeros
_STRIP_COLUMNS = 512
_WINDOW_PIXELS_AT_ONCE = 2**17  # keeps the points' windows in the processor's cache
LARGEST_SIGMA_PX = 128


@dataclass(frozen=True, eq=False)
class ScaleSpace:
    """Features of (`image` − `mean`) / `spread`, as if flipped left to right when `mirrored`.

    `sigmas` holds a (row, column) σ in pixels for each scale. The image is reflected at its edges.
    """

    image: np.ndarray
    sigmas: tuple[tuple[float, float], ...]
    mean: float = 0.0
    spread: float = 1.0
    mirrored: bool = False

    @property
    def columns(self) -> int:
        return column_count(len(self.sigmas))

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(points, columns) features, from a window round each point: nothing else is filtered."""
        top, left = int(rows.min()), int(columns.min())
        patch = self._patch(top, left, int(rows.max()) + 1 - top, int(columns.max()) + 1 - left)
        order = np.lexsort((columns, rows))
        features = np.empty((self.columns, len(rows)), dtype=np.float32)

        def filter_scale(scale: int) -> None:
            down, across = (derivative_kernels(sigma) for sigma in self.sigmas[scale])
            across = (across * self._mirror_signs[:, None]).T
            windows = sliding_window_view(self._trim(patch, scale), (down.shape[1], len(across)))
            step = max(1, _WINDOW_PIXELS_AT_ONCE // windows[0, 0].size)
            jets = np.empty((len(rows), 4, 4), dtype=np.float32)
            for start in range(0, len(rows), step):
                some = order[start : start + step]
                jets[some] = down @ windows[rows[some] - top, columns[some] - left] @ across
            for position, (m, n) in enumerate(ORDERS):
                features[scale * len(ORDERS) + position] = jets[:, n, m]

        in_threads(filter_scale, range(len(self.sigmas)))
        features[len(self.sigmas) * len(ORDERS)] = self._trim(patch, None)[rows - top, columns - left]
        fill_invariants(features)
        return np.ascontiguousarray(features.T)

    def in_tile(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """As `at`, for points that lie close together: their bounding box is filtered whole."""
        top, left = rows.min(), columns.min()
        planes = self.dense((slice(top, rows.max() + 1), slice(left, columns.max() + 1)))
        return planes[:, rows - top, columns - left].T

    def dense(self, window: Window | None = None) -> np.ndarray:
        """(columns, height, width) features of a window, by default the whole image."""
        rows, columns = window or (slice(0, self.image.shape[0]), slice(0, self.image.shape[1]))
        height, width = rows.stop - rows.start, columns.stop - columns.start
        whole_bands = [-(-size // _BAND) * _BAND for size in (height, width)]
        patch = self._patch(rows.start, columns.start, *whole_bands)
        features = np.empty((self.columns, *whole_bands), dtype=np.float32)
        strips = tiles((slice(0, whole_bands[0]), slice(0, whole_bands[1])), _BAND, _STRIP_COLUMNS)
        in_threads(lambda strip: self._fill_strip(patch, strip, features[:, strip[0], strip[1]]), strips)
        return features[:, :height, :width]

    def _fill_strip(self, patch: np.ndarray, strip: Window, features: np.ndarray) -> None:
        """Four passes down the columns serve all ten orders of a scale."""
        top, left, width = strip[0].start, strip[1].start, features.shape[2]
        by_band = features.reshape(len(features), _BAND, -1, _BAND).swapaxes(1, 2)
        for scale, (row_sigma, column_sigma) in enumerate(self.sigmas):
            down = banded_kernels(row_sigma, _BAND)
            across = banded_kernels(column_sigma, _BAND).swapaxes(1, 2) * self._mirror_signs[:, None, None]
            across, span = np.ascontiguousarray(across), across.shape[1]
            source = self._trim(patch, scale)[top : top + down.shape[2], left : left + width + span - _BAND]
            smoothed = (down.reshape(4 * _BAND, -1) @ source).reshape(4, _BAND, -1)
            bands = sliding_window_view(smoothed, span, axis=2)[:, :, ::_BAND].swapaxes(1, 2)
            for position, (m, n) in enumerate(ORDERS):
                np.matmul(bands[n], across[m], out=by_band[scale * len(ORDERS) + position])
        features[len(self.sigmas) * len(ORDERS)] = self._trim(patch, None)[strip]
        fill_invariants(features)

    @property
    def _mirror_signs(self) -> np.ndarray:
        """Mirroring an image negates its odd derivatives in x."""
        return np.array([1, -1, 1, -1] if self.mirrored else [1, 1, 1, 1], dtype=np.float32)

    @property
    def _radii(self) -> np.ndarray:
        return np.array([[derivative_kernels(sigma).shape[1] // 2 for sigma in pair] for pair in self.sigmas])

    def _patch(self, top: int, left: int, height: int, width: int) -> np.ndarray:
        """The standardised window, with the margin that the largest scale needs."""
        inside, missing = [], []
        for start, extent, margin, size in zip(
            (top, left), (height, width), self._radii.max(axis=0), self.image.shape, strict=True
        ):
            low, high = start - margin, start + extent + margin
            inside.append(slice(max(low, 0), min(high, size)))
            missing.append((max(-low, 0), max(high - size, 0)))
        patch = np.pad(self.image[tuple(inside)].astype(np.float32, copy=False), missing, mode="symmetric")
        patch -= np.float32(self.mean)
        patch /= np.float32(self.spread)
        return patch

    def _trim(self, patch: np.ndarray, scale: int | None) -> np.ndarray:
        """Cut a patch's margin down to what one scale needs, or to nothing."""
        radii = self._radii
        rows, columns = radii.max(axis=0) - (0 if scale is None else radii[scale])
        return patch[rows : len(patch) - rows, columns : patch.shape[1] - columns]


def tiles(window: Window, height: int, width: int) -> Iterator[Window]:
    rows, columns = window
    for top in range(rows.start, rows.stop, height):
        for left in range(columns.start, columns.stop, width):
            yield slice(top, min(top + height, rows.stop)), slice(left, min(left + width, columns.stop))


def scale_space(film: Film, scales: Sequence[float], scale_unit: str) -> ScaleSpace:
    """The film facing left, standardised inside its region, with σ converted to its own pixels."""
    pixel = (1.0, 1.0) if scale_unit == "px" else film.spacing_mm
    if pixel is None:
        raise InputError(f"Row {film.id!r} has no pixel size. Give spacing_mm, or set scale_unit=px.")
    sigmas = tuple((scale / pixel[0], scale / pixel[1]) for scale in scales)
    if np.max(sigmas) > LARGEST_SIGMA_PX:
        raise InputError(
            f"Row {film.id!r}: a scale of {max(scales):g} {scale_unit} is {np.max(sigmas):.0f} pixels, and "
            f"the limit is {LARGEST_SIGMA_PX}. Check spacing_mm, or lower `scales`."
        )
    inside = film.pixels[film.region]
    mean, spread = float(inside.mean(dtype=np.float64)), float(inside.std(dtype=np.float64))
    return ScaleSpace(film.pixels, sigmas, mean, spread or 1.0, mirrored=film.anterior == "right")
