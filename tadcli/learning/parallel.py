"""Data parallelism under `torchrun`. For a lone process, each of these does nothing."""

import atexit
import os
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import torch

T = TypeVar("T")


def processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "MASTER_ADDR" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if processes() > 1 else 0


def connect(device: "torch.device") -> None:
    import torch.distributed as distributed

    if processes() > 1 and not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)


def sum_gradients(parameters: "list[torch.Tensor]") -> None:
    import torch.distributed as distributed

    if processes() > 1:
        gradients = [p.grad for p in parameters if p.grad is not None]
        for pending in [distributed.all_reduce(g, async_op=True) for g in gradients]:
            pending.wait()


def agreed(value: T) -> T:
    """The first process's value, so that all take the same turn."""
    import torch.distributed as distributed

    box = [value]
    if processes() > 1:
        distributed.broadcast_object_list(box)
    return box[0]
