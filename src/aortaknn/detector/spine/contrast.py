"""The network's input: detail over its local strength, which no window or exposure changes much."""

import numpy as np
from scipy import ndimage

_BACKGROUND_PIXELS = 15
_STRENGTH_PIXELS = 25
_LEAST_STRENGTH = 0.25  # of the typical one, so that air's grain is not raised to look like bone
_STRONG_EDGE = 3.0  # in local strengths: metal and the skin's edge count for no more


def even_contrast(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Between about -2 and 2 where `inside` is True, and 0 elsewhere."""
    if not inside.any():
        return np.zeros(grey.shape, dtype=np.float32)
    weight = inside.astype(np.float32)
    grey = (grey - grey[inside].mean()).astype(np.float32)
    near, wide = (_blur(weight, size) + 1e-4 for size in (_BACKGROUND_PIXELS, _STRENGTH_PIXELS))
    detail = weight * (grey - _blur(grey * weight, _BACKGROUND_PIXELS) / near)
    size = np.abs(detail)
    typical = float(size[inside].mean())
    if typical == 0:
        return detail
    strength = _blur(np.minimum(size, _STRONG_EDGE * typical), _STRENGTH_PIXELS) / wide
    return 0.8 * np.arcsinh(detail / (np.abs(strength) + _LEAST_STRENGTH * typical) * 1.2)


def _blur(image: np.ndarray, size: int) -> np.ndarray:
    once = ndimage.uniform_filter(image, size, mode="constant")
    return ndimage.uniform_filter(once, size, mode="constant")
