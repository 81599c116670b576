"""Landmarks → the spine's frame and the aortic region; and a film, the arrays that belong together."""

from aortaknn.film.film import Film, bounding_window
from aortaknn.film.frame import CORNERS, VERTEBRAE, SpineFrame, anterior_side

__all__ = ["CORNERS", "VERTEBRAE", "Film", "SpineFrame", "anterior_side", "bounding_window"]
