"""The networks' sizes, as recipes give them and model folders record them."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from screening.settings.section import Section

Part = Literal["detector", "polar", "level_set", "score"]
OUTLINING_PARTS: tuple[Part, ...] = ("detector", "polar", "level_set")
"""The networks that every model has."""
PARTS: tuple[Part, ...] = (*OUTLINING_PARTS, "score")
PATCH = 14
"""The side of a vision transformer's patch, in pixels."""
Unit = Literal["basic", "recurrent", "stack_recurrent", "recurrent_basic", "stack_recurrent_basic"]


class TrunkShape(Section):
    """A ResNet's size."""

    blocks: tuple[PositiveInt, ...] = Field((2, 2, 2, 2), min_length=2, max_length=4)
    stem: int = Field(64, ge=4, le=256)
    """The first convolution's channels, which the stages double. ImageNet weights need 64."""
    bottleneck: bool = False
    dilated: bool = False
    """Stages 3 and 4 dilate their kernels instead of halving the picture."""
    attention: bool = False
    """An attention module in every block."""


class DetectorShape(Section):
    """The disc detector's size."""

    size: int = Field(144, ge=64, le=1024, multiple_of=16)
    """The thumbnail's side in pixels."""
    blocks: tuple[int, ...] = Field((2, 2, 2), min_length=2, max_length=4)
    width: int = Field(64, ge=4, le=512)


class PolarShape(Section):
    """The polar network's size."""

    unit: Unit = "recurrent"
    width: int = Field(16, ge=2, le=128)
    radii: int = Field(64, ge=32, le=1024, multiple_of=16)
    angles: int = Field(80, ge=32, le=1024, multiple_of=16)
    wrap: int = Field(8, ge=0, le=32, multiple_of=8)
    """Columns repeated on each side, which makes the angle axis circular."""
    enlarge_first: bool = False
    """The paper enlarges each side output's features before its convolution; the other order is much cheaper."""


class LevelSetShape(TrunkShape):
    """The level set network's size, and the constants of its evolution."""

    guided: bool = False
    """The paper's form: the extreme points enter as a fourth channel, and the grid has a cell for every pixel."""
    size: int = Field(128, ge=64, le=1024, multiple_of=32)
    """The disc crop's side in pixels. The level set's grid has half as many cells."""
    width: int = Field(48, ge=4, le=512)
    steps: int = Field(5, ge=0, le=50)
    time_step: float = Field(0.5, gt=0)
    truncation: float = Field(8, gt=0)
    """Distances are cut off at this many cells."""
    band: float = Field(4, gt=0)
    """The contour moves only within this many cells of itself."""


class ScoreShape(Section):
    """The score network's size. DINOv2-small's weights need a width of 384, 6 heads and at most 12 blocks."""

    size: int = Field(182, ge=5 * PATCH, le=1024, multiple_of=PATCH)
    """The crop's side in pixels."""
    span: float = Field(2.24, ge=2, le=4)
    """The crop's side in disc diameters."""
    blocks: int = Field(8, ge=1, le=40)
    width: int = Field(384, ge=4, le=1536)
    heads: int = Field(6, ge=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("`width` must be a multiple of `heads`")
        return self


class Shapes(Section):
    """The sizes of a model's networks."""

    detector: DetectorShape = DetectorShape()
    polar: PolarShape = PolarShape()
    level_set: LevelSetShape = LevelSetShape()
    score: ScoreShape | None = None
    """Without a score network, the level set's glaucoma logit is the disc's appearance."""

    @property
    def parts(self) -> tuple[Part, ...]:
        return PARTS if self.score else OUTLINING_PARTS

    def having(self, parts: Collection[Part]) -> Self:
        """These shapes, without the score network unless it is among `parts`."""
        return self if "score" in parts else self.model_copy(update={"score": None})
