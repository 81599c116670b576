"""Context for the second pass: where the aorta's two walls run, judged from the first pass's map.

The walls are a hidden Markov chain down the spine. Its state is the posterior wall's place and the
aorta's width; both drift slowly. Forward-backward gives the probability of a wall at every cell, so a faint
streak counts for more when it continues, or lies opposite, a clear one. The prior on the place is broad.
"""

import numpy as np
from scipy.special import expit

from aortaknn._base.runtime import serial_blas
from aortaknn.detector.features.strip import AHEAD_MM, Strip, filter_matrix, interpolate, smooth
from aortaknn.film.aorta import TRACING_PRIOR, AortaPrior

CONTEXT_VERSION = 1  # raise it when a column's meaning changes: a stored model names the one that it needs
CONTEXT_COLUMNS = (
    # The first pass's log-odds, averaged over shapes that a deposit may have.
    *("odds", "odds_cell", "odds_short_streak", "odds_long_streak", "odds_blob", "odds_around"),
    *("calcium_in_line", "odds_ridge"),
    # Where the cell lies against the traced walls.
    *("on_wall", "by_wall", "near_wall", "in_lumen", "near_lumen", "which_wall", "side_of_wall"),
    # How much calcium those walls hold, over ever longer stretches.
    *("wall_load_here", "wall_load_nearby", "wall_load_of_level", "wall_load_of_film"),
    "near_the_top",
)

_BAND_ROWS = 6  # one step of the chain, in mm
_DRIFT_MM, _WIDTH_DRIFT_MM = 0.5, 0.35  # in a step
_NEUTRAL = -2.0  # the log-odds that say nothing of a wall
_CALCIFIED_SHARE = 0.4  # of a wall's length: a clear stretch is little evidence against it
_TEMPERING = 0.35  # neighbouring cells are far from independent
_BACKGROUND = -5.0  # the log-odds taken outside the region, for the walls ...
_MOST_OUTSIDE = -3  # ... and their ceiling there, for the averages
_LEAST_WALL = 0.003  # keeps the logarithm finite far from a wall
_RIBS_END = 0.4  # of the way down L1-L4


def wall_probabilities(
    strip: Strip, log_odds: np.ndarray, prior: AortaPrior = TRACING_PRIOR
) -> tuple[np.ndarray, np.ndarray]:
    """(posterior wall, anterior wall): each row is a distribution over the strip's columns."""
    rows, columns = log_odds.shape
    widths = np.rint(prior.widths_mm(AHEAD_MM) / AHEAD_MM).astype(int)  # in cells
    seen = np.where(strip.inside, smooth(log_odds, 1.5, 0.5), _BACKGROUND)
    evidence = np.logaddexp(np.log1p(-_CALCIFIED_SHARE), np.log(_CALCIFIED_SHARE) + seen - _NEUTRAL)
    bands = -(-rows // _BAND_ROWS)
    padding = (0, bands * _BAND_ROWS - rows), (0, widths[-1])
    evidence = (
        np.pad(evidence, padding, constant_values=evidence.min()).reshape(bands, _BAND_ROWS, -1).mean(axis=1)
    )

    opposite = np.arange(columns)[:, None] + widths
    unusual = prior.unusualness(strip.ahead_mm[:, None], widths * AHEAD_MM)
    fit = _TEMPERING * (evidence[:, :columns, None] + evidence[:, opposite]) - unusual / (2 * bands)
    likelihood = np.exp(fit - fit.max(axis=(1, 2), keepdims=True)) + 1e-30  # (band, place, width)

    drift = filter_matrix(columns, _DRIFT_MM / AHEAD_MM).astype(float)
    widening = filter_matrix(len(widths), _WIDTH_DRIFT_MM / AHEAD_MM).astype(float)
    posterior = likelihood.copy()
    for order in (range(bands), range(bands - 1, -1, -1)):
        message = np.ones_like(likelihood[0])
        for band in order:
            posterior[band] *= message
            message = drift @ (message * likelihood[band]) @ widening
            message /= message.sum()
    posterior /= posterior.sum(axis=(1, 2), keepdims=True)

    back = posterior.sum(axis=2)
    front = np.array([np.bincount(opposite.ravel(), band.ravel())[:columns] for band in posterior])
    cells = np.indices(log_odds.shape, dtype=float).reshape(2, -1).T
    cells[:, 0] = (cells[:, 0] - (_BAND_ROWS - 1) / 2) / _BAND_ROWS
    back, front = interpolate(np.array([back, front], dtype=np.float32), cells).T.reshape(2, rows, columns)
    return back, front


def context_planes(strip: Strip, log_odds: np.ndarray, prior: AortaPrior = TRACING_PRIOR) -> np.ndarray:
    """(columns, rows, columns of the strip), in the order of CONTEXT_COLUMNS."""
    with serial_blas():
        back, front = wall_probabilities(strip, log_odds, prior)
        odds = np.where(strip.inside, log_odds, np.minimum(log_odds, _MOST_OUTSIDE))
        chance = expit(odds)
        walls, lumen = back + front, np.cumsum(back - front, axis=1)
        load = np.broadcast_to((walls * smooth(chance, 1, 0.7)).sum(axis=1, keepdims=True), odds.shape)
        planes = {
            "odds": odds,
            "odds_cell": smooth(odds, 1, 0.5),
            "odds_short_streak": smooth(odds, 2.5, 0.5),
            "odds_long_streak": smooth(odds, 6, 0.7),
            "odds_blob": smooth(odds, 2, 1.5),
            "odds_around": smooth(odds, 4, 4),
            "calcium_in_line": np.sqrt(smooth(chance, 15, 1)),
            "odds_ridge": smooth(odds, 1.5, 1, (0, 2)),
            "on_wall": np.log(smooth(walls, 1, 0.5) + _LEAST_WALL),
            "by_wall": np.log(smooth(walls, 1, 1.2) + _LEAST_WALL),
            "near_wall": np.log(smooth(walls, 1, 2.5) + _LEAST_WALL),
            "in_lumen": lumen,
            "near_lumen": smooth(lumen, 1, 2),
            "which_wall": smooth(back - front, 1, 2),
            "side_of_wall": smooth(back - front, 1, 1, (0, 1)),
            "wall_load_here": np.sqrt(smooth(load, 2, 1)),
            "wall_load_nearby": np.sqrt(smooth(load, 8, 1)),
            "wall_load_of_level": np.sqrt(smooth(load, 25, 1)),
            "wall_load_of_film": np.full_like(odds, np.sqrt(load[strip.inside].mean())),
            "near_the_top": np.minimum(strip.down_the_spine, _RIBS_END),
        }
    return np.array([planes[name] for name in CONTEXT_COLUMNS], dtype=np.float32)
