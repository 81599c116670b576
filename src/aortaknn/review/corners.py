"""The corners of L1-L4 after an edit. All are (x, y) in the image's pixels."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import polynomial

from aortaknn._base.errors import InputError
from aortaknn.film import VERTEBRAE
from aortaknn.io.landmarks import check_landmarks
from aortaknn.io.raw import RawFilm

_DISC_SHARE = 0.3  # of the way from one vertebra's top to the next one's, along their fronts
_SAME_BODY = 0.35  # of that way: bodies whose middles are closer than this are the same one


def placed(clicks: np.ndarray) -> np.ndarray:
    """Evenly spaced vertebrae, from four corners: the top front of L1 and of L3, and L4's two lowest."""
    tops = np.arange(len(VERTEBRAE))
    places = np.column_stack([tops, tops + 1 - _DISC_SHARE])  # in levels, down the front of the spine
    curve = polynomial.polyfit([places[0, 0], places[2, 0], places[3, 1]], clicks[:3], 2)
    fronts = np.moveaxis(polynomial.polyval(places, curve), 0, -1)
    across = (fronts[:, 1] - fronts[:, 0])[:, ::-1] * (1, -1)
    across /= np.linalg.norm(across, axis=1, keepdims=True).clip(1e-9)
    backward = across * (across[-1] @ (clicks[3] - clicks[2]))
    return np.concatenate([fronts, fronts + backward[:, None]], axis=1)


def shifted(corners: np.ndarray, toward_head: bool, known: Sequence[np.ndarray]) -> np.ndarray:
    """The levels, one further up or down. The vertebra that joins is the first of `known` that lies there.

    If none does, it is to its neighbour as that one is to the next.
    """
    chain = corners[::-1] if toward_head else corners
    plane = chain @ (1, 1j)  # a line through complex numbers is a turn, a scaling and a shift
    onward = np.polyval(np.polyfit(plane[-3:-1].ravel(), plane[-2:].ravel(), 1), plane[-1])
    guess = np.column_stack([onward.real, onward.imag])
    reach = _SAME_BODY * np.linalg.norm((guess - chain[-1]).mean(axis=0))
    matches = (body for body in known if np.linalg.norm(body - guess, axis=1).mean() < reach)
    chain = np.array([*chain[1:], next(matches, guess)])
    return chain[::-1] if toward_head else chain


def as_stored(corners: np.ndarray, raw: RawFilm) -> np.ndarray:
    """As a landmarks file has them, so that no edit is taken that the sample sheet would be refused for."""
    try:
        check_landmarks(corners := corners.round(2), raw.radiograph, raw.spacing_mm)
    except InputError as error:
        raise InputError(f"The corners were left as they were, or else {error}") from None
    return corners
