"""Data parallelism under `torchrun`. For a lone process, each of these does nothing."""

import atexit
import os
from typing import TYPE_CHECKING

from tadcli.errors import TadError
from tadcli.models.device import processes

if TYPE_CHECKING:
    import torch


def rank() -> int:
    return int(os.environ["RANK"]) if processes() > 1 else 0


def connect(device: torch.device) -> None:
    import torch
    import torch.distributed as distributed

    if processes() == 1:
        return
    if device.type == "mps":
        raise TadError('Several processes cannot train on MPS. Start one, or pass `device="cpu"`.')
    if not distributed.is_initialized():
        # One run may train a transformer on the GPU and a linear model on the CPU.
        has_nccl = torch.cuda.is_available() and distributed.is_nccl_available()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo")
        atexit.register(distributed.destroy_process_group)


def average_gradients(module: torch.nn.Module) -> torch.nn.Module:
    """The module to call in training, so that its gradients are averaged over the processes."""
    from torch.nn.parallel import DistributedDataParallel

    if processes() == 1:
        return module
    return DistributedDataParallel(module, broadcast_buffers=False, find_unused_parameters=True)


def agreed[T](value: T) -> T:
    """The first process's value, so that all take the same turn."""
    import torch.distributed as distributed

    box = [value]
    if processes() > 1:
        distributed.broadcast_object_list(box)
    return box[0]
