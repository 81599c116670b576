"""Running a network with ONNX Runtime."""

from typing import Any


def onnx_session(network: bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the caller imported it before aortaknn
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # so that its rounding never varies
    options.enable_mem_pattern = False  # it would keep a plan for each of the many sizes of input
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
