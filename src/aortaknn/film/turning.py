"""Films that are stored on their side or upside down. `turns` always counts quarter turns clockwise."""

import numpy as np
from numpy.typing import ArrayLike

_FEET = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])  # (x, y) toward them, by the turns that an image needs


def turns_to_upright(toward_feet: ArrayLike) -> int:
    """From 0 to 3, for an image in which this (x, y) direction leads from the head to the feet."""
    return int(np.argmax(_FEET @ np.asarray(toward_feet)))


def spine_turns(landmarks: np.ndarray) -> int:
    """The turns that put L1 above L4."""
    return turns_to_upright((landmarks[-1] - landmarks[0]).mean(axis=0))


def turned_image(image: np.ndarray, turns: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(image, -turns))


def turned_points(points: ArrayLike, turns: int, shape: tuple[int, ...] = (1, 1)) -> np.ndarray:
    """Where (..., (x, y)) points of an image of this shape go. Without a shape, they are directions."""
    x, y = np.moveaxis(np.asarray(points), -1, 0)
    height, width = shape
    for _ in range(turns % 4):
        x, y, height, width = height - 1 - y, x, width, height
    return np.stack([x, y], axis=-1)


def belly_side(toward_belly: ArrayLike, turns: int) -> str:
    """'left' or 'right' in the image. One that lies on its side has neither until it is turned upright."""
    across, _ = turned_points(toward_belly, turns if turns % 2 else 0)
    return "left" if across < 0 else "right"


def upright_side(side: str, turns: int) -> str:
    """Where that `belly_side` is once the image is upright."""
    return {"left": "right", "right": "left"}[side] if turns == 2 else side
