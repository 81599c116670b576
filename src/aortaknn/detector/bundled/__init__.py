"""The trained files that come with the package. `aortaknn train` makes each of them again."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

BUNDLED = Path(__file__).parent
FILTERS_FILE, MODEL_FILE, SPINE_FILE = "filters.onnx", "model.npz", "spine.onnx"
INTERVAL_FILE = "interval.json"
REGION_AHEAD_MM = 45.0  # the bundled model's band: real aortas reach beyond the paper's region


@cache
def bundled_network(name: str) -> bytes:
    return (BUNDLED / name).read_bytes()


@lru_cache(maxsize=3)  # the spine finder, and two models' filters
def onnx_session(network: bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the caller imported it before aortaknn
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # so that its rounding never varies
    options.enable_mem_pattern = False  # it would keep a plan for each of the many sizes of input
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
