"""A model folder's `model.json`. Reading it needs no torch."""

import hashlib
import json
import math
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PrivateAttr, ValidationError, model_validator

from screening.assets import asset_folder
from screening.errors import UsageError
from screening.networks.shapes import PARTS, Part, Shapes
from screening.results import Thresholds
from screening.settings.analysis import ReferralSettings
from screening.settings.section import Section

FORMAT = 2
"""Format 2 added the score network, the `likely` threshold and thresholds by camera. Format 1 is still read."""
METADATA_FILE = "model.json"
PAPER_FILE = "paper.json"


class ScoreThresholds(Section):
    """The scores from which an eye is referred, and from which its referral is graded `likely`."""

    threshold: float = Field(0.5, gt=0, lt=1)
    likely: Annotated[float, Field(gt=0, lt=1)] | None = None
    """A format 1 model has none."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.likely is not None and self.likely < self.threshold:
            raise ValueError("`likely` must not be below `threshold`")
        return self


class ScoreCalibration(ScoreThresholds):
    """A logistic model of geometry and appearance. The defaults use the vCDR alone and refer from 0.6."""

    intercept: float = -9.0
    vcdr: float = Field(15.0, ge=0)
    appearance: float = Field(0.0, ge=0)

    def logit(self, vcdr: float, appearance: float) -> float:
        return self.intercept + self.vcdr * vcdr + self.appearance * appearance

    def score(self, vcdr: float, appearance: float) -> float:
        return (1 + math.tanh(self.logit(vcdr, appearance) / 2)) / 2


class Calibration(Section):
    """The numbers that turn the networks' outputs into a score, a grade and a vCDR interval."""

    score: ScoreCalibration = ScoreCalibration()
    interval: float = Field(2.0, gt=0)
    """The vCDR interval's half width, in units of a photograph's own spread."""
    cameras: dict[str, ScoreThresholds] = Field(default_factory=dict)
    """Thresholds that replace the score's own for the cameras named."""

    def thresholds_for(self, camera: str | None) -> ScoreThresholds:
        return self.cameras.get(camera or "", self.score)


class Metadata(Section):
    """The content of `model.json`."""

    format: int = FORMAT
    name: str
    shapes: Shapes
    weights: dict[Part, str]
    """The SHA-256 of each network's file."""
    calibration: Calibration
    data_fingerprint: str
    same_scores_as: tuple[str, ...] = ()
    """The hashes of the models that this one was calibrated from, which differ from it only in their thresholds."""
    _hash: str = PrivateAttr("")

    @model_validator(mode="after")
    def _has_each_hash(self) -> Self:
        if set(self.weights) != set(self.shapes.parts):
            raise ValueError("`weights` and `shapes` must name the same networks")
        return self

    @property
    def hash(self) -> str:
        """The digest that names the weights and the calibration together."""
        return self._hash

    @property
    def scoring_hashes(self) -> frozenset[str]:
        """The hashes of the models whose stored scores this one's thresholds can judge."""
        return frozenset({self.hash, *self.same_scores_as})

    def thresholds(self, rules: ReferralSettings, camera: str | None = None) -> Thresholds:
        """The model's thresholds for a camera, with the site's rules."""
        own = self.calibration.thresholds_for(camera)
        return Thresholds(own.threshold, rules.vcdr, rules.rim, rules.asymmetry, own.likely)


def model_folder(model: Path | None) -> Path:
    return model or asset_folder("models")


def weight_file(model: Path | None, part: Part) -> Path:
    return model_folder(model) / f"{part}.safetensors"


def weight_files(model: Path | None) -> dict[Part, Path]:
    """The weight files that a model folder holds."""
    return {part: file for part in PARTS if (file := weight_file(model, part)).exists()}


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_metadata(model: Path | None = None) -> Metadata:
    """Read a model folder, or the released one, and check its format and its weights' hashes."""
    path = model_folder(model) / METADATA_FILE
    if path.with_name(PAPER_FILE).exists():
        raise UsageError(
            f"{path.parent} holds a paper's network. It needs crops taken from a true mask, and has no disc detector, "
            "quality gate or glaucoma score, so it cannot screen. Only `screening evaluate` takes it."
        )
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format") not in range(1, FORMAT + 1):
            raise UsageError(f"{path} has format {content.get('format')}; this release reads formats 1 to {FORMAT}.")
        metadata = Metadata.model_validate(content)
        for part, expected in metadata.weights.items():
            if file_hash(file := weight_file(model, part)) != expected:
                raise UsageError(f"{file} is damaged or belongs to another model. Copy the model folder again.")
    except OSError as error:
        raise UsageError(f"{path.parent} is no complete model folder: {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"{path} is wrong at {'.'.join(map(str, first['loc'])) or 'its top'}: {first['msg']}"
        ) from error
    except ValueError as error:
        raise UsageError(f"{path} is not JSON: {error}") from error
    metadata._hash = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    return metadata
