"""From background films to the ONNX file of the learnt filters."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from aortaknn._base.runtime import generator, serial_blas
from aortaknn._base.storage import StrPath, replacing
from aortaknn.training.bundled.exporting import as_onnx
from aortaknn.training.bundled.fitting import draw_batch, fit, settle
from aortaknn.training.bundled.materials import Materials, Sources, load_materials
from aortaknn.training.bundled.network import Network

STEPS = 14_000  # 32,000 scored the semi-synthetic measuring images no better

_STEPS_PER_AORTA = 6
_FINISHING_BATCHES = 100


def train_filters(sources: Sources, out: StrPath, *, steps: int = STEPS, seed: int = 0) -> None:
    """Train on one core, so that the result does not depend on how many there are, and write `out`."""
    rng = generator(seed, "filters")
    torch.manual_seed(int(rng.integers(2**31)))
    with replacing(out) as scratch, serial_blas(), _one_quick_core():
        scratch.touch()  # fails now, and not after the training, if the folder cannot be written
        network = Network()
        materials = load_materials(sources, steps // _STEPS_PER_AORTA + 1, seed)
        fit(network, materials, steps, rng)
        scratch.write_bytes(_finished(network, materials, min(steps, _FINISHING_BATCHES), seed))


def _finished(network: Network, materials: Materials, count: int, seed: int) -> bytes:
    rng = generator(seed, "filters", "export")
    batches = [draw_batch(materials, rng) for _ in range(count)]
    settle(network, batches)
    return as_onnx(network, batches)


@contextmanager
def _one_quick_core() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # the gradients of cells that are plainly clear would slow every step
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
