"""The rectangles and pieces of text that a page is laid out in. Lengths are in points from its top left corner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import Self

LEADING = 1.28
"""A line's height, in font sizes."""


class Colour(StrEnum):
    """A key of reports/theme.toml, or the paper's white, or black."""

    INK = auto()
    MUTED = auto()
    RULE = auto()
    WASH = auto()
    REFER = auto()
    BORDERLINE = auto()
    INCOMPLETE = auto()
    NO_REFERRAL = auto()
    DISC = auto()
    CUP = auto()
    PAPER = auto()
    BLACK = auto()


class Align(Enum):
    """Where a thing lies against its place. The value is the share of its width that lies to the left."""

    LEFT = 0.0
    CENTRE = 0.5
    RIGHT = 1.0


@dataclass(frozen=True)
class Box:
    """A rectangle on a page."""

    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    def below(self, y: float) -> Self:
        return replace(self, y=y, height=self.bottom - y)

    def above(self, y: float) -> Self:
        return replace(self, height=y - self.y)

    def inset(self, x: float, y: float = 0) -> Self:
        return replace(self, x=self.x + x, y=self.y + y, width=self.width - 2 * x, height=self.height - 2 * y)

    def columns(self, count: int, gap: float) -> list[Self]:
        width = (self.width - gap * (count - 1)) / count
        return [replace(self, x=self.x + i * (width + gap), width=width) for i in range(count)]


@dataclass(frozen=True)
class Text:
    """Words in one size, weight and colour."""

    words: str
    size: float
    bold: bool = False
    colour: Colour = Colour.INK


@dataclass(frozen=True)
class Block:
    """Printable lines that fit the room they were set for."""

    lines: tuple[Text, ...]

    @property
    def height(self) -> float:
        return LEADING * sum(line.size for line in self.lines)


def listed(items: Sequence[str], size: float, most: int) -> list[Text]:
    """Give each item a line. More than `most` run on in one paragraph, which reads better than tiny lines."""
    return [Text(words, size) for words in (items if len(items) <= most else [" \u2022 ".join(items)])]
