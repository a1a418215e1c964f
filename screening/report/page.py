"""A PDF page, drawn in points from its top left corner. Text is only ever drawn, never parsed as markup."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from io import BytesIO
from itertools import accumulate
from typing import Literal, Self

from reportlab import rl_config
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from screening.report.fonts import Typeface
from screening.report.style import Style

# ASCII85 makes every stream a quarter longer and is encoded in Python; ReportLab has only this switch for it.
rl_config.useA85 = False

LEADING = 1.28
MIN_SIZE = 5.5
CUT = " […]"
_LONGEST_LINE = 600
"""In characters: more than fit across a page."""


@dataclass(frozen=True)
class Box:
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
    words: str
    size: float
    bold: bool = False
    colour: str = "ink"


def listed(entries: Sequence[str], size: float, most: int) -> list[Text]:
    """A line each; more than `most` run on in one paragraph, which reads better than tiny lines."""
    return [Text(words, size) for words in (entries if len(entries) <= most else [" \u2022 ".join(entries)])]


@dataclass(frozen=True)
class Block:
    """Printable lines that fit the room they were set for."""

    lines: tuple[Text, ...]

    @property
    def height(self) -> float:
        return LEADING * sum(line.size for line in self.lines)


class _Jpeg(ImageReader):
    """ReportLab decodes a picture just to name it by its hash. The JPEG's own bytes serve as well."""

    _dataA = None

    def getRGBData(self) -> bytes:
        return self.fp.getvalue()


class Page:
    def __init__(self, style: Style) -> None:
        self.style = style
        self.box = Box(0, 0, *style.paper)
        self.marked = False
        """Whether a character has been printed as its number."""
        font = style.regular.fonts[0].fontName
        self._canvas = Canvas(None, pagesize=style.paper, invariant=True, pageCompression=True, initialFontName=font)
        self._canvas.setLineJoin(1)

    def turn(self) -> None:
        """Go on drawing on a further page."""
        self._canvas.showPage()

    def finish(self, title: str, created: datetime) -> bytes:
        """The metadata holds no identity, since indexers copy it."""
        self._canvas.setTitle(title)
        self._canvas.setAuthor(self.style.site_name)
        self._canvas.setSubject("")
        self._canvas.setCreator("screening")
        self._canvas.setDateFormatter(lambda *_: f"D:{created.astimezone(UTC):%Y%m%d%H%M%S}Z")
        return self._canvas.getpdfdata()

    def width(self, text: Text) -> float:
        face = self._face(text)
        return face.width(face.printable(text.words)) * text.size

    def write(self, text: Text, x: float, y: float, room: float | None = None, align: Literal[0, 1, 2] = 0) -> float:
        """Write one line on the baseline `y`, shrunk to `room`, starting (0), centred (1) or ending (2) at `x`.

        Returns its width.
        """
        width = self.width(text)
        if room is not None and width > room:
            text = self.set([text], room, LEADING * text.size, single=True).lines[0]
            width = self.width(text)
        face, document = self._face(text), self._canvas._doc
        line = face.printable(text.words)
        self.marked |= "[U+" in line
        # As reportlab.pdfbase.ttfonts describes it. A text object would measure and escape every character again.
        runs = " ".join(
            f"{font.getSubsetInternalName(subset, document)} {text.size:.2f} Tf <{codes.hex()}> Tj"
            for font, run in face.runs(line)
            for subset, codes in font.splitString(run, document)
        )
        start = f"{x - width * align / 2:.2f} {self.box.height - y:.2f}"
        self._canvas.addLiteral(f"BT {self.style.colours[text.colour]} rg {start} Td {runs} ET")
        return width

    def set(self, paragraphs: Sequence[Text], width: float, height: float, single: bool = False) -> Block:
        """Wrap paragraphs, shrinking them until they fit. What is too long even then ends in a visible mark."""
        sized, most = paragraphs, 1 if single else None
        while True:
            lines = [line for text in sized for line in self._wrap(text, width)]
            if lines[:most] == lines and Block(tuple(lines)).height <= height + 0.01:
                return Block(tuple(lines))
            if all(text.size <= MIN_SIZE for text in sized):
                break
            sized = [replace(text, size=max(text.size * 0.93, min(text.size, MIN_SIZE))) for text in sized]
        *lines, last = lines[: most or max(int(height / (LEADING * MIN_SIZE)), 1)]
        last = next(self._wrap(last, width - self.width(replace(last, words=CUT)) - last.size))
        return Block((*lines, replace(last, words=last.words + CUT)))

    def put(self, block: Block, x: float, y: float, align: Literal[0, 1, 2] = 0) -> float:
        """Draw a block from its top at `y`, and return its bottom."""
        for line in block.lines:
            self.write(line, x, y + line.size, align=align)
            y += LEADING * line.size
        return y

    def line(
        self, points: Iterable[Sequence[float]], colour: str, width: float, dash: Sequence[float] = (), fill: str = ""
    ) -> None:
        """A line through points; with `fill`, a filled polygon. An empty colour draws no line."""
        canvas, height = self._canvas, self.box.height
        path = " l ".join(f"{x:.2f} {height - y:.2f}" for x, y in points).replace(" l ", " m ", 1)
        colours = " ".join(f"{self.style.colours[name]} {use}" for name, use in ((fill, "rg"), (colour, "RG")) if name)
        paint = ("b" if colour else "f") if fill else "S"
        canvas.addLiteral(f"{colours} {width:g} w [{' '.join(map(str, dash))}] 0 d {path} l {paint}")

    def rectangle(
        self, box: Box, colour: str = "", width: float = 0.5, dash: Sequence[float] = (), fill: str = ""
    ) -> None:
        corners = [(box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom), (box.x, box.y)]
        self.line(corners, colour, width, dash, fill)

    def rule(self, box: Box, y: float, colour: str = "rule", width: float = 0.5) -> None:
        self.line([(box.x, y), (box.right, y)], colour, width)

    def jpeg(self, data: bytes, box: Box, anchor: str = "c") -> Box:
        """Embed a JPEG as it is, as large as fits without distortion, centred or ("w") at the left. Returns where."""
        image = _Jpeg(BytesIO(data))
        columns, rows = image.getSize()
        scale = min(box.width / columns, box.height / rows)
        width, height = columns * scale, rows * scale
        x = box.x + (box.width - width) / 2 * (anchor == "c")
        place = Box(x, box.y + (box.height - height) / 2, width, height)
        self._canvas.drawImage(image, place.x, self.box.height - place.bottom, width, height)
        return place

    @contextmanager
    def clipped(self, box: Box) -> Iterator[None]:
        self._canvas.saveState()
        path = self._canvas.beginPath()
        path.rect(box.x, self.box.height - box.bottom, box.width, box.height)
        self._canvas.clipPath(path, stroke=0)
        yield
        self._canvas.restoreState()

    def _face(self, text: Text) -> Typeface:
        return self.style.bold if text.bold else self.style.regular

    def _wrap(self, text: Text, width: float) -> Iterator[Text]:
        """Break at spaces, and anywhere in a word that is longer than the line, as Chinese is."""
        face = self._face(text)
        rest, room = face.printable(text.words), width / text.size
        while rest:
            end = bisect_right([*accumulate(face.advances(rest[:_LONGEST_LINE]))], room)
            if end < len(rest):
                end = max(rest.rfind(" ", 0, end + 1), 0) or max(rest.rfind("[U+", 0, end + 3), 0) or max(end, 1)
            yield Text(rest[:end], text.size, text.bold, text.colour)
            rest = rest[end:].lstrip()
