"""The outcome, its reasons and the next step: what a reader takes in first."""

from screening.report.content import StudyReport
from screening.report.layout import Align, Box, Colour, Text, listed
from screening.report.page import Page
from screening.results import Outcome

_BAND = 32
_PAD = 11
_MAX_REASONS_HEIGHT = 110


def draw_banner(page: Page, box: Box, report: StudyReport) -> float:
    """Returns its bottom. Without colour a referral is solid, an incomplete study dashed, and the rest plain."""
    say, lone = page.style.say, report.lone_photograph
    if lone:
        kind = lone.outcome.value if lone.measures else "incomplete"
        headline, reasons = say(f"lone_{lone.outcome}"), lone.reasons
        steps = [say("refer_next")] * (lone.outcome == Outcome.REFER) + [say("lone_next")]
    else:
        kind = report.study.outcome.value
        headline, reasons, steps = say(kind), report.study.reasons, [say(f"{kind}_next")]

    inner = box.inset(_PAD)
    why = page.set(listed([reason.text for reason in reasons], 10, most=8), inner.width, _MAX_REASONS_HEIGHT)
    then = page.set([Text(step, 10, True) for step in steps], inner.width, 28)
    solid = kind == "refer"
    top = box.y + _BAND + (6 if solid else 0)
    frame = box.above(top + why.height + 3 + then.height + 7)
    if solid:
        page.rectangle(box.above(box.y + _BAND), fill=kind)
    page.rectangle(frame, kind, 0.8 if kind == "no_referral" else 2, dash=(7, 4) if kind == "incomplete" else ())

    colour = Colour.PAPER if solid else kind
    _sign(page, kind, inner.x + 9, box.y + 17, colour)
    page.write(Text(headline, 19, True, colour), inner.x + 27, box.y + 23.5, inner.width - 27)
    page.put(then, inner.x, page.put(why, inner.x, top) + 3)
    return frame.bottom


def _sign(page: Page, kind: str, x: float, y: float, colour: str) -> None:
    """A warning triangle, a tick or a question mark."""
    if kind == "no_referral":
        page.line([(x - 8, y), (x - 2.5, y + 6), (x + 8, y - 7)], colour, 2.8)
    elif kind == "refer":
        page.polygon([(x, y - 10), (x + 10, y + 7.5), (x - 10, y + 7.5)], colour)
        page.write(Text("!", 14, True, kind), x, y + 5.8, align=Align.CENTRE)
    else:
        page.polygon([(x, y - 10.5), (x + 10.5, y), (x, y + 10.5), (x - 10.5, y)], colour)
        page.write(Text("?", 13, True, Colour.PAPER), x, y + 4.6, align=Align.CENTRE)
