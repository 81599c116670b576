"""What the network takes and gives. Training and finding share it.

The network sees an upright spine with the belly on the left. For each cell of CELL × CELL pixels it says
whether that is the middle of a vertebral body, which level it belongs to, and where that body's corners are.
"""

import numpy as np

PIXEL_MM = 1.25
CELL = 8
BLOCK = 16  # an input's sides are multiples of this
BODY_DEPTH_MM = 36.0  # the mean over L1-L4, which stands in for a ruler

LEVELS = ("above T12", "T12", "L1", "L2", "L3", "L4", "L5", "S1")
ABOVE_T12, T12, L1, L2, L3, L4, L5, S1 = range(len(LEVELS))

# The output's channels.
BODY = 0  # log-odds
LEVEL = slice(1, 9)  # logits
OFFSETS = slice(9, 17)  # (corner, (x, y)), in cells
LOG_ERRORS = slice(17, 21)  # of each corner's offset, in cells
CHANNELS = 21

OWNED_REACH = 1.25  # in half-sides of a body: the cells that learn its corners and its level


def cell_centres(rows: int, columns: int) -> np.ndarray:
    """(row, column, (x, y)) in pixels, for an output of this many cells."""
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1)
    return cells * CELL + (CELL - 1) / 2
