"""The bundled network, on ONNX Runtime."""

from functools import cache
from typing import Any

import numpy as np

from aortaknn.detector.bundled import BUNDLED, SPINE_FILE
from aortaknn.detector.bundled.session import onnx_session


def run_network(plane: np.ndarray) -> np.ndarray:
    """(rows, columns) of even contrast → (cell row, cell column, channel), as `layout` describes."""
    (output,) = _session().run(None, {"planes": plane[None, None].astype(np.float32)})
    return output[0].transpose(1, 2, 0)


@cache
def _session() -> Any:
    return onnx_session((BUNDLED / SPINE_FILE).read_bytes())
