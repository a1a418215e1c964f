"""A value against its threshold, and the rim around the disc."""

from dataclasses import dataclass

from screening.report.layout import Align, Box, Colour, Text
from screening.report.numbers import against, limit
from screening.report.page import Page
from screening.results import Eye, Measures

GAUGE_HEIGHT = 42
_SECTORS = ("temporal", "superior", "nasal", "inferior", "temporal")


@dataclass(frozen=True)
class Gauge:
    """A value from 0 to 1 that refers at or above its threshold."""

    label: str
    value: float
    threshold: float
    interval: tuple[float, float] | None = None


def draw_gauge(page: Page, box: Box, gauge: Gauge) -> None:
    """A track whose referring end is hatched, a bar for the interval and a diamond for the value."""
    say = page.style.say
    colour = Colour.REFER if gauge.value >= gauge.threshold else Colour.INK
    number = Text(against(gauge.value, gauge.threshold), 15, True, colour)
    taken = page.write(number, box.right, box.y + 12, align=Align.RIGHT)
    page.write(Text(gauge.label, 9, True), box.x, box.y + 11, box.width - taken - 6)

    def at(value: float) -> float:
        return box.x + box.width * min(max(value, 0), 1)

    top, middle, bottom = box.y + 17, box.y + 21, box.y + 25
    page.rectangle(Box(box.x, top, box.width, 8), Colour.RULE, fill=Colour.WASH)
    edge = at(gauge.threshold)
    with page.clipped(Box(edge, top, box.right - edge, 8)):
        page.lines([[(x, bottom), (x + 8, top)] for x in range(int(edge) - 8, int(box.right), 5)], Colour.REFER, 0.35)
    page.line([(edge, top - 2), (edge, bottom + 2)], Colour.REFER, 1.2)
    if gauge.interval:
        low, high = gauge.interval
        page.line([(at(low), middle), (at(high), middle)], Colour.INK, 2.2)
        words = say("interval", low=f"{low:.2f}", high=f"{high:.2f}")
        page.write(Text(words, 7.5, colour=Colour.MUTED), box.x, bottom + 9, box.width * 0.55)
    x = at(gauge.value)
    diamond = [(x - 4.6, middle), (x, middle - 6), (x + 4.6, middle), (x, middle + 6)]
    page.polygon(diamond, Colour.INK, Colour.PAPER, 0.7)

    note = Text(say("threshold", value=limit(gauge.threshold)), 7.5, colour=Colour.MUTED)
    half = min(page.width(note), box.width * 0.42) / 2
    leftmost = box.x + half + (box.width * 0.56 if gauge.interval else 0)
    page.write(note, min(max(edge, leftmost), box.right - half), bottom + 9, 2 * half + 0.1, align=Align.CENTRE)


def rim_from_temporal(rim: tuple[float, ...], eye: Eye | None) -> list[float]:
    """25 widths from temporal through superior, nasal and inferior to temporal again.

    A right eye's temporal side is at 9 o'clock on the picture and a left eye's at 3, so the left runs anticlockwise.
    An eye of unknown side runs clockwise from 9 o'clock.
    """
    start, step = (6, -1) if eye == Eye.LEFT else (18, 1)
    return [rim[(start + step * place) % 24] for place in range(25)]


def draw_rim(page: Page, box: Box, measures: Measures, eye: Eye | None, threshold: float) -> None:
    """`eye` is None where the side is in doubt; the axis then names clock hours, not anatomy."""
    say = page.style.say
    thin = measures.pole_rim <= threshold
    taken = page.write(Text(say("rim"), 9, True), box.x, box.y + 9, box.width * 0.6)
    words = say("rim_note", value=against(measures.pole_rim, threshold, refer_below=True), threshold=limit(threshold))
    note = Text(words, 7.5, thin, Colour.REFER if thin else Colour.MUTED)
    if page.width(note) <= box.width - taken - 6:
        top = box.y + 15
        page.write(note, box.right, box.y + 9, align=Align.RIGHT)
    else:
        top = box.y + 24
        page.write(note, box.x, box.y + 19, box.width)

    plot = Box(box.x + 14, top, box.width - 14, box.bottom - 10 - top)
    ceiling = max(0.4, *measures.rim)

    def at(place: float, width: float) -> tuple[float, float]:
        return plot.x + plot.width * place / 24, plot.bottom - plot.height * max(width, 0) / ceiling

    curve = [at(place, width) for place, width in enumerate(rim_from_temporal(measures.rim, eye))]
    page.polygon([at(0, 0), *curve, at(24, 0)], Colour.WASH)
    for level in (0, 0.2, 0.4):
        page.rule(plot, at(0, level)[1], width=0.3)
        page.write(Text(f"{level:g}", 6.5, colour=Colour.MUTED), plot.x - 3, at(0, level)[1] + 2, align=Align.RIGHT)
    for pole in (6, 18):
        page.line([at(pole - 2, threshold), at(pole + 2, threshold)], Colour.REFER, 1.2, dash=(2.5, 1.5))
    page.line(curve, Colour.INK, 1.3)

    labels = [say(sector) for sector in _SECTORS] if eye else [say("clock", hour=hour) for hour in (9, 12, 3, 6, 9)]
    for place, label in zip(range(0, 25, 6), labels, strict=True):
        x = at(place, 0)[0]
        page.line([(x, plot.bottom), (x, plot.bottom + 2)], Colour.MUTED, 0.5)
        text = Text(label, 6.5 if plot.width > 190 else 5.6, colour=Colour.MUTED)
        page.write(text, x, box.bottom, plot.width / 6, align=Align.RIGHT if place == 24 else Align.CENTRE)
