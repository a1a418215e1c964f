"""An eye's two kinds of chart: a value against its thresholds, and the rim around the disc."""

from dataclasses import dataclass
from itertools import pairwise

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
    alert: Colour
    """The value's colour if it refers."""
    interval: tuple[float, float] | None = None
    likely: float | None = None
    """The value from which a referral is likely."""


def draw_gauge(page: Page, box: Box, gauge: Gauge) -> None:
    """Draw a track whose referring end is hatched, a bar for the interval and a diamond for the value."""
    edges = [gauge.threshold] if gauge.likely is None else [gauge.threshold, gauge.likely]
    nearest = min(edges, key=lambda edge: abs(edge - gauge.value))
    number = Text(against(gauge.value, nearest), 15, True, gauge.alert if gauge.value >= edges[0] else Colour.INK)
    taken = page.write(number, box.right, box.y + 12, align=Align.RIGHT)
    page.write(Text(gauge.label, 9, True), box.x, box.y + 11, box.width - taken - 6)

    def at(value: float) -> float:
        return box.x + box.width * min(max(value, 0), 1)

    top, middle, bottom = box.y + 17, box.y + 21, box.y + 25
    page.rectangle(Box(box.x, top, box.width, 8), Colour.RULE, fill=Colour.WASH)
    # Up to where a referral is likely, the hatching is half as dense.
    zones = [(Colour.BORDERLINE, 8), (Colour.REFER, 4)][-len(edges) :]
    for (colour, step), (start, end) in zip(zones, pairwise(map(at, [*edges, 1])), strict=True):
        with page.clipped(Box(start, top, end - start, 8)):
            page.lines([[(x, bottom), (x + 8, top)] for x in range(int(start) - 8, int(end), step)], colour, 0.35)
        page.line([(start, top - 2), (start, bottom + 2)], colour, 1.2)
    if gauge.interval:
        page.line([(at(end), middle) for end in gauge.interval], Colour.INK, 2.2)
    x = at(gauge.value)
    page.polygon(
        [(x - 4.6, middle), (x, middle - 6), (x + 4.6, middle), (x, middle + 6)], Colour.INK, Colour.PAPER, 0.7
    )
    _label_track(page, box.below(bottom), gauge, at(edges[-1]))


def _label_track(page: Page, box: Box, gauge: Gauge, x: float) -> None:
    """Write the last threshold as near to `x` as there is room, and the interval or the first one at the left."""
    say, first = page.style.say, ""
    last = say("threshold", value=limit(gauge.threshold))
    if gauge.interval:
        first = say("interval", low=f"{gauge.interval[0]:.2f}", high=f"{gauge.interval[1]:.2f}")
    elif gauge.likely is not None:
        first = say("threshold_borderline", value=limit(gauge.threshold))
        last = say("threshold_likely", value=limit(gauge.likely))
    taken = page.write(Text(first, 7.5, colour=Colour.MUTED), box.x, box.y + 9, box.width * 0.53) + 6 if first else 0
    note = Text(last, 7.5, colour=Colour.MUTED)
    half = min(page.width(note), box.width * 0.42) / 2
    page.write(note, min(max(x, box.x + taken + half), box.right - half), box.y + 9, 2 * half + 0.1, Align.CENTRE)


def rim_from_temporal(rim: tuple[float, ...], eye: Eye | None) -> list[float]:
    """Return 25 widths from temporal through superior, nasal and inferior to temporal again.

    A right eye's temporal side is at 9 o'clock on the picture and a left eye's at 3, so the left runs anticlockwise.
    An eye of unknown side runs clockwise from 9 o'clock.
    """
    start, step = (6, -1) if eye == Eye.LEFT else (18, 1)
    return [rim[(start + step * place) % 24] for place in range(25)]


def draw_rim(page: Page, box: Box, measures: Measures, eye: Eye | None, threshold: float, alert: Colour) -> None:
    """Draw the rim's width around the disc. Without `eye`, the axis names clock hours, not anatomy."""
    say = page.style.say
    thin = measures.pole_rim <= threshold
    taken = page.write(Text(say("rim"), 9, True), box.x, box.y + 9, box.width * 0.6)
    words = say("rim_note", value=against(measures.pole_rim, threshold, refer_below=True), threshold=limit(threshold))
    note = Text(words, 7.5, thin, alert if thin else Colour.MUTED)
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

    widths = rim_from_temporal(measures.rim, eye)
    curve = [at(place, width) for place, width in enumerate(widths)]
    page.polygon([at(0, 0), *curve, at(24, 0)], Colour.WASH)
    for level in (0, 0.2, 0.4):
        page.rule(plot, at(0, level)[1], width=0.3)
        page.write(Text(f"{level:g}", 6.5, colour=Colour.MUTED), plot.x - 3, at(0, level)[1] + 2, align=Align.RIGHT)
    for pole in (6, 18):
        page.line([at(pole - 2, threshold), at(pole + 2, threshold)], Colour.REFER, 1.2, dash=(2.5, 1.5))
    page.line(curve, Colour.INK, 1.3)
    for pole in (6, 18):
        place = min(range(pole - 2, pole + 3), key=widths.__getitem__)
        x, y = curve[place]
        page.line([(x, y), (x, min(plot.y + 9, y))], Colour.MUTED, 0.4, dash=(0.8, 1.2))
        page.dot(x, y, 1.8, Colour.INK)
        words = against(widths[place], threshold, refer_below=True)
        page.write(Text(words, 7, True), x, plot.y + 7.5, align=Align.CENTRE)

    labels = [say(sector) for sector in _SECTORS] if eye else [say("clock", hour=hour) for hour in (9, 12, 3, 6, 9)]
    for place, label in zip(range(0, 25, 6), labels, strict=True):
        x = at(place, 0)[0]
        page.line([(x, plot.bottom), (x, plot.bottom + 2)], Colour.MUTED, 0.5)
        text = Text(label, 6.5 if plot.width > 190 else 5.6, colour=Colour.MUTED)
        page.write(text, x, box.bottom, plot.width / 6, align=Align.RIGHT if place == 24 else Align.CENTRE)
