"""The model, as a worker uses it. On a CPU each worker has its own; on a GPU they all feed one process."""

import gc
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from screening.analysis.files import Analyses
from screening.networks.shapes import Shapes
from screening.runtime import workers
from screening.settings.analysis import ModelSettings, ReferralSettings

if TYPE_CHECKING:
    from screening.analysis.runner import Runner


@cache
def load_analyzer(model: ModelSettings, rules: ReferralSettings) -> Analyses:
    """This process's analyzer. Only from here on are torch and MONAI loaded."""
    # All that is loaded here stays, so looking through it for garbage, now or later, is time lost.
    gc.disable()
    try:
        from screening.analysis.analyzer import Analyzer

        runner = SharedRunner(model) if workers.in_pool() and on_gpu(model) else None
        return Analyzer(model.dir, model.device, rules, threads=1, runner=runner)
    finally:
        gc.freeze()
        gc.enable()


def warm_up(model: ModelSettings, rules: ReferralSettings) -> None:
    """Load the analyzer in a worker, without sending it back."""
    load_analyzer(model, rules)


def on_gpu(model: ModelSettings) -> bool:
    """Whether the networks will run on a GPU."""
    from screening.networks.device import choose_device

    return choose_device(model.device).type != "cpu"


class SharedRunner:
    """Runs a worker's network steps in the pool's device process, which gets only thumbnails and crops."""

    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self.shapes, self.batch_size = workers.on_device(_describe, model)

    def __call__(self, step: Callable[..., list[Any]], inputs: Sequence[Any]) -> list[Any]:
        return workers.on_device(_run, self._model, step, inputs)


@cache
def _local_runner(model: ModelSettings) -> "Runner":
    from screening.analysis.analyzer import Analyzer

    return Analyzer(model.dir, model.device, threads=1).runner


def _describe(model: ModelSettings) -> tuple[Shapes, int]:
    runner = _local_runner(model)
    return runner.shapes, runner.batch_size


def _run(model: ModelSettings, step: Callable[..., list[Any]], inputs: Sequence[Any]) -> list[Any]:
    return _local_runner(model)(step, inputs)
