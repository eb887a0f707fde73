"""Where a model runs, and in what precision."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from tadcli.errors import TadError

if TYPE_CHECKING:
    import torch

# Apart from CUDA's, the allocators raise plain errors, which only their words tell apart.
_FAILED_ALLOCATION = re.compile(
    r"DefaultCPUAllocator: (can't allocate|not enough) memory"
    r"|MPS backend out of memory|Invalid buffer size: \d"
    r"|(CUDA|HIP) error: out of memory|CU(BLAS|DNN)_STATUS_ALLOC_FAILED"
    r"|Failed to allocate memory for requested buffer|std::bad_alloc|bad allocation"
    r"|Cannot allocate memory \((os error )?12\)"
)


def is_cpu(name: str) -> bool:
    """Whether to predict on the CPU. Importing torch to ask would take longer than most answers."""
    if name != "auto":
        return name == "cpu"
    drivers = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd", "C:/Windows/System32/nvcuda.dll")
    if not any(Path(driver).exists() for driver in drivers) or version("torch").endswith("+cpu"):
        return True
    return choose_device(name).type == "cpu"


def choose_device(name: str) -> "torch.device":
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    present = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    present += ["mps"] * torch.mps.is_available()
    if name not in present:
        raise TadError(
            f"There is no device {name} here. Give --device one of: {', '.join(present)}."
        )
    if name.startswith("cuda"):
        torch.cuda.set_device(name)
    return torch.device(name)


def mixed_precision(device: "torch.device") -> "torch.autocast":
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
