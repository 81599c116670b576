"""Simulated calcium in a film that already exists."""

from dataclasses import replace

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import generator
from aortaknn.film import Film
from aortaknn.simulate.aorta import FURTHEST_REACH_MM, VISIBLE_PATH_MM, grow_aorta
from aortaknn.simulate.contrast import grey_per_path_mm

_USUAL_BURDENS = 0.03, 0.35


def insert_calcium(film: Film, seed: int, *, burden: float | None = None, strength: float = 1.0) -> Film:
    """A copy of the film with a calcified aorta in front of its spine, and with that calcium in its mask.

    Parameters
    ----------
    film : Film
        With landmarks and a pixel size. A mask that it already has is kept.
    seed : int
        The aorta depends on this and on the film's id.
    burden : float, optional
        The share of the wall over L1-L4 that bears plaque. By default it is drawn.
    strength : float
        Multiplies the calcium's brightness, which is set against the film's vertebrae.

    Returns
    -------
    Film
    """
    if film.frame is None:
        raise InputError(f"{film.id}: inserting calcium needs landmarks and a pixel size.")
    if burden is None:
        burden = generator(seed, "insert", film.id, "burden").uniform(*_USUAL_BURDENS)
    if not 0 <= burden <= 1:
        raise InputError(f"burden is {burden}. Give a share of the wall from 0 to 1, such as 0.2.")
    if not 0 < strength < np.inf:
        raise InputError(f"strength is {strength}. Give a factor above 0, such as 0.5 for fainter calcium.")
    gain = grey_per_path_mm(film)
    if gain <= 0:
        raise InputError(
            f"{film.id}: the film is blank round its landmarks, so calcium has no contrast to match."
        )

    aorta = grow_aorta(film.frame, burden, 0, generator(seed, "insert", film.id), FURTHEST_REACH_MM)
    path = aorta.path_in_image(film.frame, film.pixels.shape)
    mask = film.region & (path >= VISIBLE_PATH_MM)
    pixels = (film.pixels + strength * gain * path).astype(np.float32)
    return replace(film, pixels=pixels, mask=mask if film.mask is None else mask | film.mask)
