"""Measures of vertebral bodies, each given as (..., corner, (x, y)) in the order of geometry.CORNERS."""

import numpy as np


def backward(corners: np.ndarray) -> np.ndarray:
    """From the middle of the front wall to the middle of the back wall."""
    return (corners[..., 2:, :] - corners[..., :2, :]).mean(axis=-2)


def downward(corners: np.ndarray) -> np.ndarray:
    """From the middle of the upper end plate to the middle of the lower."""
    return (corners[..., 1::2, :] - corners[..., ::2, :]).mean(axis=-2)


def depth(corners: np.ndarray) -> np.ndarray:
    return np.linalg.norm(backward(corners), axis=-1)


def body_coordinates(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(body, point, (back, down)) for (point, (x, y)): 0 at each body's middle, and ±1 at its sides."""
    half_axes = np.stack([backward(corners), downward(corners)], axis=-2) / 2
    return (points - corners.mean(axis=-2, keepdims=True)) @ np.linalg.pinv(half_axes)
