"""Whether given corners fit the image that they came with."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aortaknn.detector.spine import layout, shapes
from aortaknn.detector.spine.bodies import bodies_at
from aortaknn.detector.spine.chain import count_probability
from aortaknn.detector.spine.miniature import Miniature
from aortaknn.detector.spine.votes import close_looks, implied_pixel_mm, pooled
from aortaknn.film import anterior_side
from aortaknn.film.turning import spine_turns
from aortaknn.io.radiograph import Radiograph

_LOOKS = 2
_LEAST_PRESENCE = 0.5
_CLEAR_LEAD = 0.2  # of presence, for a film to be taken for a negative
_MEAN_MISS_MM, _WORST_MISS_MM = 6.0, 12.0
_LEAST_LEVEL_CONFIDENCE = 0.3
_LONGEST_SPINE = 12.0  # in depths: corners that spread further are not those of four vertebrae


@dataclass(frozen=True, eq=False)
class CornerSupport:
    presence: float  # from 0 to 1: that the outlines hold vertebral bodies that face as the corners say
    misses_mm: np.ndarray  # (vertebra, corner): to where the network puts each, with bodies 36 mm deep
    level_confidence: float  # from 0 to 1: that they are L1-L4, and not one level off

    @property
    def on_vertebrae(self) -> bool:
        is_near = self.misses_mm.mean() <= _MEAN_MISS_MM and self.misses_mm.max() <= _WORST_MISS_MM
        return bool(is_near and self.presence >= _LEAST_PRESENCE)

    @property
    def levels_agree(self) -> bool:
        """It means little unless the corners are on vertebrae."""
        return self.level_confidence >= _LEAST_LEVEL_CONFIDENCE


def corner_support(radiograph: Radiograph, landmarks: np.ndarray) -> CornerSupport:
    """Ask the spine finder's network about the (4, 4, 2) corners of L1-L4.

    The corners set the scale, the side and which way is up. The pixel size only gives the pixels' shape.
    """
    return _support(_facing(radiograph, landmarks), landmarks, _LOOKS)


def polarity(radiograph: Radiograph, landmarks: np.ndarray) -> Literal["positive", "negative"] | None:
    """The one in which the network sees vertebrae at these corners. None if it sees them in neither."""
    miniature = _facing(radiograph, landmarks)
    as_stored = _support(miniature, landmarks, looks=1).presence
    if as_stored >= _LEAST_PRESENCE:
        return "positive"
    inverted = _support(miniature.negative(), landmarks, looks=1).presence
    return "negative" if inverted >= as_stored + _CLEAR_LEAD else None


def _facing(radiograph: Radiograph, landmarks: np.ndarray) -> Miniature:
    """Upright, with the belly on the left."""
    miniature = Miniature.of(radiograph, radiograph.spacing_mm, spine_turns(landmarks))
    return miniature.mirrored() if anterior_side(miniature.from_film(landmarks)) == "right" else miniature


def _support(miniature: Miniature, landmarks: np.ndarray, looks: int) -> CornerSupport:
    corners = miniature.from_film(landmarks)
    if not np.ptp(corners, axis=(0, 1)).max() < _LONGEST_SPINE * shapes.depth(corners).mean():
        return CornerSupport(0.0, np.full(corners.shape[:2], np.inf), 0.0)

    pixel_mm = implied_pixel_mm(corners)
    fifth = 2 * corners[-1:] - corners[-2:-1]  # so that the looks take in the sacrum
    votes = pooled(close_looks(miniature, np.concatenate([corners, fifth]), pixel_mm, looks))
    given = bodies_at(votes, corners)
    settled = bodies_at(votes, given.corners)
    return CornerSupport(
        float(given.presence.mean()),
        np.linalg.norm(settled.corners - corners, axis=-1) * pixel_mm,
        count_probability(settled, np.arange(layout.L1, layout.L4 + 1)),
    )
