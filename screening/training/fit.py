"""The optimisation loop for one network: its learning rate, weight averaging and checkpoints."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from joblib import cpu_count
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from screening.errors import ScreeningError
from screening.files import replacing
from screening.networks.vit import VisionTransformer
from screening.progress import progress_bar
from screening.training.losses import Batch
from screening.training.ranks import average_gradients, largest, rank, rank_count
from screening.training.recipe import Schedule
from screening.training.sampling import Batches

log = logging.getLogger(__name__)

CHECKPOINT_STEPS = 100
AVERAGE_STEPS = 4
WARM_UP = 0.04

Curve = list[dict[str, float]]


def fit(
    network: nn.Module,
    batches: Batches,
    losses: Callable[[Batch], Batch],
    schedule: Schedule,
    checkpoint: Path,
    seconds: float = math.inf,
) -> tuple[nn.Module, Curve]:
    """Train a network, and return its average and loss curve. The schedule speeds up to end within `seconds`."""
    device = next(network.parameters()).device
    optimiser = _optimiser(network, schedule)
    rates = [group["lr"] for group in optimiser.param_groups]
    # Where the number of steps is not known, only the last few are averaged.
    decay = max(0, 1 - AVERAGE_STEPS / schedule.averaged / schedule.steps) if math.isinf(seconds) else 0.5
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "average": average}
    first, curve = 0, []
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        first, curve = state["step"], state["curve"]
        for name, part in parts.items():
            part.load_state_dict(state[name])

    workers = min(12, cpu_count() // rank_count()) if device.type == "cuda" else 0
    own = range(first * rank_count() + rank(), schedule.steps * rank_count(), rank_count())
    loader = DataLoader(batches, batch_size=None, sampler=own, num_workers=workers)
    recent: dict[str, list[torch.Tensor]] = defaultdict(list)
    started, already = time.monotonic(), first / schedule.steps
    network.train()
    if schedule.trunk_rate == 0 and hasattr(network, "trunk"):
        network.get_submodule("trunk").eval()  # its batch norm statistics freeze too
    with progress_bar("Training", schedule.steps, first) as advance:
        for step, batch in enumerate(loader, first + 1):
            done = max(step / schedule.steps, already + (1 - already) * min(1, (time.monotonic() - started) / seconds))
            done = largest(done, device)
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * rate_factor(schedule, done)
            torch.manual_seed(batches.seed + step * rank_count() + rank())
            terms = losses({key: value.to(device) for key, value in batch.items()})
            optimiser.zero_grad()
            torch.stack(list(terms.values())).sum().backward()
            average_gradients(network)
            if not nn.utils.clip_grad_norm_(network.parameters(), schedule.clip).isfinite():
                raise ScreeningError(f"Training diverged at step {step}. Lower the recipe's rate.")
            optimiser.step()
            advance(1)

            for name, term in terms.items():
                recent[name].append(term.detach())
            if step % AVERAGE_STEPS == 0 or done >= 1:
                average.update_parameters(network)
            if step % CHECKPOINT_STEPS == 0 or done >= 1:
                means = {name: round(torch.stack(values).mean().item(), 4) for name, values in recent.items()}
                curve.append({"step": step, **means})
                recent.clear()
                log.info("Step %d of %d: %s", step, schedule.steps, ", ".join(f"{n} {v:.3f}" for n, v in means.items()))
                if done >= 1:
                    break
                if rank() == 0:
                    state = {name: part.state_dict() for name, part in parts.items()}
                    with replacing(checkpoint) as file:
                        torch.save({**state, "step": step, "curve": curve}, file)
    return average.module.eval(), curve


def rate_factor(schedule: Schedule, done: float) -> float:
    """The share of the full learning rate that applies once the share `done` of the training has passed."""
    if schedule.drops is None:
        return min(1, done / WARM_UP) * (0.51 + 0.49 * math.cos(math.pi * done))
    return 0.3 ** sum(done > drop for drop in schedule.drops)


def learning_rate(network: nn.Module, parameter: str, schedule: Schedule) -> float:
    """The full learning rate of a named parameter. At 0 it is frozen."""
    if not parameter.startswith("trunk."):
        return schedule.rate
    rate = schedule.rate if schedule.trunk_rate is None else schedule.trunk_rate
    if not isinstance(trunk := network.get_submodule("trunk"), VisionTransformer):
        return rate
    depth = trunk.depth_of(parameter.removeprefix("trunk."))
    frozen = schedule.frozen_blocks and depth <= schedule.frozen_blocks
    return 0 if frozen else rate * schedule.depth_decay ** (len(trunk.blocks) - depth)


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
    for name, parameter in network.named_parameters():
        rate = learning_rate(network, name, schedule)
        parameter.requires_grad_(rate > 0)
        groups[rate, schedule.weight_decay if parameter.ndim > 1 else 0].append(parameter)
    options = [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(options, momentum=0.9, fused=True)
    return torch.optim.AdamW(options, betas=(0.9, 0.99), fused=True)
