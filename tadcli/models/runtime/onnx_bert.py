"""The `bert` encoder on ONNX Runtime, which starts faster than torch and multiplies in 8 bits.

Each post runs alone on one core. So nothing is padded, and the 8-bit scales of one post never
depend on another. The graph is built from the weights: a model folder holds nothing that runs.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import onnxruntime
from numpy._core._multiarray_umath import __cpu_features__
from onnx import TensorProto, helper

from tadcli.models.store import Weights
from tadcli.text.tokens import Tokens

_MICROSOFT = "com.microsoft"
_MICROSOFT_OPS = ("DynamicQuantizeMatMul", "MultiHeadAttention", "Gelu")
# Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which 7-bit weights cannot overflow.
_WEIGHT_LIMIT = (
    63 if __cpu_features__.get("SSE2") and not __cpu_features__.get("AVX512VNNI") else 127
)


def cores() -> int:
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Graph:
    def __init__(self, weights: Weights, epsilon: float, int8: bool) -> None:
        self.weights, self.epsilon, self.int8 = weights, epsilon, int8
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        name = str(len(self.nodes))
        names = [x if isinstance(x, str) else f"{name}.{i}" for i, x in enumerate(inputs)]
        for key, x in zip(names, inputs, strict=True):
            if not isinstance(x, str):
                self.constants[key] = np.ascontiguousarray(x)
        domain = _MICROSOFT if kind in _MICROSOFT_OPS else ""
        self.nodes.append(helper.make_node(kind, names, [name], domain=domain, **attributes))
        return name

    def linear(self, x: str, name: str, rows: slice = slice(None)) -> str:
        weight, bias = self.weights[f"{name}.weight"][rows], self.weights[f"{name}.bias"][rows]
        if not self.int8:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _WEIGHT_LIMIT
        small = np.rint(weight / scale[:, None]).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, small.T, scale, "", bias)

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=self.epsilon)


class OnnxBert:
    def __init__(self, config: dict[str, Any], weights: Weights, *, int8: bool) -> None:
        self.config, self.weights, self.int8 = config, weights, int8
        self.width = weights["words"].shape[1]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        g, width = _Graph(self.weights, self.config["epsilon"], self.int8), self.width
        x = g.norm("embedded", "norm")  # (1, tokens, width)
        for layer in (f"layers.{i}" for i in range(self.config["depth"])):
            qkv = [g.linear(x, f"{layer}.qkv", slice(i * width, (i + 1) * width)) for i in range(3)]
            mixed = g.op("MultiHeadAttention", *qkv, num_heads=self.config["heads"])
            x = g.norm(g.op("Add", x, g.linear(mixed, f"{layer}.mix")), f"{layer}.mix_norm")
            inner = g.op("Gelu", g.linear(x, f"{layer}.up"))
            x = g.norm(g.op("Add", x, g.linear(inner, f"{layer}.down")), f"{layer}.down_norm")
        pooled = g.op("ReduceMean", x, axes=[1], keepdims=0)

        graph = helper.make_graph(
            g.nodes,
            "bert",
            [helper.make_tensor_value_info("embedded", TensorProto.FLOAT, [1, None, width])],
            [helper.make_tensor_value_info(pooled, TensorProto.FLOAT, [1, width])],
            [_placeholder(name, value) for name, value in g.constants.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would be planned anew for every length
        # The graph is fused already, and the optimiser's SkipLayerNormalization is far slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(x) for x in g.constants.values()]
        options.add_external_initializers(list(g.constants), values)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, tokens: Tokens) -> np.ndarray:
        session, words, positions = self._session, self.weights["words"], self.weights["positions"]

        def encode(post: int) -> np.ndarray:
            ids = tokens[post]
            return session.run(None, {"embedded": (words[ids] + positions[: len(ids)])[None]})[0]

        order = np.argsort(-tokens.lengths)  # longest first, so that the cores finish together
        with ThreadPoolExecutor(cores()) as pool:
            return np.concatenate(list(pool.map(encode, order)))[np.argsort(order)]


def _placeholder(name: str, value: np.ndarray) -> TensorProto:
    """A constant that is handed over in memory, sparing a copy and protobuf's 2 GB limit."""
    kind = helper.np_dtype_to_tensor_dtype(value.dtype)
    tensor = TensorProto(name=name, data_type=kind, dims=value.shape, data_location="EXTERNAL")
    tensor.external_data.add(key="location", value=name)
    return tensor
