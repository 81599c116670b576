"""A first, rough spine, on a film whose scale and side are unknown."""

from collections.abc import Iterator

import numpy as np

from aortaknn.detector.spine.bodies import candidate_bodies
from aortaknn.detector.spine.chain import Chain, best_chain, count_probability
from aortaknn.detector.spine.miniature import Miniature
from aortaknn.detector.spine.votes import whole_look

# The commonest first. Each differs from the next in size by as much as the network bears.
_FILM_HEIGHTS_MM = (340.0, 470.0, 245.0, 650.0, 900.0, 1250.0, 180.0, 1750.0)
_LARGEST_FILM_MM2 = 900.0 * 750.0
_NARROWEST_FILM_MM = 50.0
_SAME_SCALE = 0.1  # as a logarithm
_CONVINCING_PRESENCE, _CONVINCING_COUNT = 0.7, 0.5


def rough_spine(miniature: Miniature, stated_pixel_mm: float | None) -> tuple[Miniature, Chain] | None:
    """The best chain, and the miniature that it lies on, which has the belly on the left."""
    facings = miniature, miniature.flipped(0)
    best: tuple[Miniature, Chain] | None = None
    for pixel_mm in _scales(miniature, stated_pixel_mm):
        for facing in facings:
            chain = best_chain(candidate_bodies(whole_look(facing, pixel_mm)))
            if chain and (best is None or chain.score > best[1].score):
                best = facing, chain
        if best and _is_convincing(best[1]):
            break
    return best


def _is_convincing(chain: Chain) -> bool:
    """Enlarged, thoracic vertebrae are plain too, but their count is not."""
    is_plain = chain.lumbar.presence.mean() >= _CONVINCING_PRESENCE
    return bool(is_plain and count_probability(chain.bodies, chain.levels) >= _CONVINCING_COUNT)


def _scales(miniature: Miniature, stated_pixel_mm: float | None) -> Iterator[float]:
    """A stated pixel size is only the first guess."""
    scales = np.divide(_FILM_HEIGHTS_MM, miniature.size[1]).tolist()
    if stated_pixel_mm and min(scales) <= stated_pixel_mm <= max(scales):
        others = [scale for scale in scales if abs(np.log(scale / stated_pixel_mm)) > _SAME_SCALE]
        scales = [stated_pixel_mm, *others]
    for pixel_mm in scales:
        width, height = miniature.size * pixel_mm
        if width >= _NARROWEST_FILM_MM and width * height <= _LARGEST_FILM_MM2:
            yield pixel_mm
