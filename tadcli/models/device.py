"""Where a model runs, and in what precision."""

import errno
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from tadcli.errors import TadError
from tadcli.progress import log

if TYPE_CHECKING:
    import torch

_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd", "C:/Windows/System32/nvcuda.dll")
# Apart from CUDA's, the allocators raise plain errors, which only their words tell apart.
_FAILED_ALLOCATION = re.compile(
    r"DefaultCPUAllocator: (can't allocate|not enough) memory"
    r"|MPS backend out of memory|Invalid buffer size: \d"
    r"|(CUDA|HIP) error: out of memory|CU(BLAS|DNN)_STATUS_ALLOC_FAILED"
    r"|Failed to allocate memory for requested buffer|std::bad_alloc|bad allocation"
    r"|Cannot allocate memory \((os error )?12\)"
)


def processes() -> int:
    """How many processes `torchrun` started, or 1."""
    if "MASTER_ADDR" not in os.environ:
        return 1
    return int(os.environ.get("WORLD_SIZE", 1))


def is_cpu(name: str) -> bool:
    """Whether to predict on the CPU. Importing torch to ask would take longer than most answers."""
    if name != "auto":
        return name == "cpu"
    if not any(Path(driver).exists() for driver in _GPU_DRIVERS):
        return True
    return version("torch").endswith("+cpu") or choose_device(name).type == "cpu"


def choose_device(name: str) -> torch.device:
    import torch

    if name == "auto":
        name = _best_device()
    if name == "cuda":
        name = _own_gpu()
    present = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if torch.mps.is_available():
        present.append("mps")
    if name not in present:
        choices = ", ".join(present)
        raise TadError(f"There is no device {name} here. Give `device=` one of: {choices}.")
    if name.startswith("cuda"):
        if problem := _gpu_problem(name):
            raise TadError(f'{problem} Or pass `device="cpu"`.')
        torch.cuda.set_device(name)
    return torch.device(name)


def _own_gpu() -> str:
    return f"cuda:{os.environ.get('LOCAL_RANK', 0)}"


@cache  # so that its notice is given once
def _best_device() -> str:
    import torch

    if torch.cuda.is_available():
        problem = _gpu_problem(_own_gpu())
        if not problem or processes() > 1:  # one process cannot leave the others for the CPU
            return "cuda"
        log.warning(f"Using the CPU. {problem}")
    elif torch.mps.is_available() and processes() == 1:  # torch shares no gradients on MPS
        return "mps"
    return "cpu"


def _gpu_problem(name: str) -> str | None:
    """Why torch cannot compute on this GPU. It lists even one that it has no kernels for."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=name).add(1).item()
    except RuntimeError as error:
        reason = str(error).strip().split("\n")[0]
        remedy = "Install a build of torch that supports it."
        if is_out_of_memory(error):
            remedy = "Close the programs that use it."
        return f"torch cannot compute on {name} ({reason}). {remedy}"
    return None


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is several times slower than float32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type if native else "cpu", torch.bfloat16, enabled=native)


def is_out_of_memory(error: BaseException) -> bool:
    kind = type(error)  # known by name, so that asking imports neither torch nor ONNX Runtime
    if isinstance(error, MemoryError) or kind.__name__ == "OutOfMemoryError":
        return True
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    if isinstance(error, RuntimeError) or kind.__module__.startswith("onnxruntime"):
        return bool(_FAILED_ALLOCATION.search(str(error)))
    return False


@contextmanager
def advice_on_memory(advice: str) -> Iterator[None]:
    """Turn running out of memory, and no other error, into a TadError with this whole message."""
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):
            raise TadError(advice) from error
        raise
