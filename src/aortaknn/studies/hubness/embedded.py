"""The study's embedded data sets: generated mixtures, and those that ship inside scikit-learn."""

import numpy as np

from aortaknn._base.errors import unknown
from aortaknn._base.runtime import generator

# Dimensions, and the size of each class.
MIXTURES = {
    "mixture_30d": (30, (200,) * 4),
    "mixture_100d": (100, (160,) * 5),
    "mixture_300d": (300, (400,) * 2),
    "mixture_100d_imbalanced": (100, (600, 150, 50)),
}
PACKAGED = ("iris", "wine", "breast_cancer", "digits")
EMBEDDED = (*MIXTURES, *PACKAGED)
_CLUSTERS_PER_CLASS = 3


def embedded_dataset(name: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """(points, labels). Values are left unscaled."""
    if name in MIXTURES:
        return gaussian_mixture(*MIXTURES[name], generator(seed, "mixture", name))
    if name not in PACKAGED:
        raise unknown("embedded data set", name, EMBEDDED)
    from sklearn import datasets

    return getattr(datasets, f"load_{name}")(return_X_y=True)


def gaussian_mixture(
    dimensions: int, class_sizes: tuple[int, ...], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Three overlapping round clusters for each class. Their widths differ, so the tighter ones give hubs."""
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    clusters = labels * _CLUSTERS_PER_CLASS + random.integers(_CLUSTERS_PER_CLASS, size=len(labels))
    count = len(class_sizes) * _CLUSTERS_PER_CLASS
    # Squared distances vary by about √d, so centres whose squared gap grows as √d keep the overlap alike.
    centres = random.normal(scale=dimensions**-0.25, size=(count, dimensions))
    widths = random.uniform(0.95, 1.05, size=(count, 1))
    return centres[clusters] + widths[clusters] * random.normal(size=(len(labels), dimensions)), labels
