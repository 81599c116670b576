"""From films to the spine finder's ONNX file."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from aortaknn._base.runtime import generator, thread_count
from aortaknn._base.storage import StrPath, replacing
from aortaknn.training.bundled.pytorch import traced
from aortaknn.training.bundled.spine.batches import Sources
from aortaknn.training.bundled.spine.examples import cohort_film, frontal_views, labelled_films, trunk_film
from aortaknn.training.bundled.spine.fitting import fit
from aortaknn.training.bundled.spine.network import Network, pretrained_resnet
from aortaknn.training.bundled.spine.splices import spliced
from aortaknn.training.bundled.spine.warps import CROP

STEPS = 3200

_SPLICES, _TRUNKS, _COHORT_FILMS = 400, 200, 32
_SIMULATION_SEED_OFFSET = 1000  # so that the default cohort, on which the finder is tested, stays unseen


def train_spine_finder(
    sheet: StrPath, frontal_folder: StrPath, out: StrPath, steps: int = STEPS, seed: int = 0
) -> None:
    """Train on every lateral film of `sheet` and on simulated ones, and write the network to the file `out`.

    Each film's landmarks are a table with the corners of L1-L5, the upper two of S1, and those of T12 if it
    can be seen. `frontal_folder` holds only frontal views, which the network learns to turn down. The
    starting weights are downloaded from the Hugging Face Hub.
    """
    real, frontal = labelled_films(Path(sheet)), frontal_views(Path(frontal_folder))
    rng = generator(seed, "spine finder")
    pairs = rng.integers(len(real), size=(min(_SPLICES, steps), 2))
    splices = [spliced(real[upper], real[lower], rng) for upper, lower in pairs]
    simulation_seed = seed + _SIMULATION_SEED_OFFSET
    trunks = [trunk_film(number + 1, simulation_seed) for number in range(min(_TRUNKS, steps))]
    cohort = [cohort_film(number + 1, simulation_seed) for number in range(min(_COHORT_FILMS, steps))]

    torch.set_num_threads(thread_count())
    torch.manual_seed(seed)
    network = Network(pretrained_resnet())
    fit(network, Sources(real, splices, trunks, cohort, frontal), steps, rng)
    with replacing(out) as scratch:
        scratch.write_bytes(as_onnx(network))


def as_onnx(network: Network) -> bytes:
    """With its weights stored in 16 bits and used in 32."""
    model = onnx.load_from_string(traced(network, (1, *CROP), {"cells": {2: "down", 3: "across"}}))
    _halve_kernels(model.graph)
    return model.SerializeToString()


def _halve_kernels(graph: onnx.GraphProto) -> None:
    for weights in graph.initializer:
        if len(weights.dims) == 4:
            name, stored = weights.name, f"{weights.name}.half"
            weights.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), stored)
            )
            graph.node.insert(0, helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
