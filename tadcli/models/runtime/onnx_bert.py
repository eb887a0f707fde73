"""The `bert` encoder on ONNX Runtime, which starts faster than torch and multiplies in 8 bits.

Each post runs alone on one core. So nothing is padded, and the 8-bit scales of one post never
depend on another. The graph is built from the weights: a model folder holds nothing that runs.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

from tadcli.models.store import Weights
from tadcli.text.tokens import Tokens

_MICROSOFT = "com.microsoft"
_MICROSOFT_OPS = ("DynamicQuantizeMatMul", "MultiHeadAttention", "Gelu")


def cores() -> int:
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    if chosen.isdigit():
        return max(1, int(chosen))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def largest_weight() -> int:
    """127, or 63 where ONNX Runtime's int8 products overflow on the largest values.

    Without VNNI, x86 adds pairs of products in 16 bits, which 7-bit weights cannot overflow.
    """
    width = 64
    ones = np.ones((width, width), np.float32)
    zeros = np.zeros(width, np.float32)
    graph = _Graph({"probe.weight": ones, "probe.bias": zeros}, largest_weight=127)
    session = graph.session(graph.linear("embedded", "probe"), width)
    (sums,) = session.run(None, {"embedded": ones[None]})
    return 127 if np.allclose(sums, width, rtol=0.01) else 63


class _Graph:
    def __init__(self, weights: Weights, largest_weight: int | None) -> None:
        """Weights are rounded to int8 up to `largest_weight`, or stay float32 if that is None."""
        self.weights = weights
        self.largest_weight = largest_weight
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
        if self.largest_weight is None:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / self.largest_weight
        rounded = np.rint(weight / scale[:, None]).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, rounded.T, scale, "", bias)

    def norm(self, x: str, name: str, epsilon: float) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=epsilon)

    def session(self, output: str, width: int) -> onnxruntime.InferenceSession:
        """A session that computes `output` from the input "embedded"."""
        graph = helper.make_graph(
            self.nodes,
            "bert",
            [helper.make_tensor_value_info("embedded", TensorProto.FLOAT, [1, None, width])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            [_placeholder(name, value) for name, value in self.constants.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would be planned anew for every length
        # The graph is fused already, and the optimiser's SkipLayerNormalization is far slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(x) for x in self.constants.values()]
        options.add_external_initializers(list(self.constants), values)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )


class OnnxBert:
    def __init__(self, config: dict[str, Any], weights: Weights, *, int8: bool) -> None:
        self.config, self.weights, self.int8 = config, weights, int8
        self.width = weights["words"].shape[1]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        graph = _Graph(self.weights, largest_weight() if self.int8 else None)
        x = graph.norm("embedded", "norm", self.config["epsilon"])  # (1, tokens, width)
        for number in range(self.config["depth"]):
            x = self._add_layer(graph, x, f"layers.{number}")
        return graph.session(self._add_pooling(graph, x), self.width)

    def _add_pooling(self, graph: _Graph, x: str) -> str:
        if "pooler" not in self.config:
            return graph.op("ReduceMean", x, axes=[1], keepdims=0)
        first = graph.op("Gather", x, np.array([0]), axis=1)
        dense = graph.linear(graph.op("Flatten", first), "pooler")
        return graph.op("Tanh" if self.config["pooler"] == "tanh" else "Relu", dense)

    def _add_layer(self, graph: _Graph, x: str, layer: str) -> str:
        width, epsilon = self.width, self.config["epsilon"]
        qkv = [graph.linear(x, f"{layer}.qkv", slice(i * width, (i + 1) * width)) for i in range(3)]
        attended = graph.op("MultiHeadAttention", *qkv, num_heads=self.config["heads"])
        x = graph.op("Add", x, graph.linear(attended, f"{layer}.mix"))
        x = graph.norm(x, f"{layer}.mix_norm", epsilon)
        inner = graph.op("Gelu", graph.linear(x, f"{layer}.up"))
        x = graph.op("Add", x, graph.linear(inner, f"{layer}.down"))
        return graph.norm(x, f"{layer}.down_norm", epsilon)

    def __call__(self, tokens: Tokens) -> np.ndarray:
        session, words, positions = self._session, self.weights["words"], self.weights["positions"]

        def encode(post: int) -> np.ndarray:
            ids = tokens[post]
            embedded = words[ids] + positions[: len(ids)]
            return session.run(None, {"embedded": embedded[None]})[0]

        order = np.argsort(-tokens.lengths)  # longest first, so that the cores finish together
        with ThreadPoolExecutor(cores()) as pool:
            return np.concatenate(list(pool.map(encode, order)))[np.argsort(order)]


def _placeholder(name: str, value: np.ndarray) -> TensorProto:
    """A constant that is handed over in memory, sparing a copy and protobuf's 2 GB limit."""
    kind = helper.np_dtype_to_tensor_dtype(value.dtype)
    tensor = TensorProto(name=name, data_type=kind, dims=value.shape, data_location="EXTERNAL")
    tensor.external_data.add(key="location", value=name)
    return tensor
