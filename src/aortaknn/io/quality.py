"""Signs that a film, though readable, would spoil a study."""

import hashlib
from collections.abc import Iterable

import numpy as np

from aortaknn.geometry import Film
from aortaknn.io.sheet import format_spacing

_PIXEL_MM = (0.02, 0.8)  # detectors have 0.05 to 0.2, DXA scanners up to 0.7; 1 is a converter's default
_LONGEST_FILM_MM = 1500.0


def pixel_digest(film: Film) -> str:
    """Equal for the same pixels, whichever format held them."""
    digest = hashlib.sha256(repr(film.pixels.shape).encode())
    digest.update(np.ascontiguousarray(film.pixels, dtype="<f4").data)
    return digest.hexdigest()


def duplicate_warnings(films: Iterable[tuple[str, str, str]]) -> list[str]:
    """From (id, patient, digest): an image under two patients is tested on after being trained on."""
    patients_of: dict[str, dict[str, str]] = {}
    for id, patient, digest in sorted(films):
        patients_of.setdefault(digest, {})[id] = patient
    return [
        f"Rows {', '.join(map(repr, patients))} hold the same image under different patients, which would "
        "flatter the results. Keep one, or give them the same patient."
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
        f"{extent[0]:.0f} × {extent[1]:.0f} mm. Give the right one in the sheet's spacing_mm."
    ]
