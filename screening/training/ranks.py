"""Several processes started by torchrun. Each draws its own batches, and the first one writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed, nn


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def rank_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join the other processes, if there are any, and yield this one's device."""
    if not distributed.is_torchelastic_launched():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=1))
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def wait_for_all() -> None:
    if rank_count() > 1:
        distributed.barrier()


def largest(value: float, device: torch.device) -> float:
    """The largest of the processes' values. Their clocks differ, and all must end on the same step."""
    if rank_count() == 1:
        return value
    shared = torch.tensor(value, dtype=torch.float64, device=device)
    distributed.all_reduce(shared, distributed.ReduceOp.MAX)
    return shared.item()


def average_gradients(network: nn.Module) -> None:
    """Average the processes' gradients. DistributedDataParallel would miss the level set's `read`."""
    if rank_count() > 1:
        gradients = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / rank_count()
        distributed.all_reduce(flat)
        for gradient, mean in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
            gradient.copy_(mean.view(gradient.shape))
