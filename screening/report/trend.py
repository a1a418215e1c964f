"""One eye's vCDR over the patient's visits, and whether it has changed by more than the measurement's noise."""

import math
from dataclasses import dataclass
from datetime import date

from screening.report.layout import Align, Box, Colour, Text
from screening.report.page import Page
from screening.report.style import Style
from screening.results import Eye

_MOST_PRINTED = 4


@dataclass(frozen=True)
class Visit:
    day: date
    vcdr: float
    interval: tuple[float, float]
    method: tuple[str, str]
    """The camera and the model."""

    @property
    def half_width(self) -> float:
        """The longer arm, since an interval is cut off at 0 and 1."""
        return max(self.vcdr - self.interval[0], self.interval[1] - self.vcdr)


@dataclass(frozen=True)
class Trend:
    eye: Eye
    visits: tuple[Visit, ...]
    """At least two, by date. The last is the study's own."""

    @property
    def change(self) -> float:
        """Since the first visit, as slow cupping hides between neighbouring ones. Rounded as it is printed."""
        return round(self.visits[-1].vcdr - self.visits[0].vcdr, 2) or 0.0

    @property
    def noise(self) -> float:
        """Of a difference between two independent measurements."""
        return round(math.hypot(self.visits[0].half_width, self.visits[-1].half_width), 2)

    @property
    def direction(self) -> str:
        return "steady" if abs(self.change) <= self.noise else "rise" if self.change > 0 else "fall"


def describe_trend(style: Style, trend: Trend, eye_name: str) -> str:
    say, (first, *rest) = style.say, trend.visits
    shown = [first, *rest[1 - _MOST_PRINTED :]]
    values = " \u2192 ".join(f"{visit.vcdr:.2f} ({style.day(visit.day)})" for visit in shown)
    parts = [
        say("trend", eye=eye_name, values=values),
        say(f"trend_{trend.direction}", change=f"{trend.change:+.2f}", noise=f"{trend.noise:.2f}"),
    ]
    if first.method != rest[-1].method:
        parts.append(say("trend_other_method"))
    return " ".join(parts)


def draw_trend(page: Page, box: Box, trend: Trend, threshold: float) -> None:
    """Each visit's interval and value, at its date."""
    page.write(Text(page.style.say("trend_chart"), 7.5, True), box.x, box.y + 7, box.width)
    box = box.below(box.y + 10)
    plot, visits = box.above(box.bottom - 9).inset(3), trend.visits
    first, last = visits[0].day, visits[-1].day
    low = min(threshold, *(visit.interval[0] for visit in visits)) - 0.03
    high = max(threshold, *(visit.interval[1] for visit in visits)) + 0.03

    def at(day: date, vcdr: float) -> tuple[float, float]:
        x = plot.x + plot.width * (day - first).days / max((last - first).days, 1)
        return x, plot.bottom - plot.height * (vcdr - low) / (high - low)

    page.rectangle(box.above(plot.bottom), fill=Colour.WASH)
    page.line([at(first, threshold), at(last, threshold)], Colour.REFER, 0.6, dash=(2.5, 1.5))
    page.line([at(visit.day, visit.vcdr) for visit in visits], Colour.INK, 0.9)
    for visit in visits:
        page.line([at(visit.day, end) for end in visit.interval], Colour.MUTED, 0.7)
        x, y = at(visit.day, visit.vcdr)
        page.polygon([(x - 2, y), (x, y - 2.4), (x + 2, y), (x, y + 2.4)], Colour.INK)
    page.write(Text(page.style.day(first), 6, colour=Colour.MUTED), box.x, box.bottom - 1, box.width / 2 - 2)
    page.write(
        Text(page.style.day(last), 6, colour=Colour.MUTED),
        box.right,
        box.bottom - 1,
        box.width / 2 - 2,
        align=Align.RIGHT,
    )
