"""Building an ONNX graph from weights, with its products in float32 or in 8 bits."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

from tadcli.models.store import Weights

INPUT = "input"
_MICROSOFT = "com.microsoft"
_MICROSOFT_OPS = ("MatMulIntegerToFloat", "FusedMatMul", "BiasGelu")
_GELU_LOWEST = -0.17
_GELU_ZERO = 24  # of 255 steps, so few are kept for negative values


class Quantised(NamedTuple):
    """The names of 8-bit rows and of each row's scale, and the value that stands for zero."""

    values: str
    scales: str
    zero: np.ndarray


class Graph:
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

    def integers(self, *values: int) -> str:
        return self.op("Constant", value_ints=values)

    def quantise(self, x: str, *, after_gelu: bool = False) -> str | Quantised:
        """(rows, width), ready for `linear`. Each row has its own scale, whatever its batch."""
        if self.largest_weight is None:
            return x
        zero = _GELU_ZERO if after_gelu else 128
        least_scale = -_GELU_LOWEST / zero if after_gelu else 1e-12
        largest = self.op("ReduceMax", x if after_gelu else self.op("Abs", x), axes=[1], keepdims=0)
        scales = self.op("Mul", largest, np.array([1 / (255 - zero)], np.float32))
        scales = self.op("Max", scales, np.array([least_scale], np.float32))
        zero_point = np.array([zero], np.uint8)
        zero_points = self.op("Expand", zero_point, self.op("Shape", scales))
        values = self.op("QuantizeLinear", x, scales, zero_points, axis=0)
        return Quantised(values, self.op("Unsqueeze", scales, self.integers(1)), zero_point)

    def multiply(self, x: str | Quantised, weight: np.ndarray) -> str:
        """`x @ weight.T`"""
        if isinstance(x, str):
            return self.op("MatMul", x, weight.T)
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / self.largest_weight
        rounded = np.rint(weight / scales[:, None]).astype(np.int8)
        return self.op("MatMulIntegerToFloat", x.values, rounded.T, x.scales, scales, x.zero)

    def linear(self, x: str | Quantised, name: str) -> str:
        product = self.multiply(x, self.weights[f"{name}.weight"])
        return self.op("Add", product, self.weights[f"{name}.bias"])

    def norm(self, x: str, name: str, epsilon: float) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=epsilon)

    def session(self, output: str) -> onnxruntime.InferenceSession:
        """A session that computes `output` from `INPUT`, on the thread that calls it."""
        graph = helper.make_graph(
            self.nodes,
            "graph",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, None)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            [_placeholder(name, value) for name, value in self.constants.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would be planned anew for every shape
        # The graph is fused already, and the optimiser's SkipLayerNormalization is far slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(x) for x in self.constants.values()]
        options.add_external_initializers(list(self.constants), values)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )


@cache
def largest_weight() -> int:
    """127, or 63 where ONNX Runtime's int8 products overflow on the largest values.

    Without VNNI, x86 adds pairs of products in 16 bits, which 7-bit weights cannot overflow.
    """
    width = 64
    ones = np.ones((width, width), np.float32)
    graph = Graph({}, largest_weight=127)
    session = graph.session(graph.multiply(graph.quantise(INPUT), ones))
    (sums,) = session.run(None, {INPUT: ones})
    return 127 if np.allclose(sums, width, rtol=0.01) else 63


def _placeholder(name: str, value: np.ndarray) -> TensorProto:
    """A constant that is handed over in memory, sparing a copy and protobuf's 2 GB limit."""
    kind = helper.np_dtype_to_tensor_dtype(value.dtype)
    tensor = TensorProto(name=name, data_type=kind, dims=value.shape, data_location="EXTERNAL")
    tensor.external_data.add(key="location", value=name)
    return tensor
