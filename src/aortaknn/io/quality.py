"""Signs that a film, though readable, would spoil a study."""

import hashlib
from collections.abc import Iterable

import numpy as np

from aortaknn.film import Film
from aortaknn.film.turning import turned_image
from aortaknn.io.sheet import format_spacing

_DIGEST_LENGTH = 12  # it stands for a film's id under the pictures of an explanation
_PIXEL_MM = (0.02, 0.8)  # detectors have 0.05 to 0.2, DXA scanners up to 0.7; 1 is a converter's default
_LONGEST_FILM_MM = 1500.0
_RIDGE_PIXEL_MM = 0.6
_LEAST_BRIGHT_RIDGES = 0.46  # 16 real films had 0.56 to 0.78, so their negatives have 0.44 or less


def pixel_digest(film: Film) -> str:
    """Equal for the same pixels, whichever format held them and however they were turned."""
    pixels = turned_image(film.pixels, film.turns)
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(np.ascontiguousarray(pixels, dtype="<f4").data)
    return digest.hexdigest()[:_DIGEST_LENGTH]


def duplicate_warnings(films: Iterable[tuple[str, str, str]]) -> list[str]:
    """From (id, patient, digest): an image under two patients is most likely a slip in the sheet."""
    patients_of: dict[str, dict[str, str]] = {}
    for id, patient, digest in sorted(films):
        patients_of.setdefault(digest, {})[id] = patient
    return [
        f"Rows {', '.join(map(repr, patients))} hold the same image under different patients. No fit "
        "that is judged on one sees the other, but they count twice. Keep one, or give them the same patient."
        for patients in patients_of.values()
        if len(set(patients.values())) > 1
    ]


def spacing_warnings(
    spacing_mm: tuple[float, float] | None, shape: tuple[int, ...], source: str
) -> list[str]:
    if spacing_mm is None:
        return []
    extent = np.multiply(spacing_mm, shape)
    if (
        _PIXEL_MM[0] <= min(spacing_mm)
        and max(spacing_mm) <= _PIXEL_MM[1]
        and max(extent) <= _LONGEST_FILM_MM
    ):
        return []
    return [
        f"A pixel size of {format_spacing(spacing_mm)} mm (from {source}) is implausible: the film would be "
        f"{extent[0]:.0f} × {extent[1]:.0f} mm. Give the right one as spacing_mm."
    ]


def looks_inverted(pixels: np.ndarray, spacing_mm: tuple[float, float]) -> bool:
    """Cortex and trabeculae make thin bright lines, so in a negative most of the sharpest lines are dark."""
    from PIL import Image
    from scipy.ndimage import gaussian_filter

    factors = [max(round(_RIDGE_PIXEL_MM / max(size, _PIXEL_MM[0])), 1) for size in spacing_mm[::-1]]
    small = np.asarray(Image.fromarray(pixels).reduce((factors[0], factors[1])))
    if min(small.shape) < 100:
        return False
    yy, xy, xx, y, x = (
        gaussian_filter(small, 1, order=order)[8:-8, 8:-8]
        for order in ((2, 0), (1, 1), (0, 2), (1, 0), (0, 1))
    )
    lineness = np.hypot(yy - xx, 2 * xy) - np.hypot(y, x)  # curved one way only, and not an edge
    bright = (yy + xx)[lineness > np.percentile(lineness, 98)] < 0
    # Four standard errors below a half, so that noise alone raises no alarm.
    return len(bright) > 0 and bool(bright.mean() < min(_LEAST_BRIGHT_RIDGES, 0.5 - 2 / np.sqrt(len(bright))))
