"""Recipes: TOML files that say what to train, on which augmentations, and for how long."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, ValidationError, model_validator

from screening.assets import asset_folder
from screening.errors import UsageError
from screening.networks.shapes import (
    OUTLINING_PARTS,
    PARTS,
    DetectorShape,
    LevelSetShape,
    Part,
    PolarShape,
    ScoreShape,
    Shapes,
)
from screening.settings.section import Section
from screening.settings.toml_file import read_toml

Shape = TypeVar("Shape")
Term = TypeVar("Term")
DetectorTerm = Literal["centre", "offset", "diameter", "eye", "fundus"]
PolarTerm = Literal["side_outputs", "fused", "dice"]
PromptedTerm = Literal["distance", "unprompted", "initial", "evolved", "vcdr", "glaucoma", "implied", "eye", "flaws"]
GuidedTerm = Literal["distance", "direction", "evolved_from_truth", "evolved", "contour"]
LevelSetTerm = Literal[PromptedTerm, GuidedTerm]
ScoreTerm = Literal["glaucoma", "vcdr"]
SoftmaxTerm = Literal["side_outputs", "fused"]
Paper = Literal["rfc-net", "deep-level-set"]
PAPER_PARTS: dict[Paper, Part] = {"rfc-net": "polar", "deep-level-set": "level_set"}
NEEDS: dict[Part | Paper, tuple[tuple[str, ...], list[str]]] = {
    "detector": (get_args(DetectorTerm), ["RandFieldd"]),
    "polar": (get_args(PolarTerm), ["RandDiscCropd"]),
    "level_set": (get_args(PromptedTerm), ["RandDiscCropd", "RandSpoild", "SignedDistanced"]),
    "score": (get_args(ScoreTerm), ["RandDiscCropd"]),
    "rfc-net": (get_args(SoftmaxTerm), ["RandMultiSizeCropd"]),
    "deep-level-set": (get_args(GuidedTerm), ["RandBoxCropd", "GuideChanneld", "SignedDistanced"]),
}
"""The loss terms that a network has, and the transforms that it cannot do without."""


class Step(BaseModel):
    """A transform's name; the other keys are its arguments."""

    model_config = ConfigDict(extra="allow", frozen=True)
    name: str


class Draw(Section):
    """How often a row is drawn, by its best label."""

    outlined: float = Field(1, gt=0)
    diagnosed: float = Field(1, gt=0)
    other: float = Field(1, gt=0)
    evenness: float = Field(0.7, ge=0, le=1)
    """At 0 each row is drawn equally often, and at 1 each manifest."""


class ThresholdRecipe(Section):
    """Where a new model's thresholds lie among the scores of validation eyes without glaucoma."""

    data_sets: tuple[str, ...] = ()
    """The sets whose eyes are like a screening population's, by their manifests' folder names."""
    refer: float = Field(80, gt=0, lt=100)
    likely: float = Field(93, gt=0, lt=100)
    """Both are percentiles."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.likely < self.refer:
            raise ValueError("`likely` must not be below `refer`")
        return self


class PartRecipe(Section, Generic[Shape, Term]):
    """One network's size, and what it learns from."""

    network: Shape
    losses: dict[Term, NonNegativeFloat] = Field(default_factory=dict)
    transforms: tuple[Step, ...] = ()
    draw: Draw = Draw()
    encoder: str | None = None
    """Pretrained weights for a new trunk: a Hugging Face repository, or a safetensors file."""


class Schedule(Section):
    """How long and how fast one network learns in one round."""

    steps: int = Field(gt=0)
    rate: float = Field(gt=0)
    trunk_rate: float | None = Field(None, ge=0)
    depth_decay: float = Field(1, gt=0, le=1)
    """In the score network, each block learns at this share of the rate of the block after it."""
    frozen_blocks: int = Field(0, ge=0)
    """In the score network, so many of the first blocks do not learn."""
    averaged: float = Field(0.05, gt=0, le=0.5)
    """The weights that are kept are a running mean over about this last share of the steps."""
    batch: int = Field(16, ge=2, le=4096)
    weight_decay: float = Field(0.05, ge=0)
    optimiser: Literal["adamw", "sgd"] = "adamw"
    """SGD has a momentum of 0.9."""
    drops: tuple[Annotated[float, Field(gt=0, lt=1)], ...] | None = None
    """Shares of the steps at which an otherwise constant rate is multiplied by 0.3. None is cosine decay."""
    clip: float = Field(5, gt=0)
    """The largest norm of a gradient."""
    compact: bool = False
    """Keep the finished matrices in 8 bits. That would round away much of a short fine-tuning."""
    losses: dict[Literal[DetectorTerm, PolarTerm, LevelSetTerm], NonNegativeFloat] = Field(default_factory=dict)
    """These two replace the part's own settings for one round."""
    draw: Draw | None = None


class Round(Section):
    """Some networks that learn independently, each with the model of the round before as its teacher."""

    detector: Schedule | None = None
    polar: Schedule | None = None
    level_set: Schedule | None = None
    score: Schedule | None = None
    self_training: float = Field(0, ge=0, lt=1)
    """The weight of the teacher's outlines, where an expert's is 1."""
    leave_out: tuple[str, ...] = ()
    """Data sets, by their manifests' folder names, that this round does not see."""

    @property
    def schedules(self) -> dict[Part, Schedule]:
        return {part: schedule for part in PARTS if (schedule := getattr(self, part))}


class Recipe(Section):
    """The content of a recipe's file."""

    name: str
    seed: int = Field(0, ge=0, lt=2**31)
    fine_tune: bool = False
    """Start from the released model, or the one that --model names."""
    paper: Paper | None = None
    """Train one network by that paper's protocol, which takes the crop from the true mask."""
    detector: PartRecipe[DetectorShape, DetectorTerm] = Field({"network": {}}, validate_default=True)
    polar: PartRecipe[PolarShape, PolarTerm] = Field({"network": {}}, validate_default=True)
    level_set: PartRecipe[LevelSetShape, LevelSetTerm] = Field({"network": {}}, validate_default=True)
    score: PartRecipe[ScoreShape, ScoreTerm] | None = None
    thresholds: ThresholdRecipe = ThresholdRecipe()
    rounds: tuple[Round, ...] = Field(alias="round", min_length=1)

    @property
    def shapes(self) -> Shapes:
        return Shapes(**{part: spec.network for part in PARTS if (spec := getattr(self, part))})

    @property
    def paper_part(self) -> Part:
        if self.paper is None:
            raise UsageError(f"The recipe {self.name!r} reproduces no paper.")
        return PAPER_PARTS[self.paper]

    def narrowed(self, parts: Collection[Part], shapes: Shapes) -> Self:
        """This recipe for a model of `shapes`, with rounds that train only `parts`."""
        rounds = tuple(plan.model_copy(update=dict.fromkeys(set(PARTS) - set(parts))) for plan in self.rounds)
        score = shapes.score and (self.score or PartRecipe[ScoreShape, ScoreTerm](network=shapes.score))
        return self.model_copy(update={"rounds": rounds, "score": score})

    def spec(self, part: Part, schedule: Schedule) -> PartRecipe:
        """A part's settings with a round's changes."""
        own: PartRecipe = getattr(self, part)
        return own.model_copy(update={"losses": own.losses | schedule.losses, "draw": schedule.draw or own.draw})

    @model_validator(mode="after")
    def _has_losses_and_transforms(self) -> Self:
        if self.level_set.network.guided != (self.paper == "deep-level-set"):
            raise ValueError('a `guided` level set and paper = "deep-level-set" need each other')
        for plan in self.rounds:
            for part, schedule in plan.schedules.items():
                if self.paper and part != self.paper_part:
                    raise ValueError(f"this paper trains only [{self.paper_part}]")
                if getattr(self, part) is None:
                    raise ValueError(f"a round trains [{part}], which the recipe does not describe")
                spec, (terms, needed) = self.spec(part, schedule), NEEDS[self.paper or part]
                names = [step.name for step in spec.transforms]
                if not any(spec.losses.values()) or names[:1] != needed[:1] or not set(needed) <= set(names):
                    raise ValueError(f"[{part}] needs losses, and transforms that begin with {', then '.join(needed)}")
                if unknown := set(spec.losses) - set(terms):
                    raise ValueError(f"[{part}] has no loss {min(unknown)!r}, only {', '.join(terms)}")
        return self

    @model_validator(mode="after")
    def _has_its_teachers(self) -> Self:
        if self.paper:
            if self.fine_tune or any(plan.self_training or not plan.schedules for plan in self.rounds):
                raise ValueError("a paper's recipe trains in every round, and neither fine-tunes nor self-trains")
            return self
        trained = set(self.shapes.parts if self.fine_tune else ())
        for number, plan in enumerate(self.rounds, 1):
            if plan.level_set and not trained >= {"detector", "polar"}:
                raise ValueError(f"round {number} trains the level set before the detector and polar network")
            if (plan.self_training or plan.score) and not trained >= set(OUTLINING_PARTS):
                raise ValueError(f"round {number} needs outlines before the three networks that draw them are trained")
            trained |= set(plan.schedules)
        if trained != set(self.shapes.parts):
            raise ValueError("the rounds must train all the networks")
        return self


def recipe_path(name: str) -> Path:
    """The file of a recipe, from a shipped recipe's name or a path."""
    folder = asset_folder("train")
    shipped = {path.relative_to(folder).with_suffix("").as_posix(): path for path in folder.rglob("*.toml")}
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise UsageError(f"There is no recipe {name!r}. Give a TOML file, or one of: {', '.join(sorted(shipped))}.")
    return path


def load_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(_tables(path, ()))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors())
        raise UsageError(f"The recipe {path} is wrong: {problems}") from error


def _tables(path: Path, derived: tuple[Path, ...]) -> dict[str, Any]:
    """A recipe's tables, laid over those of the recipe that it names as its `base`. Lists replace."""
    tables = read_toml(path)
    if path in derived:
        raise UsageError(f"The recipe {path} is its own base.")
    if "base" not in tables:
        return tables
    return _merged(_tables(recipe_path(str(tables.pop("base"))), (*derived, path)), tables)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
