"""One eye's panel: a column beside the other eye's, or the page's width where it stands alone."""

from dataclasses import dataclass

from screening.imaging.pictures import Pictures
from screening.report.charts import GAUGE_HEIGHT, Gauge, draw_gauge, draw_rim
from screening.report.figures import CAPTION_HEIGHT, draw_disc, draw_photograph
from screening.report.layout import Align, Box, Colour, Text
from screening.report.numbers import against
from screening.report.page import Page
from screening.report.trend import Trend, draw_trend
from screening.results import Eye, Measures, Outcome, PhotographResult, Thresholds

EYE_NAMES = {Eye.RIGHT: "right_eye", Eye.LEFT: "left_eye", None: "unknown_eye"}
_TAG_COLOURS: dict[Outcome | None, Colour] = {Outcome.REFER: Colour.REFER, Outcome.NO_REFERRAL: Colour.MUTED}
_GAP = 6
_HEADING = 24
_RIM_HEIGHT = 62, 100
"""At least and at most."""
_NOTES_HEIGHT = 42
_TREND_HEIGHT = 44
_WIDE = 400


@dataclass(frozen=True)
class Panel:
    eye: Eye | None
    result: PhotographResult | None
    pictures: Pictures | None
    trend: Trend | None = None
    automatic_vcdr: float | None = None
    """Set where a reader has corrected the outlines."""
    overruled: bool = False
    """The eye meets a rule, and a reader has decided against a referral."""


def draw_panel(page: Page, box: Box, panel: Panel, thresholds: Thresholds) -> float:
    """Returns the bottom of what it drew, as do the layouts below."""
    _heading(page, box, panel)
    body, result = box.below(box.y + _HEADING), panel.result
    if result is None:
        return _missing(page, body)
    return (_wide if box.width > _WIDE else _column)(page, body, panel, result, thresholds)


def _heading(page: Page, box: Box, panel: Panel) -> None:
    """The tag is solid for a referral, dashed for an eye without a result, and plain otherwise."""
    say, outcome = page.style.say, panel.result.outcome if panel.result else None
    colour = Colour.MUTED if panel.overruled else _TAG_COLOURS.get(outcome, Colour.INCOMPLETE)
    words = say("eye_overruled" if panel.overruled else f"eye_{outcome or 'missing'}")
    tag = Text(words, 8.5, True, Colour.PAPER if colour == Colour.REFER else colour)
    width = min(page.width(tag) + 12, box.width * 0.5)
    frame = Box(box.right - width, box.y + 2, width, 15)
    dash = (3, 2) if colour == Colour.INCOMPLETE else ()
    page.rectangle(frame, colour, 1 if dash else 0.5, dash, fill=colour if colour == Colour.REFER else None)
    page.write(tag, frame.x + width / 2, frame.y + 10.7, width - 8, align=Align.CENTRE)
    page.write(Text(say(EYE_NAMES[panel.eye]), 13, True), box.x, box.y + 14.5, box.width - width - 6)


def _missing(page: Page, box: Box) -> float:
    frame = box.above(box.y + _side(box))
    page.rectangle(frame, fill=Colour.WASH)
    block = page.set([Text(page.style.say("missing_text"), 10, True)], frame.width - 24, frame.height - 12)
    page.put(block, frame.x + frame.width / 2, frame.y + (frame.height - block.height) / 2, align=Align.CENTRE)
    return frame.bottom


def _side(box: Box) -> float:
    """The side of a column's pictures: two abreast, unless the page is crowded."""
    spare = box.height - 2 * (CAPTION_HEIGHT + GAUGE_HEIGHT) - _RIM_HEIGHT[0] - _GAP
    return min((box.width - _GAP) / 2, spare / 2)


def _column(page: Page, box: Box, panel: Panel, result: PhotographResult, thresholds: Thresholds) -> float:
    side, pictures = _side(box), panel.pictures
    first, second = (Box(box.x + i * (side + _GAP), box.y, side, side) for i in (0, 1))
    draw_photograph(page, first, pictures)
    lower = box.y + side + CAPTION_HEIGHT
    if result.measures is None:
        draw_disc(page, second, pictures)
        return _explanation(page, box.below(lower + _GAP), result)
    beside = Box(second.x + 4, box.y, box.right - second.x - 4, side)
    summary = page.set([*_vcdr(page, result.measures, thresholds), *_remarks(page, panel, result)], beside.width, side)
    rest = beside.below(page.put(summary, beside.x, beside.y) + 3)
    if panel.trend and rest.height + CAPTION_HEIGHT > _TREND_HEIGHT:
        draw_trend(page, rest.above(lower - 3), panel.trend, thresholds.vcdr)
    draw_disc(page, Box(first.x, lower, side, side), pictures)
    draw_disc(page, Box(second.x, lower, side, side), pictures, result.measures)
    rest = _gauges(page, box.below(lower + side + CAPTION_HEIGHT + _GAP), result.measures, thresholds)
    return _rim(page, rest, result, result.measures, thresholds)


def _wide(page: Page, box: Box, panel: Panel, result: PhotographResult, thresholds: Thresholds) -> float:
    """Two by two: the disc plain and outlined, and below them the photograph and the numbers."""
    (left, right), pictures = box.columns(2, 2 * _GAP), panel.pictures
    side = min(left.width, box.height - CAPTION_HEIGHT - 2 * GAUGE_HEIGHT - _RIM_HEIGHT[0] - _NOTES_HEIGHT - _GAP)
    first, second = (Box(column.x, box.y, side, side) for column in (left, right))
    lower = box.y + side + CAPTION_HEIGHT + _GAP
    if result.measures is None:
        draw_photograph(page, first, pictures)
        draw_disc(page, second, pictures)
        return _explanation(page, box.below(lower), result)
    draw_disc(page, first, pictures)
    draw_disc(page, second, pictures, result.measures)
    side = min(side, box.bottom - lower - CAPTION_HEIGHT)
    draw_photograph(page, Box(left.x, lower, side, side), pictures)
    rest = _gauges(page, right.below(lower), result.measures, thresholds)
    top = _rim(page, rest.above(rest.bottom - _NOTES_HEIGHT), result, result.measures, thresholds) + _GAP
    notes = page.set(_remarks(page, panel, result), right.width, _NOTES_HEIGHT - _GAP)
    return max(page.put(notes, right.x, top), lower + side + CAPTION_HEIGHT)


def _vcdr(page: Page, measures: Measures, thresholds: Thresholds) -> list[Text]:
    colour = Colour.REFER if measures.vcdr >= thresholds.vcdr else Colour.INK
    return [
        Text(page.style.say("vcdr_short"), 9, True),
        Text(against(measures.vcdr, thresholds.vcdr), 28, True, colour),
    ]


def _remarks(page: Page, panel: Panel, result: PhotographResult) -> list[Text]:
    say, remarks = page.style.say, []
    if panel.automatic_vcdr is not None:
        remarks.append(Text(say("corrected", automatic=f"{panel.automatic_vcdr:.2f}"), 7.5, True))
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


def _gauges(page: Page, box: Box, measures: Measures, thresholds: Thresholds) -> Box:
    """Returns the room below them."""
    say = page.style.say
    draw_gauge(page, box, Gauge(say("vcdr"), measures.vcdr, thresholds.vcdr, measures.vcdr_interval))
    draw_gauge(page, box.below(box.y + GAUGE_HEIGHT), Gauge(say("score"), measures.glaucoma_score, thresholds.score))
    return box.below(box.y + 2 * GAUGE_HEIGHT)


def _rim(page: Page, box: Box, result: PhotographResult, measures: Measures, thresholds: Thresholds) -> float:
    box = box.above(min(box.bottom, box.y + _RIM_HEIGHT[1]))
    draw_rim(page, box, measures, None if result.eye_conflict else result.eye, thresholds.rim)
    return box.bottom


def _explanation(page: Page, box: Box, result: PhotographResult) -> float:
    """Why there is no result. It has no number, since any would be read as one."""
    lead = (
        [Text(page.style.say("not_measured"), 11, True, Colour.INCOMPLETE)]
        if result.outcome == Outcome.UNGRADABLE
        else []
    )
    lines = [*lead, *(Text(reason.text, 10) for reason in result.reasons), *_side_notes(page, result)]
    return page.put(page.set(lines, box.width, box.height), box.x, box.y)
