import numpy as np
import onnxruntime
import pytest
import torch
from onnx import TensorProto, helper

from tadcli.errors import TadError
from tadcli.learning import parallel
from tadcli.models import device
from tadcli.models.device import advice_on_memory, choose_device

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


@pytest.fixture
def machine(monkeypatch):
    """Stands in for the devices that torch finds, and for the processes of `torchrun`."""
    ones = torch.ones

    def set_up(cuda=False, kernels=True, mps=False, processes=1):
        def on_gpu(size, device):
            if not kernels:
                raise RuntimeError("CUDA error: no kernel image is available for execution")
            return ones(size)

        monkeypatch.setattr(torch, "ones", on_gpu)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda))
        monkeypatch.setattr(torch.cuda, "set_device", lambda name: None)
        monkeypatch.setattr(torch.mps, "is_available", lambda: mps)
        monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
        monkeypatch.setenv("WORLD_SIZE", str(processes))

    device._best_device.cache_clear()
    yield set_up
    device._best_device.cache_clear()


@pytest.mark.parametrize(
    ("found", "chosen"),
    [({"cuda": True}, "cuda"), ({"mps": True}, "mps"), ({"mps": True, "processes": 2}, "cpu")],
)
def test_auto_takes_the_best_device(found, chosen, machine):
    machine(**found)
    assert choose_device("auto").type == chosen


def test_a_gpu_without_kernels_is_passed_over_with_one_notice(machine, caplog):
    machine(cuda=True, kernels=False)
    assert choose_device("auto").type == choose_device("auto").type == "cpu"
    assert caplog.text.count("no kernel image") == 1
    with pytest.raises(TadError, match="no kernel image"):
        choose_device("cuda")


def test_processes_on_gpus_can_also_share_tensors_on_the_cpu(machine, monkeypatch):
    machine(cuda=True, processes=2)
    asked = []
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: True)
    monkeypatch.setattr(torch.distributed, "init_process_group", asked.append)
    monkeypatch.setattr(parallel.atexit, "register", lambda close: None)
    parallel.connect(torch.device("cpu"))
    backends = torch.distributed.BackendConfig(asked[0]).get_device_backend_map()
    assert backends == {"cpu": "gloo", "cuda": "nccl"}
    with pytest.raises(TadError, match="cannot train on MPS"):
        parallel.connect(torch.device("mps"))
