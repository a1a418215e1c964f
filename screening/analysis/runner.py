"""Where the networks' steps run. A step gets small pictures and gives small results, so it can run elsewhere."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import torch

from screening.errors import ScreeningError
from screening.networks.shapes import Shapes
from screening.networks.weights import Networks

Input = TypeVar("Input")
Output = TypeVar("Output")
Step = Callable[[Networks, Sequence[Input]], list[Output]]


class Runner(Protocol):
    """Runs a step on a batch, with a model's networks."""

    shapes: Shapes
    batch_size: int

    def __call__(self, step: Step[Input, Output], inputs: Sequence[Input]) -> list[Output]: ...


class LocalRunner:
    """Runs steps in this process. A GPU that runs out of memory gets smaller batches from then on."""

    def __init__(self, networks: Networks) -> None:
        self.networks = networks
        self.shapes = Shapes(**{part: network.shape for part, network in vars(networks).items() if network})
        self.batch_size = 64 if networks.device.type == "cuda" else 16

    @torch.inference_mode()
    def __call__(self, step: Step[Input, Output], inputs: Sequence[Input]) -> list[Output]:
        outputs: list[Output] = []
        while batch := inputs[len(outputs) : len(outputs) + self.batch_size]:
            try:
                outputs += step(self.networks, batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ScreeningError("The GPU has no memory for one photograph. Use --device cpu.") from error
                self.batch_size = len(batch) // 2
        return outputs
