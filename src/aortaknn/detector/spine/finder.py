"""A radiograph → its lumbar vertebrae."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from aortaknn.detector.spine import layout
from aortaknn.detector.spine.bodies import bodies_at, candidate_bodies
from aortaknn.detector.spine.chain import Chain, best_chain, count_probability
from aortaknn.detector.spine.miniature import Miniature
from aortaknn.detector.spine.votes import Votes, close_looks, implied_pixel_mm, pooled, whole_look
from aortaknn.film import VERTEBRAE, anterior_side
from aortaknn.io.radiograph import Radiograph

CONFIDENT = 0.7
LEVELS_CONFIDENT = 0.93

_LEAST_PRESENCE = 0.35
_MOST_THORACIC = 0.5
_WITHOUT_SACRUM = 0.7  # what is left of the confidence in a count that should have reached S1, and did not
_LOOKS = 5
# The commonest first. Each differs from the next in size by as much as the network bears.
_FILM_HEIGHTS_MM = (340.0, 470.0, 245.0, 650.0, 900.0, 1250.0, 180.0, 1750.0)
_LARGEST_FILM_MM2 = 900.0 * 750.0
_NARROWEST_FILM_MM = 50.0
_SAME_SCALE = 0.1  # as a logarithm
_CONVINCING_PRESENCE, _CONVINCING_COUNT = 0.7, 0.5
# The mean presence that settles which way up a film is. Real films had 0.62 or more the right way, and at
# most 0.43 in any other.
_RIGHT_WAY_PRESENCE = 0.55
# How many scales the other ways get: if the first way showed a faint spine, and if it showed none.
_SCALES_AFTER_FAINT, _SCALES_AFTER_NONE = 2, 4
_WHOLE_SPINE_SHAPE = 1.5  # height over width: so tall a film gets every scale

Trial = tuple[Miniature, list[float]]  # one way of holding the film, and the pixel sizes to try it at


@dataclass(frozen=True, eq=False)
class Spine:
    """What `find_spine` found. Its docstring describes the fields."""

    corners: dict[str, np.ndarray]
    confidence: float
    level_confidence: float
    estimated_spacing_mm: tuple[float, float]
    inverted: bool = False

    @property
    def landmarks(self) -> np.ndarray:
        return np.array([self.corners[vertebra] for vertebra in VERTEBRAE])

    @property
    def anterior(self) -> str:
        return anterior_side(self.landmarks)


class _Sighting(NamedTuple):
    miniature: Miniature  # upright and positive, with the belly on the left
    chain: Chain
    looks: list[Votes]

    @property
    def settles_the_way(self) -> bool:
        return bool(self.chain.lumbar.presence.mean() >= _RIGHT_WAY_PRESENCE)


def find_spine(
    radiograph: Radiograph, *, spacing_mm: float | tuple[float, float] | None = None
) -> Spine | None:
    """Find the corners and the levels of the lumbar vertebrae in a lateral radiograph.

    Parameters
    ----------
    radiograph : Radiograph
        A lumbar or a whole-spine lateral view, as `read_radiograph` gives it. It may face either way, lie
        on its side or upside down, be a negative, and have any pixel size or none.
    spacing_mm : float or (float, float), optional
        The (row, column) size of a pixel, in place of the radiograph's own. Either gives the pixels' shape
        and the first scale to try. Other scales are tried if no spine is plain at that one.

    Returns
    -------
    Spine or None
        None if no lateral spine with L1-L4 is found. Otherwise it has:

        corners : dict of str to ndarray of shape (4, 2)
            For L1-L4, and for T12 and L5 if they are in view: (x, y) in the image's pixels, in the order
            of `geometry.CORNERS`.
        landmarks : ndarray of shape (4, 4, 2)
            The corners of L1-L4, as `SpineFrame` takes them.
        anterior : {"left", "right"}
            The side of the belly. For a film on its side, that is once it is turned upright.
        inverted : bool
            Whether the film is a negative.
        confidence : float
            From 0 to 1: that these are the vertebrae of a lateral spine, and well placed. Have a person
            look if it is under `CONFIDENT`.
        level_confidence : float
            From 0 to 1: that the levels are not one off. Have a person look if it is under
            `LEVELS_CONFIDENT`.
        estimated_spacing_mm : (float, float)
            The (row, column) size of a pixel that makes L1-L4 36 mm deep on average. Adults' are about
            28-45 mm deep, so it is rough.

    See Also
    --------
    corner_support : Check corners that were given.

    Notes
    -----
    The film is first tried with bone bright, and head up unless its header says otherwise. If no spine is
    plain, the other three ways up and the four negatives are tried. One of those is taken only if its spine
    is plain, so that more tries do not find a faint spine in a film that has none.

    The two confidences rank films; they are not calibrated probabilities. Levels are counted up from the
    sacrum, so a transitional vertebra can shift them unnoticed. It runs on one thread, and the same image
    always gives the same result.

    Examples
    --------
    >>> spine = find_spine(read_radiograph("lateral.dcm"))  # doctest: +SKIP
    >>> spine.anterior, spine.landmarks.shape  # doctest: +SKIP
    ('left', (4, 4, 2))
    """
    if isinstance(spacing_mm, int | float):
        spacing_mm = spacing_mm, spacing_mm
    sighting = _in_any_way(radiograph, spacing_mm or radiograph.spacing_mm)
    if sighting is None:
        return None
    facing, chain, looks = sighting
    column_mm, row_mm = implied_pixel_mm(chain.lumbar.corners) / facing.scale
    return Spine(
        _named_corners(chain, facing),
        float(chain.lumbar.presence.min()),
        _level_confidence(chain, looks, facing),
        (float(row_mm), float(column_mm)),
        facing.inverted,
    )


def _in_any_way(radiograph: Radiograph, spacing_mm: tuple[float, float] | None) -> _Sighting | None:
    """The way that is stated, and then the way that it is stored, come first and may be faint."""
    expected, faint = {}, None
    for turns in dict.fromkeys([radiograph.stated_turns, 0]):
        expected[turns] = way = Miniature.of(radiograph, spacing_mm, turns)
        sighting = _sighting([(way, list(_scales(way, spacing_mm)))])
        if sighting and sighting.settles_the_way:
            return sighting
        faint = faint or sighting

    if np.ptp(np.asarray(way.grey)) == 0:  # a blank is the same in every way
        return None

    turned = [Miniature.of(radiograph, spacing_mm, turns) for turns in range(4) if turns not in expected]
    negatives = [way.negative() for way in (*expected.values(), *turned)]
    trials = []
    for way in turned + negatives:
        width, height = way.size
        most = None if height >= _WHOLE_SPINE_SHAPE * width else _SCALES_AFTER_NONE
        trials.append((way, list(_scales(way, spacing_mm))[: _SCALES_AFTER_FAINT if faint else most]))
    sighting = _sighting(trials)
    return sighting if sighting and sighting.settles_the_way else faint


def _sighting(trials: Sequence[Trial]) -> _Sighting | None:
    if (rough := _rough_spine(trials)) is None:
        return None
    facing, first = rough
    looks = close_looks(facing, first.bodies.corners, implied_pixel_mm(first.lumbar.corners), _LOOKS)
    chain = best_chain(candidate_bodies(pooled(looks)))
    return _Sighting(facing, chain, looks) if chain and _is_lumbar(chain) else None


def _named_corners(chain: Chain, miniature: Miniature) -> dict[str, np.ndarray]:
    named = {}
    for level, corners in zip(chain.levels, chain.bodies.corners, strict=True):
        name = layout.LEVELS[level]
        if name in VERTEBRAE or (level != layout.S1 and miniature.holds(corners)):
            named[name] = miniature.to_film(corners)
    return named


def _is_lumbar(chain: Chain) -> bool:
    thoracic = np.exp(chain.lumbar.levels[:, layout.ABOVE_T12]).mean()
    return bool(chain.lumbar.presence.mean() >= _LEAST_PRESENCE and thoracic <= _MOST_THORACIC)


def _level_confidence(chain: Chain, looks: list[Votes], miniature: Miniature) -> float:
    each = [count_probability(bodies_at(look, chain.bodies.corners), chain.levels) for look in looks]
    next_body = 2 * chain.bodies.corners[-1] - chain.bodies.corners[-2]
    last = chain.levels[-1]
    ends_early = last < layout.L5 or (last < layout.S1 and miniature.holds(next_body))
    return float(np.mean(each)) * (_WITHOUT_SACRUM if ends_early else 1)


def _rough_spine(trials: Sequence[Trial]) -> tuple[Miniature, Chain] | None:
    """The best chain of any trial and on either side, and its miniature, which has the belly on the left.

    Every way's likeliest scale is tried before any way's second.
    """
    facings = [(way, way.mirrored()) for way, _ in trials]
    best: tuple[Miniature, Chain] | None = None
    for scales in zip_longest(*(scales for _, scales in trials)):
        for both, pixel_mm in zip(facings, scales, strict=True):
            for facing in both if pixel_mm else ():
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


def _scales(miniature: Miniature, spacing_mm: tuple[float, float] | None) -> Iterator[float]:
    """A stated pixel size is only the first guess."""
    stated_pixel_mm = spacing_mm[0] * miniature.scale[1] if spacing_mm else None
    scales = np.divide(_FILM_HEIGHTS_MM, miniature.size[1]).tolist()
    if stated_pixel_mm and min(scales) <= stated_pixel_mm <= max(scales):
        others = [scale for scale in scales if abs(np.log(scale / stated_pixel_mm)) > _SAME_SCALE]
        scales = [stated_pixel_mm, *others]
    for pixel_mm in scales:
        width, height = miniature.size * pixel_mm
        if width >= _NARROWEST_FILM_MM and width * height <= _LARGEST_FILM_MM2:
            yield pixel_mm
