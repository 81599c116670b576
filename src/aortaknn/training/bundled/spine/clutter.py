"""What differs between films of one spine: the exposure, the processing, and all that lies over it."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from aortaknn.detector.spine import shapes

_OVERSAMPLING = 2  # of drawn things, to soften their edges
_SHARES = {"gas": 0.5, "ruler": 0.3, "screws": 0.12, "trinkets": 0.25, "edges": 0.5, "ghost": 0.4}


def degraded(
    grey: np.ndarray, ghost: np.ndarray, corners: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """`ghost` is another image, whose detail stands in for bowel and ribs."""
    has = {name: rng.random() < share for name, share in _SHARES.items()}
    grey = (np.maximum(grey, 0) + 0.03) ** float(np.exp(rng.normal(0, 0.35)))
    background, detail = split_detail(grey)
    contrast = float(np.median(np.abs(detail[detail != 0][::7]))) * 1.5 if detail.any() else 0.01
    fading = np.exp(rng.uniform(0, 0.55) * _field(grey.shape, 40, rng))
    image = background * rng.uniform(0.4, 1.6) + detail * fading
    if has["ghost"]:
        ghost_detail = split_detail(ghost)[1]
        image += rng.uniform(0.15, 0.6) * contrast * ghost_detail / (np.abs(ghost_detail).mean() + 1e-6)
    if has["gas"]:
        image -= rng.uniform(1, 4) * contrast * _gas(grey.shape, rng)
    if has["edges"]:
        image += contrast * _edges(grey.shape, rng)
    blurred = ndimage.gaussian_filter(image, rng.uniform(0.6, 1.3))
    image = blurred + rng.uniform(0.1, 1.8) * (image - blurred)
    if has["ruler"]:
        image += rng.uniform(2, 12) * contrast * _ruler(grey.shape, rng)
    if has["screws"] and len(corners):
        image += rng.uniform(5, 20) * contrast * _screws(grey.shape, corners, rng)
    if has["trinkets"]:
        image += rng.uniform(4, 20) * contrast * _trinkets(grey.shape, rng)
    grain = rng.standard_normal(grey.shape, dtype=np.float32)
    return image + 0.6 * rng.random() ** 2 * contrast * grain


def split_detail(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    background = ndimage.uniform_filter(ndimage.uniform_filter(grey, 13), 13)
    return background, grey - background


def _field(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise, with blobs of about `size` pixels."""
    coarse = rng.standard_normal((int(shape[0] / size) + 2, int(shape[1] / size) + 2), dtype=np.float32)
    return np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def _gas(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    pockets = _field(shape, rng.uniform(4, 22), rng) + 0.25 * _field(shape, 5, rng)
    where = _field(shape, 55, rng) - rng.uniform(0.5, 1.6)
    return np.sqrt(np.clip(pockets + where, 0, 1.5))


def _edges(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Long curved steps and bands, as of the diaphragm, an arm, a rib or a fold of skin."""
    y, x = (axis.astype(np.float32) for axis in np.ogrid[: shape[0], : shape[1]])
    total = np.zeros(shape, dtype=np.float32)
    for _ in range(rng.integers(1, 4)):
        across = x - rng.uniform(0, shape[1])
        below = (
            y - rng.uniform(0, shape[0]) - rng.normal(0, 0.8) * across - rng.normal(0.002, 0.005) * across**2
        )
        step = np.tanh(below / rng.uniform(0.8, 3))
        is_band = rng.random() < 0.5
        total += rng.normal(0, 1) * (step - np.tanh(below / 2 - 5)) if is_band else rng.normal(0, 3) * step
    return total


def _ruler(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    sheet, pen = _sheet(shape)
    pitch, tilt = rng.uniform(25, 60) * _OVERSAMPLING, rng.normal(0, 0.015)
    for x in np.arange(rng.uniform(0, pitch), sheet.width, pitch):
        pen.line((x, 0, x + tilt * sheet.height, sheet.height), fill=int(rng.uniform(110, 255)))
    for y in np.arange(rng.uniform(0, pitch), sheet.height, pitch):
        pen.line((0, y, sheet.width, y - tilt * sheet.width), fill=int(rng.uniform(110, 255)))
    return _ink(sheet)


def _screws(shape: tuple[int, ...], corners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pedicle screws in a run of vertebrae, and the rods that join them."""
    sheet, pen = _sheet(shape)
    first = rng.integers(0, len(corners) - 1)
    bodies = corners[first : first + rng.integers(2, 8)] * _OVERSAMPLING
    back, entries = shapes.backward(bodies), bodies.mean(axis=1) - 0.18 * shapes.downward(bodies)
    for _side in range(rng.integers(1, 3)):
        heads = entries + rng.uniform(0.9, 1.2) * back + rng.normal(0, 3, entries.shape)
        tips = entries - rng.uniform(0.1, 0.4) * back + rng.normal(0, 4, entries.shape)
        pen.line(heads.ravel().tolist(), fill=255, width=9)
        for head, tip in zip(heads, tips, strict=True):
            pen.line((*head, *tip), fill=255, width=int(rng.integers(6, 11)))
            pen.ellipse((*(head - 10), *(head + 10)), fill=255)
    return _ink(sheet)


def _trinkets(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Studs, buckles, wires and rows of letters."""
    sheet, pen = _sheet(shape)
    for _ in range(rng.integers(1, 6)):
        place, size, kind = rng.uniform(0, sheet.size), rng.uniform(6, 28), rng.integers(4)
        if kind == 0:
            pen.ellipse((*place, *(place + size)), outline=255, width=int(rng.integers(2, 12)))
        elif kind == 1:
            pen.rectangle((*place, *(place + size * rng.uniform(1, 3, 2))), outline=255, width=3)
        elif kind == 2:
            pen.line((*place, *(place + rng.normal(0, 80, 2))), fill=255, width=int(rng.integers(1, 5)))
        else:
            pen.text(tuple(place), "".join(rng.choice(list("LRATE0123456789"), rng.integers(1, 8))), fill=255)
    return _ink(sheet)


def _sheet(shape: tuple[int, ...]) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    sheet = Image.new("L", (shape[1] * _OVERSAMPLING, shape[0] * _OVERSAMPLING))
    return sheet, ImageDraw.Draw(sheet)


def _ink(sheet: Image.Image) -> np.ndarray:
    return np.asarray(sheet.reduce(_OVERSAMPLING), dtype=np.float32) / 255
