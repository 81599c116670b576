"""Labelled strips from the generator that the filters learn from. This needs no PyTorch."""

from collections.abc import Iterator

from aortaknn._base.runtime import generator
from aortaknn._base.storage import StrPath
from aortaknn.training.bundled.scenes import Scene, compose_scene
from aortaknn.training.bundled.sources import load_materials

_WHOLE_STRIP = 192, 144  # cells: L1-L4 and the region, with margins
_MOST_AORTAS = 2000


def labelled_strips(
    sheet: StrPath, frontal: StrPath | None = None, *, count: int, seed: int = 0
) -> Iterator[Scene]:
    """Each has `.strip`, `.mask` and `.source`. With another seed than training had, its aortas are new."""
    materials = load_materials(sheet, frontal, min(count, _MOST_AORTAS), seed)
    for number in range(count):
        yield compose_scene(materials, _WHOLE_STRIP, generator(seed, "strips", number))
