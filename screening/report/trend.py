"""One eye's vCDR over the patient's visits, in words and as a chart."""

from datetime import date

from screening.outcome.trend import Trend
from screening.report.layout import Align, Box, Colour, Text
from screening.report.page import Page
from screening.report.style import Style

_MOST_PRINTED = 4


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
    """Draw each visit's interval and value, at its date."""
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
    for day, x, align in ((first, box.x, Align.LEFT), (last, box.right, Align.RIGHT)):
        page.write(Text(page.style.day(day), 6, colour=Colour.MUTED), x, box.bottom - 1, box.width / 2 - 2, align)
