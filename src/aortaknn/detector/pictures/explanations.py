"""Each deposit beside the training patches that voted for it. Drawn with Pillow, like the overlay."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from aortaknn.detector.explanation import VOTERS_SHOWN, Explanation
from aortaknn.detector.pictures.raster import DEPOSIT, FAINT, INK, PAPER, font, write

MOST_DRAWN = 30  # the largest deposits; the table has them all
_MOST_IN_ONE_COLUMN = 6  # more would not fit on a printed page beneath the overlay
_SIDE, _GAP, _TEXT, _HEADER, _FOOTER = 64, 8, 154, 48, 40
_ROW = _SIDE + 20
_VOTERS_LEFT = _TEXT + _SIDE + 3 * _GAP
_COLUMN = _VOTERS_LEFT + VOTERS_SHOWN * (_SIDE + _GAP) + 2 * _GAP
_KEY = (
    "The training pixels most like a deposit's peak vote on it. Calcium is far commoner among them\n"
    "than in a film, so the probability is calibrated, and is not the share of the votes."
)


def draw_explanations(explanations: Sequence[Explanation], note: str = "") -> Image.Image:
    largest = sorted(explanations, key=lambda one: -one.deposit.pixels)[:MOST_DRAWN]
    shown = sorted(largest, key=lambda one: one.deposit.number)
    columns = 1 if len(shown) <= _MOST_IN_ONE_COLUMN else 2
    rows = math.ceil(len(shown) / columns)
    page = Image.new("RGB", (columns * _COLUMN, _HEADER + _ROW * rows + (_FOOTER if shown else _GAP)), PAPER)
    pen = ImageDraw.Draw(page)
    write(pen, (page.width - _GAP, 6), note, DEPOSIT, 11, _COLUMN - 2 * _GAP, "ra")
    if len(shown) < len(explanations):
        pen.text((_GAP, 6), f"The largest {len(shown)} of {len(explanations)} deposits", FAINT, font(11))
    if shown:
        for left in range(0, page.width, _COLUMN):
            pen.text((left + _TEXT, 28), "This film", INK, font(12))
            pen.text((left + _VOTERS_LEFT, 28), "Nearest calcium in the training films", INK, font(12))
        pen.text((_GAP, page.height - _FOOTER + 4), _KEY, FAINT, font(11))
    else:
        pen.text((_GAP, 28), "No deposit was detected.", INK, font(12))
    for place, one in enumerate(shown):
        column, row = divmod(place, rows)
        _draw_deposit(page, one, column * _COLUMN, _HEADER + row * _ROW)
    return page


def _draw_deposit(page: Image.Image, one: Explanation, left: int, top: int) -> None:
    pen = ImageDraw.Draw(page)
    facts = (
        " ".join(filter(None, (one.deposit.level, one.deposit.wall))),
        f"Probability {one.probability:.2f}",
        f"{one.calcium_neighbors} of {one.neighbors} vote calcium",
    )
    pen.text((left + _GAP, top), f"Deposit {one.deposit.number}", DEPOSIT, font(13))
    pen.text((left + _GAP, top + 18), "\n".join(filter(None, facts)), FAINT, font(11))
    page.paste(_enlarged(one.patch), (left + _TEXT, top))
    for rank, voter in enumerate(one.voters):
        x = left + _VOTERS_LEFT + rank * (_SIDE + _GAP)
        page.paste(_enlarged(voter.patch), (x, top))
        write(pen, (x, top + _SIDE + 1), voter.film, FAINT, 10, _SIDE)


def _enlarged(patch: np.ndarray) -> Image.Image:
    return Image.fromarray(patch).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
