"""The model, as a worker uses it. On a CPU each worker has its own; on a GPU they all feed one process."""

import gc
import os
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import joblib

from screening.analysis.files import Analyses
from screening.imaging.photograph import Photograph
from screening.results import PhotographResult, Thresholds, View
from screening.runtime import workers
from screening.settings.analysis import ModelSettings, ReferralSettings

if TYPE_CHECKING:
    from screening.analysis.analyzer import Analyzer


@cache
def load_analyzer(model: ModelSettings, rules: ReferralSettings) -> Analyses:
    """Only from here on is torch loaded."""
    # All that is loaded here stays, so looking through it for garbage, now or later, is time lost.
    gc.disable()
    try:
        return SharedAnalyzer(model, rules) if workers.in_pool() and on_gpu(model) else _own_analyzer(model, rules)
    finally:
        gc.freeze()
        gc.enable()


def warm_up(model: ModelSettings, rules: ReferralSettings) -> None:
    load_analyzer(model, rules)


def on_gpu(model: ModelSettings) -> bool:
    from screening.networks.device import choose_device

    return choose_device(model.device).type != "cpu"


class SharedAnalyzer:
    """Stands in a worker for the Analyzer in the pool's device process."""

    def __init__(self, model: ModelSettings, rules: ReferralSettings) -> None:
        self._choice = model, rules
        self.model_name, self.model_hash, self.thresholds, self.batch_size = workers.on_device(_facts, model, rules)

    def analyze(self, photographs: Sequence[Photograph], view: View = View.PHOTOGRAPH) -> list[PhotographResult]:
        # Through a pipe, copying the pixels would take longer than analysing them. This file is only in memory, and
        # is gone when the worker is.
        with open(os.memfd_create("photographs"), "wb") as file:  # noqa: PTH123
            joblib.dump(photographs, file)
            file.flush()
            return workers.on_device(_analyze, *self._choice, f"/proc/{os.getpid()}/fd/{file.fileno()}", view)


@cache
def _own_analyzer(model: ModelSettings, rules: ReferralSettings) -> "Analyzer":
    from screening.analysis.analyzer import Analyzer

    return Analyzer(model.dir, model.device, rules, threads=1)


def _facts(model: ModelSettings, rules: ReferralSettings) -> tuple[str, str, Thresholds, int]:
    analyzer = _own_analyzer(model, rules)
    return analyzer.model_name, analyzer.model_hash, analyzer.thresholds, analyzer.batch_size


def _analyze(model: ModelSettings, rules: ReferralSettings, path: str, view: View) -> list[PhotographResult]:
    return _own_analyzer(model, rules).analyze(joblib.load(path, mmap_mode="c"), view)
