"""Each deposit beside the training patches that voted for it. Drawn with Pillow, like the overlay."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from aortaknn.detector.explanation import VOTERS_SHOWN, Explanation
from aortaknn.figures.raster import DEPOSIT, FAINT, INK, PAPER, fitted, font, with_palette
from aortaknn.storage import StrPath, replacing

MOST_DRAWN = 30  # the largest deposits; the table has them all
_SIDE, _GAP, _TEXT, _HEADER = 64, 8, 130, 48
_ROW = _SIDE + 20


def write_explanations(path: StrPath, explanations: Sequence[Explanation], note: str = "") -> None:
    largest = sorted(explanations, key=lambda one: -one.deposit.pixels)[:MOST_DRAWN]
    shown = sorted(largest, key=lambda one: one.deposit.number)
    voters_left = _TEXT + _SIDE + 3 * _GAP
    size = voters_left + VOTERS_SHOWN * (_SIDE + _GAP), _HEADER + _ROW * len(shown) + _GAP
    page = Image.new("RGB", size, PAPER)
    pen = ImageDraw.Draw(page)
    pen.text((size[0] - _GAP, 6), fitted(note, 11, size[0] - 2 * _GAP), DEPOSIT, font(11), "ra")
    if shown:
        pen.text((_TEXT, 28), "This film", INK, font(12))
        pen.text((voters_left, 28), "Nearest calcium in the training films", INK, font(12))
    else:
        pen.text((_GAP, 28), "No deposit was detected.", INK, font(12))
    for row, one in enumerate(shown):
        top = _HEADER + row * _ROW
        place = " ".join(filter(None, (one.deposit.level, one.deposit.wall)))
        votes = f"{one.calcium_neighbors} of {one.neighbors} votes"
        pen.text((_GAP, top), f"Deposit {one.deposit.number}", DEPOSIT, font(13))
        pen.text(
            (_GAP, top + 18),
            "\n".join(filter(None, (place, f"p = {one.probability:.2f}", votes))),
            FAINT,
            font(11),
        )
        page.paste(_enlarged(one.patch), (_TEXT, top))
        for column, voter in enumerate(one.voters):
            left = voters_left + column * (_SIDE + _GAP)
            page.paste(_enlarged(voter.patch), (left, top))
            pen.text((left, top + _SIDE + 1), fitted(voter.film, 10, _SIDE), FAINT, font(10))
    with replacing(path) as scratch:
        with_palette(page).save(scratch, format="PNG")


def _enlarged(patch: np.ndarray) -> Image.Image:
    return Image.fromarray(patch).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
