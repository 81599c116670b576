"""How far AAC-24 moves under plausible error of the corners and of the threshold."""

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from aortaknn.detector.model import Prediction
from aortaknn.film import Film
from aortaknn.scoring import score_grid

CORNER_ERROR_MM = 1.5
THRESHOLD_ERROR = 0.25  # in log-odds

_CELL_MM = 0.5
_AHEAD_MM = np.arange(-20, 75, _CELL_MM)
_BEYOND_MM = 4.0


def score_range(film: Film, prediction: Prediction) -> tuple[int, int] | tuple[None, None]:
    """(least, most) when the threshold is moved either way, or the levels' borders are moved up or down.

    The map is scored again on a coarse grid, and only the changes are taken from that.
    """
    frame, score = film.frame, prediction.score
    if frame is None or score.aac24 is None:
        return None, None
    along = np.arange(-_BEYOND_MM, frame.level_edges_mm[-1] + _BEYOND_MM, _CELL_MM)
    probability = ndimage.map_coordinates(
        prediction.probability, frame.to_image(along[:, None], _AHEAD_MM), order=1
    )

    def scored(threshold_error: float = 0.0, shift_mm: float = 0.0) -> int:
        calcium = probability >= expit(logit(prediction.threshold) + threshold_error)
        if not calcium.any():
            return 0
        least = score.min_deposit_mm2 or 0.0
        return int(
            score_grid(
                calcium, along + shift_mm, _AHEAD_MM, frame.level_edges_mm, min_deposit_mm2=least
            ).sum()
        )

    others = [scored(threshold_error=side * THRESHOLD_ERROR) for side in (-1, 1)]
    others += [scored(shift_mm=side * CORNER_ERROR_MM) for side in (-1, 1)]
    ends = (score.aac24 + np.subtract(others, scored())).clip(0, 24)
    return min(int(ends.min()), score.aac24), max(int(ends.max()), score.aac24)
