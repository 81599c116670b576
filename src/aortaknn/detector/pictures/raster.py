"""The colours, lettering and palette of pictures that are drawn with Pillow."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from aortaknn._base.storage import StrPath, replacing
from aortaknn.detector.pictures.lettering import cut, house_typeface, lettered

PAPER, INK, FAINT = (20, 22, 26), (240, 240, 240), (165, 170, 178)
ANNOTATION, DEPOSIT = (86, 200, 255), (255, 225, 110)  # blue and yellow suit any colour vision
CORNER = (230, 110, 200)
_LONGEST_LINE = 200  # characters
_HEAT = np.array([(213, 60, 0), (240, 150, 0), (255, 235, 90)])


def _heat(probability: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(colour, opacity). A low probability is nearly clear, so that the film shows through."""
    colour = np.stack([np.interp(probability, (0.1, 0.55, 1), channel) for channel in _HEAT.T], axis=-1)
    return colour, np.interp(probability, (0.05, 0.5), (0, 0.9))[..., None]


def tinted(grey: np.ndarray, probability: np.ndarray) -> Image.Image:
    picture, shown = np.repeat(grey[..., None], 3, axis=2), probability > 0.05
    colour, opacity = _heat(probability[shown])
    picture[shown] = picture[shown] * (1 - opacity) + colour * opacity
    return Image.fromarray(picture)


def badge(pen: ImageDraw.ImageDraw, x: float, y: float, text: str, half: int) -> None:
    x, y = round(x), round(y)
    pen.rounded_rectangle((x - half, y - half, x + half, y + half), 3, PAPER, FAINT)
    pen.text((x + 0.5, y + 1), text, INK, font(half + 4), "mm")


def write_picture(path: StrPath, page: Image.Image) -> None:
    """With a palette, for a third of the size. Greys have their own entries, so the film is not banded."""
    greys = 128
    colours = np.asarray(page)
    red, green, blue = colours.transpose(2, 0, 1)
    coloured = (red != green) | (green != blue)
    rest = Image.fromarray(colours[coloured][None]).quantize(256 - greys, Image.Quantize.FASTOCTREE)
    indices = green // 2
    indices[coloured] = np.asarray(rest)[0] + greys
    indexed = Image.fromarray(indices)
    indexed.putpalette([*np.repeat(np.arange(greys) * 2, 3).tolist(), *(rest.getpalette() or [])][:768])
    notes = PngInfo()
    for key, text in page.info.items():
        notes.add_text(str(key), text)
    with replacing(path) as scratch:
        indexed.save(scratch, format="PNG", pnginfo=notes, compress_level=3)


def write(
    pen: ImageDraw.ImageDraw,
    place: tuple[float, float],
    text: str,
    colour: tuple[int, int, int],
    size: int,
    room: float,
    anchor: str = "la",
) -> float:
    """Draw a user's `text` on one line within the width `room`, and give the width that it took."""
    whole, typeface = lettered(" ".join(text.split()))
    line, chosen = cut(whole, _LONGEST_LINE), _font(typeface.path, size)
    while len(line) > 1 and chosen.getlength(line) > room:
        line = cut(whole, len(line) - 1)
    pen.text(place, line, colour, chosen, anchor)
    return chosen.getlength(line)


def font(size: int) -> ImageFont.FreeTypeFont:
    return _font(house_typeface().path, size)


@cache
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
