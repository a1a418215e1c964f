"""A document of several pages, filled from top to bottom with paragraphs, headings, tables and charts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from screening.report.layout import Align, Block, Box, Colour, Text
from screening.report.letterhead import MARGINS, draw_letterhead
from screening.report.page import Page
from screening.report.style import Style

_FOOT_HEIGHT = 24
_HEADING_HEIGHT = 24
_TITLES_HEIGHT = 11
_MAX_PARAGRAPHS_HEIGHT = 240
_MAX_CELL_HEIGHT = 60
_COLUMN_GAP = 5


@dataclass(frozen=True)
class Column:
    """A table's column."""

    title: str
    share: float
    """Of the page's width between the margins."""
    align: Align = Align.LEFT


@dataclass(frozen=True)
class Band:
    """A heading on a band across the page. Solid, edged and plain ones differ without colour too."""

    words: str
    colour: Colour | None = None
    solid: bool = False


Cell = Sequence[Text]
"""The paragraphs of one cell of a table."""


class Sheets:
    """Starts a new page, with the letterhead and the foot, whenever the next thing does not fit."""

    def __init__(self, style: Style, title: str, created: datetime, foot: str = "") -> None:
        self.page = Page(style)
        self._title, self._created, self._foot = title, created, foot
        self._count = 0
        self._room = self._start()

    def take(self, height: float) -> Box:
        """Return the next free box of this height, to draw in with `page`."""
        self.keep_together(height)
        box = self._room.above(self._room.y + height)
        self._room = self._room.below(box.bottom)
        return box

    def keep_together(self, height: float) -> bool:
        """Start a new page unless this height is still free, and return whether one was started."""
        if height <= self._room.height:
            return False
        self._end()
        self.page.turn()
        self._room = self._start()
        return True

    def write(self, paragraphs: Sequence[Text]) -> None:
        block = self.page.set(paragraphs, self._room.width, _MAX_PARAGRAPHS_HEIGHT)
        box = self.take(block.height + 3)
        self.page.put(block, box.x, box.y + 3)

    def heading(self, heading: Band, followed_by: float = 0) -> None:
        """Draw a heading where `followed_by` points are still free below it."""
        self.keep_together(_HEADING_HEIGHT + followed_by)
        box = self.take(_HEADING_HEIGHT)
        band = box.below(box.y + 6)
        self.page.rectangle(band, heading.colour, 1, fill=heading.colour if heading.solid else Colour.WASH)
        text = Text(heading.words, 10.5, True, Colour.PAPER if heading.solid else heading.colour or Colour.INK)
        self.page.write(text, band.x + 6, band.y + 12.7, band.width - 12)

    def table(self, columns: Sequence[Column], rows: Iterable[Sequence[Cell]], heading: Band | None = None) -> None:
        """Draw a table, with its heading and titles again on each page. Without rows it is only its heading."""
        begun = False
        for row in rows:
            cells = zip(row, self._places(columns), strict=True)
            blocks = [self.page.set(cell, place.width, _MAX_CELL_HEIGHT) for cell, place in cells]
            height = max(block.height for block in blocks) + 1.6
            if not begun or self.keep_together(height):
                self._begin_table(columns, heading, height)
                begun = True
            self._row(columns, blocks, height)
        if heading and not begun:
            self.heading(heading)

    def cell_width(self, column: Column) -> float:
        return self._room.width * column.share - _COLUMN_GAP

    def finish(self) -> bytes:
        """Return the PDF."""
        self._end()
        return self.page.finish(self._title, self._created)

    def _places(self, columns: Sequence[Column]) -> Iterable[Box]:
        x = self._room.x
        for column in columns:
            yield Box(x, 0, self.cell_width(column), 0)
            x += self._room.width * column.share

    def _begin_table(self, columns: Sequence[Column], heading: Band | None, first_row: float) -> None:
        if heading:
            self.heading(heading, _TITLES_HEIGHT + first_row)
        self.keep_together(_TITLES_HEIGHT + first_row)
        box = self.take(_TITLES_HEIGHT)
        for column, place in zip(columns, self._places(columns), strict=True):
            x = place.x + place.width * column.align.value
            self.page.write(Text(column.title, 7, colour=Colour.MUTED), x, box.y + 8.2, place.width, column.align)
        self.page.rule(box, box.bottom)

    def _row(self, columns: Sequence[Column], blocks: Sequence[Block], height: float) -> None:
        box = self.take(height)
        for column, place, block in zip(columns, self._places(columns), blocks, strict=True):
            self.page.put(block, place.x + place.width * column.align.value, box.y + 0.5, column.align)
        self.page.rule(box, box.bottom, width=0.3)

    def _start(self) -> Box:
        """Begin a page, and return its free room."""
        self._count += 1
        box = self.page.box.inset(*MARGINS)
        return box.below(draw_letterhead(self.page, box, self._title)).above(box.bottom - _FOOT_HEIGHT)

    def _end(self) -> None:
        page, say, box = self.page, self.page.style.say, self.page.box.inset(*MARGINS)
        made = Text(say("list_page", time=page.style.moment(self._created), page=self._count), 7, colour=Colour.MUTED)
        taken = page.write(made, box.right, box.bottom - 2, box.width * 0.35, Align.RIGHT)
        page.write(Text(self._foot, 7, colour=Colour.MUTED), box.x, box.bottom - 2, box.width - taken - 8)
        notice = " ".join([say("disclaimer"), *[say("marked")] * page.marked])
        page.write(Text(notice, 7, colour=Colour.MUTED), box.x, box.bottom - 12, box.width)
