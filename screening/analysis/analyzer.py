"""The Analyzer: photographs in, results out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import torch

from screening.analysis.pipeline import build_pipeline, run_pipeline
from screening.analysis.runner import LocalRunner, Runner
from screening.imaging.photograph import Photograph
from screening.networks.device import choose_device
from screening.networks.folding import fold
from screening.networks.metadata import read_metadata, weight_files
from screening.networks.weights import Networks, build_networks
from screening.networks.winograd import use_winograd
from screening.results import PhotographResult, View
from screening.settings.analysis import ReferralSettings


class Analyzer:
    """A loaded model: the released one, or a model folder.

    `threads` sets the process's CPU threads. With a `runner`, the networks run there and are not loaded here.
    """

    def __init__(
        self,
        model: Path | str | None = None,
        device: str = "auto",
        rules: ReferralSettings | None = None,
        threads: int | None = None,
        runner: Runner | None = None,
    ) -> None:
        if threads:
            torch.set_num_threads(threads)
            cv2.setNumThreads(threads)
        folder = Path(model) if model else None
        metadata = read_metadata(folder)
        self.model_name, self.model_hash, self.calibration = metadata.name, metadata.hash, metadata.calibration
        thresholds_by_camera = partial(metadata.thresholds, rules or ReferralSettings())
        self.thresholds = thresholds_by_camera()
        if runner is None:
            networks = build_networks(metadata.shapes, choose_device(device), weight_files(folder))
            for network in networks:
                fold(network)
                use_winograd(network)
            runner = LocalRunner(networks)
        self.runner, self.batch_size = runner, runner.batch_size
        self.pipeline = build_pipeline(runner, self.calibration, thresholds_by_camera)

    @property
    def networks(self) -> Networks:
        """The networks, where they are loaded in this process."""
        assert isinstance(self.runner, LocalRunner)
        return self.runner.networks

    def analyze(self, photographs: Sequence[Photograph], view: View = View.PHOTOGRAPH) -> list[PhotographResult]:
        """One result for each photograph, in order."""
        size = self.batch_size
        batches = (photographs[first : first + size] for first in range(0, len(photographs), size))
        return [seen.result for batch in batches for seen in run_pipeline(self.pipeline, batch, view)]
