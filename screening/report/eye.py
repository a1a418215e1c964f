"""One eye's panel: a column beside the other eye's, or the page's width where it stands alone."""

import math
from dataclasses import dataclass

from screening.imaging.pictures import Pictures
from screening.outcome.trend import Trend
from screening.report.charts import GAUGE_HEIGHT, Gauge, draw_gauge, draw_rim
from screening.report.figures import CAPTION_HEIGHT, draw_disc, draw_photograph
from screening.report.layout import Align, Box, Colour, Text
from screening.report.numbers import against
from screening.report.page import Page
from screening.report.style import Style
from screening.report.trend import draw_trend
from screening.results import Eye, Grade, Measures, Outcome, PhotographResult, Thresholds

EYE_NAMES = {Eye.RIGHT: "right_eye", Eye.LEFT: "left_eye", None: "unknown_eye"}
_GAP = 6
_HEADING = 24
_RIM_HEIGHT = 62, 100
"""At least and at most."""
_NOTES_HEIGHT = 42
_TREND_HEIGHT = 44
_WIDE = 400


@dataclass(frozen=True)
class Panel:
    """What one eye's panel shows. `result` is None for an eye without a photograph."""

    eye: Eye | None
    result: PhotographResult | None
    pictures: Pictures | None
    trend: Trend | None = None
    automatic_vcdr: float | None = None
    """Set where a reader has corrected the outlines."""
    overruled: bool = False
    """The eye meets a rule, and a reader has decided against a referral."""
    repeated_haze: bool = False


def grade_colour(grade: Grade | None) -> Colour:
    """Return the colour of a number that meets a referral rule."""
    return Colour.BORDERLINE if grade == Grade.BORDERLINE else Colour.REFER


def reasons_of(style: Style, result: PhotographResult, repeated_haze: bool) -> list[str]:
    """Return a photograph's reasons. After repeated haze they no longer advise a retake for it."""
    return [style.say("hazy") if repeated_haze and each.code == "hazy" else each.text for each in result.reasons]


def outcome_key(result: PhotographResult | None) -> str:
    """Return the key of the wording that names an eye's outcome."""
    if result is None:
        return "eye_missing"
    return "eye_borderline" if result.grade == Grade.BORDERLINE else f"eye_{result.outcome}"


def draw_panel(page: Page, box: Box, panel: Panel, thresholds: Thresholds) -> float:
    """Draw one eye in `box`. This and the layouts below return the bottom of what they drew."""
    _heading(page, box, panel)
    body, result = box.below(box.y + _HEADING), panel.result
    if result is None:
        return _missing(page, body)
    return (_wide if box.width > _WIDE else _column)(page, body, panel, result, thresholds)


def _heading(page: Page, box: Box, panel: Panel) -> None:
    """Draw the eye's name and a tag: solid for a likely referral, dashed without a result, and else plain."""
    say, result = page.style.say, panel.result
    if result is None or result.measures is None:
        colour = Colour.INCOMPLETE
    else:
        colour = grade_colour(result.grade) if result.outcome == Outcome.REFER and not panel.overruled else Colour.MUTED
    words = say("eye_overruled" if panel.overruled else outcome_key(result))
    tag = Text(words, 8.5, True, Colour.PAPER if colour == Colour.REFER else colour)
    width = min(page.width(tag) + 12, box.width * 0.5)
    frame = Box(box.right - width, box.y + 2, width, 15)
    dash = (3, 2) if colour == Colour.INCOMPLETE else ()
    page.rectangle(
        frame, colour, 0.5 if colour == Colour.MUTED else 1, dash, fill=colour if colour == Colour.REFER else None
    )
    page.write(tag, frame.x + width / 2, frame.y + 10.7, width - 8, align=Align.CENTRE)
    page.write(Text(say(EYE_NAMES[panel.eye]), 13, True), box.x, box.y + 14.5, box.width - width - 6)


def _missing(page: Page, box: Box) -> float:
    frame = box.above(box.y + _side(box))
    page.rectangle(frame, fill=Colour.WASH)
    block = page.set([Text(page.style.say("missing_text"), 10, True)], frame.width - 24, frame.height - 12)
    page.put(block, frame.x + frame.width / 2, frame.y + (frame.height - block.height) / 2, align=Align.CENTRE)
    return frame.bottom


def _side(box: Box) -> float:
    """Return the side of a column's pictures: two abreast, unless the page is crowded."""
    spare = box.height - 2 * (CAPTION_HEIGHT + GAUGE_HEIGHT) - _RIM_HEIGHT[0] - _GAP
    return min((box.width - _GAP) / 2, spare / 2)


def _column(page: Page, box: Box, panel: Panel, result: PhotographResult, thresholds: Thresholds) -> float:
    side, pictures = _side(box), panel.pictures
    first, second = (Box(box.x + i * (side + _GAP), box.y, side, side) for i in (0, 1))
    draw_photograph(page, first, pictures)
    lower = box.y + side + CAPTION_HEIGHT
    if result.measures is None:
        draw_disc(page, second, pictures)
        return _explanation(page, box.below(lower + _GAP), panel, result)
    beside = Box(second.x + 4, box.y, box.right - second.x - 4, side)
    summary = page.set(
        [*_vcdr(page, result, result.measures, thresholds), *_remarks(page, panel, result)], beside.width, side
    )
    rest = beside.below(page.put(summary, beside.x, beside.y) + 3)
    if panel.trend and rest.height + CAPTION_HEIGHT > _TREND_HEIGHT:
        draw_trend(page, rest.above(lower - 3), panel.trend, thresholds.vcdr)
    draw_disc(page, Box(first.x, lower, side, side), pictures, result.measures)
    draw_disc(page, Box(second.x, lower, side, side), pictures, result.measures, outlined=True)
    rest = _gauges(page, box.below(lower + side + CAPTION_HEIGHT + _GAP), result, result.measures, thresholds)
    return _rim(page, rest, result, result.measures, thresholds)


def _wide(page: Page, box: Box, panel: Panel, result: PhotographResult, thresholds: Thresholds) -> float:
    """Draw two by two: the disc plain and outlined, and below them the photograph and the numbers."""
    (left, right), pictures = box.columns(2, 2 * _GAP), panel.pictures
    side = min(left.width, box.height - CAPTION_HEIGHT - 2 * GAUGE_HEIGHT - _RIM_HEIGHT[0] - _NOTES_HEIGHT - _GAP)
    first, second = (Box(column.x, box.y, side, side) for column in (left, right))
    lower = box.y + side + CAPTION_HEIGHT + _GAP
    if result.measures is None:
        draw_photograph(page, first, pictures)
        draw_disc(page, second, pictures)
        return _explanation(page, box.below(lower), panel, result)
    draw_disc(page, first, pictures, result.measures)
    draw_disc(page, second, pictures, result.measures, outlined=True)
    side = min(side, box.bottom - lower - CAPTION_HEIGHT)
    draw_photograph(page, Box(left.x, lower, side, side), pictures)
    rest = _gauges(page, right.below(lower), result, result.measures, thresholds)
    top = _rim(page, rest.above(rest.bottom - _NOTES_HEIGHT), result, result.measures, thresholds) + _GAP
    notes = page.set(_remarks(page, panel, result), right.width, _NOTES_HEIGHT - _GAP)
    return max(page.put(notes, right.x, top), lower + side + CAPTION_HEIGHT)


def _vcdr(page: Page, result: PhotographResult, measures: Measures, thresholds: Thresholds) -> list[Text]:
    colour = grade_colour(result.grade) if measures.vcdr >= thresholds.vcdr else Colour.INK
    return [
        Text(page.style.say("vcdr_short"), 9, True),
        Text(against(measures.vcdr, thresholds.vcdr), 28, True, colour),
    ]


def _remarks(page: Page, panel: Panel, result: PhotographResult) -> list[Text]:
    say, remarks = page.style.say, []
    if panel.automatic_vcdr is not None:
        remarks.append(Text(say("corrected", automatic=f"{panel.automatic_vcdr:.2f}"), 7.5, True))
    elif result.corrected:
        remarks.append(Text(say("outlined"), 7.5, True))
    if result.quality is not None:
        remarks += [
            Text(f"{say('quality')} {result.quality:.2f}", 9, True),
            Text(say("out_of_one"), 7.5, colour=Colour.MUTED),
        ]
    return remarks + _side_notes(page, result)


def _side_notes(page: Page, result: PhotographResult) -> list[Text]:
    say = page.style.say
    looks = say(f"looks_{result.eye_inferred.name.lower()}") if result.eye_inferred else ""
    if result.eye_conflict:
        return [Text(f"{say('conflict')} {looks}", 9, True, Colour.REFER)]
    return [] if result.eye else [Text(f"{say('unlabelled')} {looks}", 9)]


def _gauges(page: Page, box: Box, result: PhotographResult, measures: Measures, thresholds: Thresholds) -> Box:
    """Draw the vCDR and the score, and return the room below them."""
    say, colour, lower = page.style.say, grade_colour(result.grade), box.below(box.y + GAUGE_HEIGHT)
    draw_gauge(page, box, Gauge(say("vcdr"), measures.vcdr, thresholds.vcdr, colour, interval=measures.vcdr_interval))
    if math.isnan(score := measures.glaucoma_score):
        page.put(page.set([Text(say("no_score"), 9)], box.width, GAUGE_HEIGHT - 6), box.x, lower.y + 2)
    else:
        draw_gauge(page, lower, Gauge(say("score"), score, thresholds.score, colour, likely=thresholds.likely))
    return box.below(box.y + 2 * GAUGE_HEIGHT)


def _rim(page: Page, box: Box, result: PhotographResult, measures: Measures, thresholds: Thresholds) -> float:
    box = box.above(min(box.bottom, box.y + _RIM_HEIGHT[1]))
    draw_rim(
        page, box, measures, None if result.eye_conflict else result.side, thresholds.rim, grade_colour(result.grade)
    )
    return box.bottom


def _explanation(page: Page, box: Box, panel: Panel, result: PhotographResult) -> float:
    """Say why there is no result. It has no number, since any would be read as one."""
    say = page.style.say
    lead = [Text(say("not_measured"), 11, True, Colour.INCOMPLETE)] if result.outcome == Outcome.UNGRADABLE else []
    reasons = reasons_of(page.style, result, panel.repeated_haze)
    lines = [*lead, *(Text(words, 10) for words in reasons), *_side_notes(page, result)]
    return page.put(page.set(lines, box.width, box.height), box.x, box.y)
