"""A chart as lines and labels, which the PDF and the review page draw alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from screening.programme.document import Chart
from screening.report.layout import Align, Box, Colour, Text
from screening.report.style import Style

WIDTH, HEIGHT = 260, 160
"""In points."""
_SERIES = ((Colour.INK, ()), (Colour.REFER, (4, 1.5)), (Colour.INCOMPLETE, (1, 1.5)))
"""Each series has its own dashes too, for print without colour."""
_SIZE = 6.5
_LETTER = 0.58 * _SIZE
"""About the widest that digits and mixed letters come."""
_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Line:
    points: list[tuple[float, float]]
    colour: Colour
    width: float
    dash: tuple[float, ...] = ()


@dataclass(frozen=True)
class Label:
    text: Text
    x: float
    y: float
    """The baseline."""
    align: Align = Align.LEFT


def marks_of(chart: Chart, box: Box) -> Iterator[Line | Label]:
    """Lay a chart out in a box. Each point has a whisker for its 95% interval."""
    plot = Box(box.x + 24, box.y + 30, box.width - 28, box.height - 52)
    highest = max((share.interval[1] for shares in chart.series.values() for share in shares if share.total), default=1)
    step = next(step for step in _STEPS if highest <= 5 * step)
    top = math.ceil(highest / step) * step
    gap = plot.width / len(chart.labels)

    def y(share: float) -> float:
        return plot.bottom - plot.height * share / top

    yield Label(Text(chart.title, 8.5, bold=True), box.x, box.y + 10)
    for level in (number * step for number in range(round(top / step) + 1)):
        yield Line([(plot.x, y(level)), (plot.right, y(level))], Colour.RULE, 0.4)
        yield Label(_small(f"{level:.0%}"), plot.x - 3, y(level) + 2, Align.RIGHT)
    every = math.ceil(_LETTER * (max(map(len, chart.labels)) + 1) / gap)
    for place in range(0, len(chart.labels), every):
        yield Label(_small(chart.labels[place]), plot.x + (place + 0.5) * gap, plot.bottom + 9, Align.CENTRE)
    yield Label(_small(chart.axis), plot.x + plot.width / 2, plot.bottom + 18, Align.CENTRE)

    key = plot.x
    for number, ((name, shares), (colour, dash)) in enumerate(zip(chart.series.items(), _SERIES, strict=False)):
        yield Line([(key, box.y + 20), (key + 13, box.y + 20)], colour, 1.1, dash)
        yield Label(Text(name, _SIZE), key + 16, box.y + 22)
        key += 24 + _LETTER * len(name)
        # Side by side, so that whiskers do not hide each other.
        shift = (number - (len(chart.series) - 1) / 2) * min(2, gap / 4)
        points = []
        for place, share in enumerate(shares):
            if share.value is not None:
                x = plot.x + (place + 0.5) * gap + shift
                points.append((x, y(share.value)))
                yield Line([(x, y(end)) for end in share.interval], colour, 0.5)
                yield Line([(x - 1.2, y(share.value)), (x + 1.2, y(share.value))], colour, 2.4)
        if len(points) > 1:
            yield Line(points, colour, 1.1, dash)


def as_svg(chart: Chart, style: Style) -> str:
    """Draw a chart for a web page. It has no style attributes, which a strict content policy would refuse."""
    parts = [f"<title>{escape(chart.title)}</title><desc>{escape(chart.description)}</desc>"]
    for mark in marks_of(chart, Box(0, 0, WIDTH, HEIGHT)):
        colour = mark.colour if isinstance(mark, Line) else mark.text.colour
        paint = f"#{style.colours[colour].int_rgb():06x}"
        if isinstance(mark, Line):
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in mark.points)
            dash = " ".join(map(str, mark.dash)) or "none"
            parts.append(
                f'<polyline points="{points}" fill="none" stroke="{paint}" stroke-width="{mark.width}" '
                f'stroke-dasharray="{dash}"/>'
            )
        else:
            anchor = {Align.LEFT: "start", Align.CENTRE: "middle", Align.RIGHT: "end"}[mark.align]
            parts.append(
                f'<text x="{mark.x:.1f}" y="{mark.y:.1f}" fill="{paint}" font-size="{mark.text.size}" '
                f'font-weight="{700 if mark.text.bold else 400}" text-anchor="{anchor}">'
                f"{escape(mark.text.words)}</text>"
            )
    return f'<svg role="img" viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(parts)}</svg>'


def _small(words: str) -> Text:
    return Text(words, _SIZE, colour=Colour.MUTED)
