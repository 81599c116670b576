"""What one maker's machine does to the same shadows: resolution, grain, enhancement and tone."""

import numpy as np

from aortaknn.detector.features.strip import smooth

# The share of strips that have each.
_COARSE = 0.12  # as a DXA scan is, with its grain added before the blur
_SOFTENED, _SHARPENED, _EQUALISED = 0.45, 0.45, 0.3


def processed(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`grey` is in units of its texture. The calcium is in it already, and is processed with the rest."""
    noise = rng.standard_normal(grey.shape, dtype=np.float32)
    noise += rng.uniform(0, 1.5) * smooth(noise, 0.5, 0.5)
    coarse = rng.random() < _COARSE
    grey = grey + rng.uniform(0.2, 1.5) * (2 if coarse else 1) * noise
    if coarse or rng.random() < _SOFTENED:
        blur_mm = rng.choice([0.7, 0.9, 1.1] if coarse else [0.3, 0.4, 0.5, 0.6])
        grey = smooth(grey, blur_mm, blur_mm)
    if rng.random() < _SHARPENED:
        reach_mm = rng.choice([0.6, 1.0, 1.5, 2.5])
        grey = grey + rng.uniform(0.2, 1.2) * (grey - smooth(grey, reach_mm, reach_mm))
    if rng.random() < _EQUALISED:  # quiet parts are raised more than busy ones
        detail = grey - smooth(grey, 10, 10)
        activity = smooth(np.abs(detail), 10, 10)
        grey = grey + detail * ((activity / activity.mean()) ** -rng.uniform(0.1, 0.5) - 1).clip(max=1)
    return np.arcsinh(grey / rng.uniform(40, 200) + rng.normal(0, 0.4)).astype(np.float32)
