import numpy as np
import onnxruntime
import pytest
import torch
from onnx import TensorProto, helper

from tadcli.errors import TadError
from tadcli.models.device import advice_on_memory

HUGE = 10**15


def exhaust_onnx_runtime(arena):
    graph = helper.make_graph(
        [helper.make_node("ConstantOfShape", ["shape"], ["zeros"])],
        "zeros",
        [helper.make_tensor_value_info("shape", TensorProto.INT64, [1])],
        [helper.make_tensor_value_info("zeros", TensorProto.FLOAT, None)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.enable_cpu_mem_arena = arena
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    session.run(None, {"shape": np.array([HUGE])})


def fail(error):
    raise error


@pytest.mark.parametrize(
    "work",
    [
        lambda: np.empty(HUGE),
        lambda: torch.empty(HUGE),
        lambda: exhaust_onnx_runtime(arena=True),
        lambda: exhaust_onnx_runtime(arena=False),
        lambda: fail(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")),
        lambda: fail(RuntimeError("MPS backend out of memory (MPS allocated: 17.9 GB)")),
    ],
)
def test_running_out_of_memory_gets_advice(work):
    with pytest.raises(TadError, match="Use less"), advice_on_memory("Use less."):
        work()


@pytest.mark.parametrize(
    "work",
    [
        lambda: torch.zeros(1).expand(3).add_(torch.ones(3)),  # "a single memory location"
        lambda: fail(RuntimeError("CUDA error: an illegal memory access was encountered")),
    ],
)
def test_other_errors_that_speak_of_memory_pass(work):
    with pytest.raises(RuntimeError, match="memory"), advice_on_memory("Use less."):
        work()
