"""Scenes, stacked as the network takes them."""

from dataclasses import dataclass

import numpy as np

from aortaknn.detector.features.learnt import input_planes
from aortaknn.training.bundled.materials import Materials
from aortaknn.training.bundled.scenes import compose_scene

_STRIPS, _ROWS = 5, 128
_COLUMNS = (112, 128, 128)  # varied, so that the network does not learn where a strip ends


@dataclass(frozen=True, eq=False)
class Batch:
    planes: np.ndarray  # (strips, planes, rows, columns)
    path_mm: np.ndarray  # (strips, rows, columns)
    inside: np.ndarray


def draw_batch(materials: Materials, rng: np.random.Generator) -> Batch:
    shape = _ROWS, int(rng.choice(_COLUMNS))
    examples = []
    for _ in range(_STRIPS):
        scene = compose_scene(materials, shape, rng)
        order = slice(None, None, rng.choice([-1, 1]))  # a film is also read upside down
        examples.append(
            (input_planes(scene.strip)[:, order], scene.path_mm[order], scene.strip.inside[order])
        )
    return Batch(*map(np.stack, zip(*examples, strict=True)))
