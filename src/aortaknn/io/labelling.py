"""The last stage of loading a film: its truth, if it has any, and where that came from."""

from dataclasses import replace

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.film import Film
from aortaknn.io.raw import RawFilm

_TOLERATED_LOSS = 0.01  # of a mask, outside the region


def label(film: Film, raw: RawFilm) -> Film:
    """The located film with the part of its mask that lies in its region."""
    if raw.mask is None:
        return film
    mask, warnings = raw.mask & film.region, list(film.warnings)
    drawn, kept = np.count_nonzero(raw.mask), np.count_nonzero(mask)
    if drawn - kept > _TOLERATED_LOSS * drawn:
        warnings.append(
            f"{1 - kept / drawn:.0%} of the mask {raw.row.mask} lies outside the region, and is ignored."
        )
    if kept > np.count_nonzero(film.region) / 2:
        doubt = f"The mask {raw.row.mask} covers most of the region. Is it black on white?"
        if film.origins.region == "landmarks":  # no calcium fills half of the band, as it may a drawn region
            raise InputError(f"Row {film.id!r}: {doubt} Save it with the calcium white.")
        warnings.append(doubt)
    return replace(
        film, mask=mask, warnings=tuple(warnings), origins=replace(film.origins, truth=raw.row.truth)
    )
