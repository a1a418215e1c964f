"""The stages of analysis, as MONAI dictionary transforms.

A sample is a dictionary with a Photograph under "image", and optionally a View under "view". A stage takes one
sample, or a list of them as a batch, and returns copies with further keys. It passes over a sample that has been
refused, which is one whose "flaws" is not empty.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, overload

from monai.transforms.transform import MapTransform

from screening.analysis.detect import detect, make_thumbnail
from screening.analysis.measure import measure, vertical_ratio
from screening.analysis.quality import find_flaws, is_hazy, missing_disc, ungradable
from screening.analysis.referral import CUPPED_IN_HAZE, judge_photograph
from screening.analysis.runner import Runner
from screening.analysis.score import read_appearance
from screening.analysis.segment import SPAN, PromptedCrop, outline_polar, prompt_radii, segment
from screening.analysis.signs import spread
from screening.analysis.summary import unjudged_result
from screening.analysis.surround import fill_beyond_field
from screening.errors import UsageError
from screening.imaging.decode import read_photographs
from screening.imaging.field import isolate_field
from screening.imaging.photograph import Photograph
from screening.imaging.window import Crop, Window, cut
from screening.networks.metadata import Calibration
from screening.results import Thresholds, View

Sample = dict[str, Any]
ThresholdsByCamera = Callable[[str | None], Thresholds]


class Stage(MapTransform):
    """A transform of a whole batch. A subclass names the keys that it reads, and gives each sample's new keys."""

    reads: ClassVar[tuple[str, ...]]
    skips_refused: ClassVar[bool] = True

    def __init__(self) -> None:
        super().__init__(self.reads)

    @overload
    def __call__(self, data: Mapping[str, Any]) -> Sample: ...
    @overload
    def __call__(self, data: Sequence[Mapping[str, Any]]) -> list[Sample]: ...
    def __call__(self, data: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Sample | list[Sample]:
        if isinstance(data, Mapping):
            return self([data])[0]
        samples = [dict(sample) for sample in data]
        wanted = [sample for sample in samples if not (self.skips_refused and sample.get("flaws"))]
        if missing := [key for key in self.reads if any(key not in sample for sample in wanted)]:
            raise KeyError(f"{type(self).__name__} needs {missing[0]!r}, which an earlier stage must give.")
        for sample, new in zip(wanted, self.compute(wanted) if wanted else [], strict=True):
            sample.update(new)
        return samples

    def compute(self, samples: list[Sample]) -> list[Sample]:
        raise NotImplementedError


class NetworkStage(Stage):
    """A stage that hands its small pictures to a network. It cuts them itself, wherever the network runs."""

    def __init__(self, run: Runner) -> None:
        super().__init__()
        self.run = run


class LoadPhotographd(Stage):
    """Replaces the path under "image" by its Photograph. MONAI's LoadImaged would swap the vertical and horizontal."""

    reads = ("image",)

    def compute(self, samples: list[Sample]) -> list[Sample]:
        files = [read_photographs(Path(sample["image"])) for sample in samples]
        if any(len(frames) != 1 for frames in files):
            raise UsageError("A file holds several frames. Make a sample of each that `read_photographs` gives.")
        return [{"image": frames[0]} for frames in files]


class IsolateFieldd(Stage):
    """Blackens margins, bars and labels around the field in "image", and sets "flaws" if it holds several fields."""

    reads = ("image",)

    def compute(self, samples: list[Sample]) -> list[Sample]:
        return [self._isolate(sample["image"]) if _view(sample) == View.PHOTOGRAPH else {} for sample in samples]

    @staticmethod
    def _isolate(photograph: Photograph) -> Sample:
        pixels, several = isolate_field(photograph.pixels)
        return {"flaws": ungradable("several_pictures")} if several else {"image": replace(photograph, pixels=pixels)}


class DetectDiscd(NetworkStage):
    """Adds "detection", its Window as "disc", and "flaws" if there is no disc to measure."""

    reads = ("image",)

    def compute(self, samples: list[Sample]) -> list[Sample]:
        size = self.run.shapes.detector.size
        thumbnails = [make_thumbnail(sample["image"].pixels, _view(sample), size) for sample in samples]
        return [
            {"detection": found, "disc": found.disc, "flaws": missing_disc(sample["image"].pixels, found)}
            for sample, found in zip(samples, self.run(detect, thumbnails), strict=True)
        ]


class CropDiscd(Stage):
    """Adds "crop": `span` diameters around "disc", at `size` pixels a side."""

    reads = ("image", "disc")

    def __init__(self, size: int, span: float = SPAN) -> None:
        super().__init__()
        self.size, self.span = size, span

    def compute(self, samples: list[Sample]) -> list[Sample]:
        windows = [(sample["image"].pixels, sample["disc"].scaled(self.span)) for sample in samples]
        return [{"crop": Crop(window, cut(pixels, window, self.size))} for pixels, window in windows]


class PolarRFCNetd(NetworkStage):
    """Adds "polar", the polar network's outlines, and moves "disc" to them."""

    reads = ("crop",)

    def compute(self, samples: list[Sample]) -> list[Sample]:
        found = self.run(outline_polar, [sample["crop"] for sample in samples])
        return [{"polar": polar, "disc": Window.around(polar.outlines[0])} for polar in found]


class DeepLevelSetd(NetworkStage):
    """Adds "segmentation", the outlines that evolve from "polar", and moves "disc" to them."""

    reads = ("crop", "polar")

    def compute(self, samples: list[Sample]) -> list[Sample]:
        pairs = [(sample["crop"], sample["polar"]) for sample in samples]
        prompted = [PromptedCrop(crop, polar, prompt_radii(polar, crop.window)) for crop, polar in pairs]
        found = self.run(segment, prompted)
        return [{"segmentation": drawn, "disc": Window.around(drawn.outlines[0])} for drawn in found]


class GateQualityd(Stage):
    """Sets "flaws" to the reasons why the outlined disc cannot be graded. It reads no calibration and no threshold."""

    reads = ("image", "detection", "segmentation")

    def compute(self, samples: list[Sample]) -> list[Sample]:
        return [
            {"flaws": find_flaws(sample["image"].pixels, sample["detection"], sample["segmentation"], _view(sample))}
            for sample in samples
        ]


class ScoreAppearanced(NetworkStage):
    """Adds "appearance": the score network's glaucoma logit or, in a model without one, the level set's."""

    reads = ("image", "disc", "segmentation")

    def compute(self, samples: list[Sample]) -> list[Sample]:
        if not (shape := self.run.shapes.score):
            return [{"appearance": sample["segmentation"].glaucoma} for sample in samples]
        cropped = CropDiscd(shape.size, shape.span)(samples)
        crops = [fill_beyond_field(sample["crop"].pixels, shape.span) for sample in cropped]
        logits, refused = self.run(read_appearance, crops), {"flaws": ungradable("implausible")}
        return [{"appearance": logit} if math.isfinite(logit) else refused for logit in logits]


class MeasureEyed(Stage):
    """Adds "measures": the ratios, the rim, and the calibrated score and interval."""

    reads = ("image", "segmentation", "appearance")

    def __init__(self, calibration: Calibration) -> None:
        super().__init__()
        self.calibration = calibration

    def compute(self, samples: list[Sample]) -> list[Sample]:
        return [self._measure(sample) for sample in samples]

    def _measure(self, sample: Sample) -> Sample:
        drawn = sample["segmentation"]
        score = self.calibration.score.score(vertical_ratio(drawn.outlines), sample["appearance"])
        return {"measures": measure(sample["image"], drawn.outlines, self.calibration.interval * spread(drawn), score)}


class JudgeEyed(Stage):
    """Adds "result", a PhotographResult, to every sample."""

    reads = ("image",)
    skips_refused = False

    def __init__(self, thresholds: ThresholdsByCamera) -> None:
        super().__init__()
        self.thresholds = thresholds

    def compute(self, samples: list[Sample]) -> list[Sample]:
        return [self._judge(sample) for sample in samples]

    def _judge(self, sample: Sample) -> Sample:
        photograph, flaws = sample["image"], sample.get("flaws", ())
        result = unjudged_result(photograph, sample.get("detection"), sample.get("segmentation"), flaws)
        if flaws:
            return {"result": result}
        if is_hazy(sample["segmentation"]):
            result = replace(result, reasons=(CUPPED_IN_HAZE,))
        return {"result": judge_photograph(result, sample["measures"], self.thresholds(photograph.camera))}


def _view(sample: Sample) -> View:
    return View(sample.get("view", View.PHOTOGRAPH))
