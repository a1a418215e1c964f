"""The parts of a report, as plain text and numbers that the terminal, the PDF and the review page all lay out."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from screening.programme.shares import Share

_WIDTH = 110


@dataclass(frozen=True)
class Table:
    """A table whose cells are ready to print."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    study_ids: list[int] | None = None
    """One for each row, where the rows are studies."""
    words: int = 1
    """So many columns hold words, and the rest numbers."""


@dataclass(frozen=True)
class Chart:
    """Shares with their intervals, as one line for each series along the labelled places."""

    title: str
    labels: list[str]
    series: dict[str, list[Share]]
    axis: str = ""
    """What the labels are."""

    @property
    def description(self) -> str:
        """The chart in words, for those who cannot see it."""
        ends = (
            f"{name}: {shares[0].percent} at {self.labels[0]} and {shares[-1].percent} at {self.labels[-1]}."
            for name, shares in self.series.items()
        )
        return " ".join([*ends, "The table has every figure."])


@dataclass(frozen=True)
class Section:
    """A titled part of a report."""

    title: str
    paragraphs: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


def as_text(sections: Sequence[Section]) -> str:
    """Lay sections out for a terminal, without their charts."""
    parts = []
    for section in sections:
        parts.append(f"{section.title}\n{'=' * len(section.title)}")
        sentences = [*(f"Warning: {warning}" for warning in section.warnings), *section.paragraphs]
        parts += [textwrap.fill(printable(sentence), _WIDTH) for sentence in sentences]
        for table in section.tables:
            lines = ("  ".join(row).rstrip() for row in _padded([table.header, *table.rows], table.words))
            parts.append("\n".join([table.caption, *(f"  {line}" for line in lines)]))
    return "\n\n".join(parts)


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Lay a header and its rows out as Markdown that also reads well in a terminal."""
    header, *body = _padded([[cell.replace("|", r"\|") for cell in row] for row in rows], len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["-" * len(cell) for cell in header], *body))


def printable(text: str) -> str:
    """Replace control characters, which a terminal would obey, with spaces."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def _padded(rows: Sequence[Sequence[str]], words: int) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [(str.ljust if place < words else str.rjust)(printable(cell), widths[place]) for place, cell in enumerate(row)]
        for row in rows
    ]
