"""New patients from two real films: one's upper spine, set on the other's lower spine and pelvis.

In the real films L5 lies deep in the pelvis, and is faint. A network that saw only those would call any
clear, square body L4. So the upper part is often set one level lower than it was, and its L4 becomes L5.
"""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from aortaknn.detector.spine import layout
from aortaknn.training.bundled.spine.clutter import split_detail
from aortaknn.training.bundled.spine.examples import Example
from aortaknn.training.bundled.spine.warps import rotation, slope

# The level whose floor is the seam. It varies, so that the seam tells nothing of the level.
_SEAM_SHARES = {layout.L5: 0.6, layout.L4: 0.25, layout.L3: 0.15}
_LOWERED = 0.7
_MARGIN_MM = 40
_DETAIL_BLEND_MM, _BACKGROUND_BLEND_MM = 1.5, 14.0
_SEAM_BELOW_FLOOR_MM = 3.0
_NEAR_SEAM_MM = 40.0


def spliced(upper: Example, lower: Example, rng: np.random.Generator) -> Example:
    seam_level = rng.choice(list(_SEAM_SHARES), p=list(_SEAM_SHARES.values()))
    upper_levels = upper.levels + (rng.random() < _LOWERED)
    above, below = upper_levels <= seam_level, lower.levels > seam_level
    lower_grey, lower_corners = np.pad(lower.grey, _MARGIN_MM, "reflect"), lower.corners + _MARGIN_MM
    floor, upper_floor = lower_corners[~below][-1, 1::2], upper.corners[above][-1, 1::2]
    turn = rotation(rng.uniform(0.6, 1) * (slope(floor) - slope(upper_floor)))

    from_seam = np.moveaxis(np.indices(lower_grey.shape)[::-1], 0, -1) - floor.mean(axis=0)
    x, y = np.moveaxis(from_seam @ turn + upper_floor.mean(axis=0), -1, 0)
    upper_grey = ndimage.map_coordinates(upper.grey, [y, x], order=1, mode="mirror")
    upper_corners = (upper.corners[above] - upper_floor.mean(axis=0)) @ turn.T + floor.mean(axis=0)
    return Example(
        _blended(upper_grey, lower_grey, from_seam @ rotation(slope(floor))),
        np.concatenate([upper_corners, lower_corners[below]]),
        np.concatenate([upper_levels[above], lower.levels[below]]),
    )


def _blended(upper: np.ndarray, lower: np.ndarray, from_seam: np.ndarray) -> np.ndarray:
    """Detail changes over within the disc, and brightness slowly. `from_seam` holds (back, down) in mm."""
    back, down = np.moveaxis(from_seam, -1, 0)
    down, near = down - _SEAM_BELOW_FLOOR_MM, np.hypot(back, down) < _NEAR_SEAM_MM
    (upper_background, upper_detail), (lower_background, lower_detail) = map(split_detail, (upper, lower))
    upper_detail *= np.sqrt(lower_detail[near].std() / upper_detail[near].std())
    upper_background *= lower_background[near].mean() / upper_background[near].mean()
    sharp, slow = expit(down / (_DETAIL_BLEND_MM + 0.05 * np.abs(back))), expit(down / _BACKGROUND_BLEND_MM)
    grey = sharp * lower_detail + (1 - sharp) * upper_detail
    grey += slow * lower_background + (1 - slow) * upper_background
    return ((grey - grey.min()) / np.ptp(grey)).astype(np.float32)
