"""The fitted network as an ONNX file, with its weights stored in 16 bits and used in 32."""

import copy
import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from aortaknn.training.bundled.spine.network import Network
from aortaknn.training.bundled.spine.warps import CROP


def as_onnx(network: Network) -> bytes:
    file, free_axes = io.BytesIO(), {"planes": {2: "rows", 3: "columns"}, "cells": {2: "down", 3: "across"}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but needs no further package
        torch.onnx.export(
            copy.deepcopy(network).eval(),
            (torch.zeros(1, 1, *CROP),),
            file,  # type: ignore[arg-type]
            input_names=["planes"],
            output_names=["cells"],
            dynamic_axes=free_axes,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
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
