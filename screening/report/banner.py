"""The box at the top of a study report: the outcome, its reasons and the next step."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from screening.report.content import StudyReport
from screening.report.eye import EYE_NAMES
from screening.report.layout import Align, Box, Colour, Text, listed
from screening.report.page import Page
from screening.report.style import Style
from screening.results import Grade, Outcome, PhotographResult, Pole, StudyOutcome

_BAND = 32
_PAD = 11
_MAX_REASONS_HEIGHT = 110
_CLEARLY_THINNER = 0.03
"""In disc diameters. Poles that differ by less are not told apart."""


class Tone(Enum):
    """How a banner looks. Each differs from the others in frame and sign, so a print without colour loses nothing."""

    BOOK = auto()
    BORDERLINE = auto()
    UNDER_CARE = auto()
    INCOMPLETE = auto()
    CLEAR = auto()


_COLOURS = {
    Tone.BOOK: Colour.REFER,
    Tone.BORDERLINE: Colour.BORDERLINE,
    Tone.UNDER_CARE: Colour.INK,
    Tone.INCOMPLETE: Colour.INCOMPLETE,
    Tone.CLEAR: Colour.NO_REFERRAL,
}


@dataclass(frozen=True)
class Banner:
    """What a banner says, and in which tone."""

    tone: Tone
    headline: str
    reasons: Sequence[str]
    steps: Sequence[str]
    grade: Grade | None


def draw_banner(page: Page, box: Box, report: StudyReport) -> float:
    """Draw the banner at the top of `box`, and return its bottom."""
    lone = report.lone_photograph
    banner = _of_photograph(page.style, lone) if lone else _of_study(page.style, report)
    tone, colour, inner = banner.tone, _COLOURS[banner.tone], box.inset(_PAD)
    why = page.set(listed(banner.reasons, 10, most=8), inner.width, _MAX_REASONS_HEIGHT)
    then = page.set([Text(step, 10, True) for step in banner.steps], inner.width, 28)
    band = {Tone.BOOK: colour, Tone.BORDERLINE: Colour.WASH, Tone.UNDER_CARE: Colour.WASH}.get(tone)
    top = box.y + _BAND + (6 if band else 0)
    frame = box.above(top + why.height + 3 + then.height + 7)
    if band:
        page.rectangle(box.above(box.y + _BAND), fill=band)
    page.rectangle(frame, colour, 0.8 if tone == Tone.CLEAR else 2, dash=(7, 4) if tone == Tone.INCOMPLETE else ())

    ink, taken = Colour.PAPER if tone == Tone.BOOK else colour, 0.0
    if banner.grade:
        grade = Text(page.style.say(f"grade_{banner.grade}"), 9, True, ink)
        taken = page.write(grade, inner.right, box.y + 21, inner.width * 0.25, Align.RIGHT) + 8
    _draw_sign(page, tone, inner.x + 9, box.y + 17)
    page.write(Text(banner.headline, 19, True, ink), inner.x + 27, box.y + 23.5, inner.width - 27 - taken)
    page.put(then, inner.x, page.put(why, inner.x, top) + 3)
    return frame.bottom


def _of_study(style: Style, report: StudyReport) -> Banner:
    say, study = style.say, report.study
    reasons = [reason.text for reason in study.reasons]
    care = [say("under_care_since", day=style.day(report.under_care_since))] if report.under_care_since else []
    if study.outcome == StudyOutcome.NO_REFERRAL:
        steps = [*care, say("under_care_continue")] if care else [say("no_referral_next")]
        return Banner(Tone.CLEAR, say("no_referral"), reasons, steps, None)
    if study.outcome == StudyOutcome.INCOMPLETE:
        steps = [*care, say("hazy_next" if report.repeated_haze else "incomplete_next")]
        return Banner(Tone.INCOMPLETE, say("incomplete"), reasons, steps, None)

    for place in (study.right, study.left, study.unknown):
        reasons += [] if place is None else _thinner_pole(style, report.results[place])
    if care:
        return Banner(Tone.UNDER_CARE, say("under_care"), reasons, [*care, say("under_care_next")], study.grade)
    if report.signed:
        return Banner(Tone.BOOK, say("refer"), reasons, [say("refer_next")], None)
    if study.grade == Grade.BORDERLINE:
        return Banner(Tone.BORDERLINE, say("borderline"), reasons, [say("borderline_next")], None)
    return Banner(Tone.BOOK, say("refer"), reasons, [say("refer_next")], study.grade)


def _of_photograph(style: Style, result: PhotographResult) -> Banner:
    say, reasons = style.say, [reason.text for reason in result.reasons] + _thinner_pole(style, result)
    if result.outcome != Outcome.REFER:
        tone = Tone.CLEAR if result.outcome == Outcome.NO_REFERRAL else Tone.INCOMPLETE
        return Banner(tone, say(f"lone_{result.outcome}"), reasons, [say("lone_next")], None)
    if result.grade == Grade.BORDERLINE:
        return Banner(Tone.BORDERLINE, say("borderline"), reasons, [say("borderline_next"), say("lone_next")], None)
    return Banner(Tone.BOOK, say("lone_refer"), reasons, [say("refer_next"), say("lone_next")], result.grade)


def _thinner_pole(style: Style, result: PhotographResult) -> list[str]:
    """Return where to look in a referred eye, unless the rim's own rule has said so or neither pole stands out."""
    if (
        result.outcome != Outcome.REFER
        or not result.measures
        or any(each.code == "thin_rim" for each in result.reasons)
    ):
        return []
    thin, other = sorted(map(result.measures.rim_at, Pole))
    if other - thin < _CLEARLY_THINNER:
        return []
    key = f"thinner_{result.measures.thinner_pole}"
    return [style.say(key, eye=style.say(EYE_NAMES[result.side]), thin=f"{thin:.2f}", other=f"{other:.2f}")]


def _draw_sign(page: Page, tone: Tone, x: float, y: float) -> None:
    """Draw a warning triangle, an eye, a cross, a question mark or a tick."""
    colour = _COLOURS[tone]
    match tone:
        case Tone.BOOK:
            page.polygon([(x, y - 10), (x + 10, y + 7.5), (x - 10, y + 7.5)], Colour.PAPER, Colour.PAPER, 1)
            page.write(Text("!", 14, True, colour), x, y + 5.8, align=Align.CENTRE)
        case Tone.BORDERLINE:
            lids = [[(x + dx, y + side * (1 - dx**2 / 100) * 6.5) for dx in range(-10, 11)] for side in (-1, 1)]
            page.lines(lids, colour, 1.6)
            page.dot(x, y, 3.4, colour)
        case Tone.UNDER_CARE:
            page.lines([[(x - 8, y), (x + 8, y)], [(x, y - 8), (x, y + 8)]], colour, 5)
        case Tone.INCOMPLETE:
            page.polygon([(x, y - 11), (x + 11, y), (x, y + 11), (x - 11, y)], colour)
            page.write(Text("?", 13, True, Colour.PAPER), x, y + 4.6, align=Align.CENTRE)
        case Tone.CLEAR:
            page.line([(x - 8, y), (x - 2.5, y + 6), (x + 8, y - 7)], colour, 2.8)
