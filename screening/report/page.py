"""A PDF that is drawn page by page with ReportLab. Text is only ever drawn, never parsed as markup."""

import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO
from itertools import accumulate

from PIL import Image
from reportlab import rl_config
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.pdfgen.pathobject import PDFPathObject

from screening.report.fonts import MARK, Typeface
from screening.report.layout import LEADING, Align, Block, Box, Colour, Text
from screening.report.style import Style

# ASCII85 would make every stream a quarter longer. ReportLab has this setting for the process, and none for a canvas.
rl_config.useA85 = False

MIN_SIZE = 5.5
CUT = " […]"
_LONGEST_LINE = 600
"""In characters: more than fit across a page."""
_EMBEDDING_FONTS = threading.Lock()
"""All documents share a font's file and the position in it."""

Points = Iterable[Sequence[float]]


class _Jpeg(ImageReader):
    """A JPEG that is embedded without being decoded.

    ReportLab reads a picture's pixels only to tell it from others, so it is given the JPEG's bytes as one row of them.
    """

    def __init__(self, data: bytes) -> None:
        super().__init__(Image.frombytes("L", (len(data), 1), data))
        self.data, self.size = data, Image.open(BytesIO(data), formats=["JPEG"]).size

    def jpeg_fh(self) -> BytesIO:
        return BytesIO(self.data)


class Page:
    """The page that is being drawn. Lengths are in points from its top left corner."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self.box = Box(0, 0, *style.paper)
        self.marked = False
        """Whether a character has been printed as its number."""
        font = style.regular.fonts[0].fontName
        self._canvas = Canvas(None, pagesize=style.paper, invariant=True, pageCompression=True, initialFontName=font)
        self._canvas.setLineJoin(1)
        self._jpegs: dict[bytes, _Jpeg] = {}

    def turn(self) -> None:
        """Go on drawing on a further page."""
        self._canvas.showPage()
        self._canvas.setLineJoin(1)

    def finish(self, title: str, created: datetime) -> bytes:
        """Return the PDF. Its metadata holds no identity, since indexers copy it."""
        self._canvas.setTitle(title)
        self._canvas.setAuthor(self.style.site_name)
        self._canvas.setSubject("")
        self._canvas.setCreator("screening")
        self._canvas.setDateFormatter(lambda *_: f"D:{created.astimezone(UTC):%Y%m%d%H%M%S}Z")
        with _EMBEDDING_FONTS:
            return self._canvas.getpdfdata()

    def width(self, text: Text) -> float:
        face = self._face(text)
        return face.width(face.printable(text.words)) * text.size

    def write(self, text: Text, x: float, y: float, room: float | None = None, align: Align = Align.LEFT) -> float:
        """Write one line on the baseline `y`, shrunk to `room`, and return its width."""
        face = self._face(text)
        text = Text(face.printable(text.words), text.size, text.bold, text.colour)
        width = face.width(text.words) * text.size
        if room is not None and width > room:
            text = self.set([text], room, LEADING * text.size, most_lines=1).lines[0]
            width = self.width(text)
        self._draw_line(text, x - width * align.value, y)
        return width

    def set(self, paragraphs: Sequence[Text], width: float, height: float, most_lines: int | None = None) -> Block:
        """Wrap paragraphs, shrinking them until they fit. What is too long even then ends in a visible mark."""
        sized = paragraphs
        while True:
            lines = [line for text in sized for line in self.wrap(text, width)]
            if lines[:most_lines] == lines and Block(tuple(lines)).height <= height + 0.01:
                return Block(tuple(lines))
            if all(text.size <= MIN_SIZE for text in sized):
                break
            sized = [replace(text, size=max(text.size * 0.93, min(text.size, MIN_SIZE))) for text in sized]
        *lines, last = lines[: most_lines or max(int(height / (LEADING * MIN_SIZE)), 1)]
        last = next(self.wrap(last, width - self.width(replace(last, words=CUT)) - last.size))
        return Block((*lines, replace(last, words=last.words + CUT)))

    def wrap(self, text: Text, width: float) -> Iterator[Text]:
        """Break a text into lines: at spaces, and anywhere in a word that is longer than the line, as Chinese is."""
        face = self._face(text)
        rest, room = face.printable(text.words), width / text.size
        while rest:
            end = bisect_right([*accumulate(face.advances(rest[:_LONGEST_LINE]))], room)
            if end < len(rest):
                end = max(rest.rfind(" ", 0, end + 1), 0) or max(rest.rfind(MARK, 0, end + 3), 0) or max(end, 1)
            yield Text(rest[:end], text.size, text.bold, text.colour)
            rest = rest[end:].lstrip()

    def put(self, block: Block, x: float, y: float, align: Align = Align.LEFT) -> float:
        """Draw a block from its top at `y`, and return its bottom."""
        for line in block.lines:
            self._draw_line(line, x - (align.value and align.value * self.width(line)), y + line.size)
            y += LEADING * line.size
        return y

    def line(self, points: Points, colour: Colour, width: float, dash: Sequence[float] = ()) -> None:
        self.lines([points], colour, width, dash)

    def lines(
        self, strokes: Iterable[Points], colour: Colour, width: float, dash: Sequence[float] = (), cased: bool = False
    ) -> None:
        """Draw several lines alike. A `cased` line has a black edge, so that it shows on any picture."""
        path = self._path(strokes)
        if cased:
            self._paint(path, None, Colour.BLACK, width + 0.8, dash)
        self._paint(path, None, colour, width, dash)

    def polygon(self, corners: Points, fill: Colour, edge: Colour | None = None, width: float = 0.5) -> None:
        path = self._path([corners])
        path.close()
        self._paint(path, fill, edge, width, ())

    def dot(self, x: float, y: float, radius: float, fill: Colour) -> None:
        self._canvas.setFillColor(self.style.colours[fill])
        self._canvas.circle(x, self.box.height - y, radius, stroke=0, fill=1)

    def rectangle(
        self,
        box: Box,
        edge: Colour | None = None,
        width: float = 0.5,
        dash: Sequence[float] = (),
        fill: Colour | None = None,
    ) -> None:
        self._paint(self._frame(box), fill, edge, width, dash)

    def rule(self, box: Box, y: float, colour: Colour = Colour.RULE, width: float = 0.5) -> None:
        self.line([(box.x, y), (box.right, y)], colour, width)

    def jpeg(self, data: bytes, box: Box, align: Align = Align.CENTRE) -> Box:
        """Embed a JPEG as large as fits in `box` without distortion, and return where it lies."""
        image = self._jpegs[data] = self._jpegs.get(data) or _Jpeg(data)
        columns, rows = image.size
        scale = min(box.width / columns, box.height / rows)
        width, height = columns * scale, rows * scale
        place = Box(box.x + (box.width - width) * align.value, box.y + (box.height - height) / 2, width, height)
        self._canvas.drawImage(image, place.x, self.box.height - place.bottom, width, height)
        return place

    @contextmanager
    def clipped(self, box: Box) -> Iterator[None]:
        """Hide whatever is drawn outside `box` meanwhile."""
        self._canvas.saveState()
        self._canvas.clipPath(self._frame(box), stroke=0)
        yield
        self._canvas.restoreState()

    def _face(self, text: Text) -> Typeface:
        return self.style.bold if text.bold else self.style.regular

    def _draw_line(self, line: Text, x: float, y: float) -> None:
        self.marked |= MARK in line.words
        pen = self._canvas.beginText(x, self.box.height - y)
        pen.setFillColor(self.style.colours[line.colour])
        runs = self._face(line).runs(line.words)
        for font, run in runs:
            pen.setFont(font.fontName, line.size)
            # textOut measures the run to move past it, which a line in one font does not need.
            (pen.textOut if len(runs) > 1 else pen.textLine)(run)
        self._canvas.drawText(pen)

    def _path(self, strokes: Iterable[Points]) -> PDFPathObject:
        path, height = self._canvas.beginPath(), self.box.height
        for first, *rest in strokes:
            path.moveTo(first[0], height - first[1])
            for x, y in rest:
                path.lineTo(x, height - y)
        return path

    def _frame(self, box: Box) -> PDFPathObject:
        path = self._canvas.beginPath()
        path.rect(box.x, self.box.height - box.bottom, box.width, box.height)
        return path

    def _paint(
        self, path: PDFPathObject, fill: Colour | None, edge: Colour | None, width: float, dash: Sequence[float]
    ) -> None:
        canvas = self._canvas
        if fill:
            canvas.setFillColor(self.style.colours[fill])
        if edge:
            canvas.setStrokeColor(self.style.colours[edge])
            canvas.setLineWidth(width)
            canvas.setDash(list(dash))
        canvas.drawPath(path, stroke=bool(edge), fill=bool(fill))
