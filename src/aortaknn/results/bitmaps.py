"""Boolean images as short text, and as the outlines and strokes that the page deals in."""

import zlib
from base64 import b64decode, b64encode
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw
from skimage.measure import find_contours

from aortaknn.film import bounding_window

Window = tuple[slice, slice]


def pack(image: np.ndarray) -> str:
    """`TOP LEFT HEIGHT WIDTH BITS` of the window that holds the true pixels, or nothing if there are none."""
    if not image.any():
        return ""
    rows, columns = window = bounding_window(image)
    bits = b64encode(zlib.compress(np.packbits(image[window]).tobytes())).decode()
    return f"{rows.start} {columns.start} {rows.stop - rows.start} {columns.stop - columns.start} {bits}"


def unpack(text: str, shape: tuple[int, ...]) -> np.ndarray:
    return layered(shape, (text, True))


def layered(shape: tuple[int, ...], *layers: tuple[str, bool]) -> np.ndarray:
    """An image in which the pixels of each packed layer, in turn, are given that layer's value."""
    image = np.zeros(shape, dtype=bool)
    for text, value in layers:
        if text:
            *numbers, bits = text.split()
            top, left, height, width = map(int, numbers)
            pixels = np.unpackbits(np.frombuffer(zlib.decompress(b64decode(bits)), np.uint8)).view(bool)
            image[top : top + height, left : left + width][
                pixels[: height * width].reshape(height, width)
            ] = value
    return image


def stroke(points: np.ndarray, radius: float, shape: tuple[int, ...]) -> np.ndarray:
    """What a round brush covers on its way through (x, y) points."""
    canvas = Image.new("1", (shape[1], shape[0]))
    pen, path = ImageDraw.Draw(canvas), [(x, y) for x, y in np.rint(points).tolist()]
    pen.line(path, fill=1, width=2 * round(radius) + 1)
    pen.point(path, fill=1)  # a circle without a radius draws nothing
    for point in path:
        pen.circle(point, round(radius), fill=1)
    return np.array(canvas)


def outline(inside: np.ndarray, top: int, left: int, step: int = 1) -> str:
    """An SVG path round the true pixels of a window. Pixels' centres are at whole numbers."""
    sampled = np.pad(inside[::step, ::step], 1)
    return _outline(pack(sampled), sampled.shape, top, left, step)


@lru_cache(maxsize=256)  # an edit changes few of a film's outlines
def _outline(packed: str, shape: tuple[int, ...], top: int, left: int, step: int) -> str:
    paths = []
    for contour in find_contours(unpack(packed, shape), fully_connected="high"):
        moves = np.diff(contour, axis=0)
        turns = contour[:-1][(moves != np.roll(moves, 1, axis=0)).any(axis=1)]
        points = (turns[:, ::-1] - 1) * step + (left, top)
        paths.append("M" + " ".join(f"{x:g},{y:g}" for x, y in points.tolist()) + "Z")
    return "".join(paths)
