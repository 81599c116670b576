"""Users' text in any script: in a font that has its characters, or else spelt by their code points.

No font is bundled. Matplotlib is imported only for text that is not ASCII.
"""

import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class Typeface(NamedTuple):
    family: str
    path: Path


@cache
def house_typeface() -> Typeface:
    """Matplotlib's own, which covers far more scripts than Pillow's."""
    matplotlib = find_spec("matplotlib")
    assert matplotlib is not None and matplotlib.origin is not None
    return Typeface("DejaVu Sans", Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")


def lettered(text: str) -> tuple[str, Typeface]:
    """`text` and a typeface that has all of it. If none has, 患者1 becomes `U+60A3 U+8005 1`."""
    house = house_typeface()
    text = unicodedata.normalize("NFC", text)
    needed = set(text) - {"\n"}
    if all(" " <= character <= "~" for character in needed):
        return text, house
    lacking = needed - _characters(house.path)
    if not lacking:
        return text, house
    for typeface in _installed():
        if needed | {"…"} <= _characters(typeface.path):  # it may yet be shortened
            return text, typeface
    spelt = "".join(f" U+{ord(one):04X} " if one in lacking else one for one in text)
    return spelt.replace("  ", " ").strip(), house


def shortened(text: str, length: int) -> str:
    """As it can be drawn, on one line of at most `length` characters."""
    return cut(lettered(" ".join(text.split()))[0], length)


def cut(line: str, length: int) -> str:
    """The middle gives way, because ids often differ only at one end."""
    kept = max(length - 1, 0)
    return line if len(line) <= length else f"{line[: kept - kept // 2]}…{line[len(line) - kept // 2 :]}"


@cache
def _installed() -> list[Typeface]:
    """The machine's upright, regular fonts. Matplotlib's own others are for formulas, or draw only boxes."""
    from matplotlib.font_manager import fontManager

    regular = (font for font in fontManager.ttflist if font.style == "normal" and font.weight in (400, 500))
    # Of a file with several faces, Pillow and `_characters` read the first.
    found = {Typeface(font.name, Path(font.fname)) for font in regular if not getattr(font, "index", 0)}
    return sorted(
        typeface
        for typeface in found
        if typeface.path.is_file() and house_typeface().path.parents[1] not in typeface.path.parents
    )


@cache
def _characters(path: Path) -> frozenset[str]:
    from matplotlib.ft2font import FT2Font

    return frozenset(map(chr, FT2Font(str(path)).get_charmap()))
