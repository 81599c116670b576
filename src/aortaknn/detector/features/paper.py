"""Chen et al.'s features of a film."""

from collections.abc import Sequence

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.detector.features.scale_space import ScaleSpace
from aortaknn.film import Film

LARGEST_SIGMA_PX = 128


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
