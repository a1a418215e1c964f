"""The one-page study report. See docs/reports.md."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version

from screening.outcome.trend import Direction
from screening.report.banner import draw_banner
from screening.report.content import StudyReport
from screening.report.eye import EYE_NAMES, Panel, draw_panel, grade_colour, outcome_key, reasons_of
from screening.report.layout import Box, Colour, Text, listed
from screening.report.letterhead import MARGINS, draw_letterhead
from screening.report.numbers import against, limit
from screening.report.page import Page
from screening.report.style import load_style
from screening.report.trend import describe_trend
from screening.results import Eye, Outcome, PhotographResult, StudyOutcome
from screening.settings.report import ReportSettings

VERSION = version("screening")
_URGENCY = (Outcome.REFER, Outcome.ERROR, Outcome.UNGRADABLE, Outcome.NO_REFERRAL, Outcome.SKIPPED)


def render_study_report(report: StudyReport, settings: ReportSettings) -> bytes:
    """Return a PDF whose bytes depend only on the arguments. Raises UsageError for a wrong file in `settings`."""
    page = Page(load_style(settings))
    title = page.style.say("title_signed" if report.signed else "title")
    box = page.box.inset(*MARGINS)
    box = box.below(draw_letterhead(page, box, title) + 6)
    box = box.below(_identity(page, box, report) + 9)
    box = box.below(draw_banner(page, box, report) + 9)
    box = box.above(_foot(page, box, report) - 6)
    notes = page.set(_notes(page, report), box.width, 90 if report.trends else 72)
    panels = _panels(report)
    columns = box.above(box.bottom - notes.height - 8).columns(len(panels), 22 if len(panels) < 3 else 14)
    bottom = max(draw_panel(page, *pair, report.thresholds) for pair in zip(columns, panels, strict=True))
    page.put(notes, box.x, bottom + 8)
    return page.finish(title, report.created)


def display_name(name: str) -> str:
    """Turn DICOM's Family^Given^Middle^Prefix^Suffix into "Family, Prefix Given Middle Suffix", in each script."""
    forms = []
    for group in name.split("="):
        family, *rest = (part.strip() for part in group.split("^"))
        given = " ".join(filter(None, [*rest[2:3], *rest[:2], *rest[3:]]))
        forms.append(", ".join(filter(None, [family, given])))
    return " / ".join(filter(None, forms))


def _identity(page: Page, box: Box, report: StudyReport) -> float:
    """Draw whose study it is and how it was taken, and return the bottom."""
    say, day, identity = page.style.say, page.style.day, report.identity
    name = display_name(identity.patient_name) or report.source
    heading = Text(name or say("no_name"), 16, True, Colour.INK if name else Colour.MUTED)
    top = page.put(page.set([heading], box.width, 30), box.x, box.y) + 2
    if report.lone_photograph:
        return top - 4
    issuer = f", {say('issuer', issuer=identity.issuer)}" if identity.issuer else ""
    fields = (
        (say("patient_id") + issuer, identity.patient_id, 0.30),
        (say("birth_date"), day(identity.birth_date), 0.15),
        (say("age"), "\u2013" if report.age is None else str(report.age), 0.09),
        (say("sex"), identity.sex, 0.09),
        (say("study_date"), day(identity.study_date), 0.15),
        (say("accession_number"), identity.accession_number, 0.22),
    )
    bottom = _fields(page, box.below(top), fields, 10.5)
    context = (
        (say("camera"), report.camera, 0.30),
        (say("photographer"), display_name(report.photographer), 0.33),
        (say("referrer"), display_name(report.referrer), 0.37),
    )
    return _fields(page, box.below(bottom + 2), context, 8.5) if any(value for _, value, _ in context) else bottom


def _fields(page: Page, box: Box, fields: Sequence[tuple[str, str, float]], size: float) -> float:
    """Draw a row of labels and values, each in its share of the width, and return the bottom."""
    say, x, top, bottom = page.style.say, box.x, box.y, box.y
    for label, value, share in fields:
        room = box.width * share - 6
        page.write(Text(label, 7.5, colour=Colour.MUTED), x, top + 7, room)
        text = Text(value, size, True) if value.strip() else Text(say("not_given"), size, colour=Colour.MUTED)
        bottom = max(bottom, page.put(page.set([text], room, 2.3 * size), x, top + 9))
        x += box.width * share
    return bottom


def _panels(report: StudyReport) -> list[Panel]:
    """Return the right eye's panel, then the left's, as one faces the patient, then any of unknown side."""
    if lone := report.lone_photograph:
        return [Panel(lone.side, lone, report.pictures[0])]
    study = report.study
    places = {} if study.right is None and study.left is None else {Eye.RIGHT: study.right, Eye.LEFT: study.left}
    shown: list[tuple[Eye | None, int | None]] = [*places.items()]
    if study.unknown is not None:
        shown.append((None, study.unknown))
    return [_panel(report, eye, place) for eye, place in shown or [(Eye.RIGHT, None), (Eye.LEFT, None)]]


def _panel(report: StudyReport, eye: Eye | None, place: int | None) -> Panel:
    if place is None:
        return Panel(eye, None, None)
    result, trend = report.results[place], next((trend for trend in report.trends if trend.eye == eye), None)
    overruled = result.outcome == Outcome.REFER and report.study.outcome != StudyOutcome.REFER
    automatic_vcdr = report.automatic_vcdrs.get(place)
    return Panel(eye, result, report.pictures[place], trend, automatic_vcdr, overruled, report.repeated_haze)


def _notes(page: Page, report: StudyReport) -> list[Text]:
    """Return the asymmetry, the trends, and a line for every image that has no panel, the most urgent first."""
    if report.lone_photograph:
        return []
    say, study, threshold = page.style.say, report.study, report.thresholds.asymmetry
    if study.asymmetry is None:
        notes = [Text(say("no_asymmetry"), 9)]
    else:
        words = say("asymmetry", value=against(study.asymmetry, threshold), threshold=limit(threshold))
        notes = [Text(words, 9.5, True, grade_colour(study.grade)) if study.asymmetry >= threshold else Text(words, 9)]
    for trend in report.trends:
        words = describe_trend(page.style, trend, say(EYE_NAMES[trend.eye]))
        notes.append(Text(words, 8.5, True, Colour.REFER) if trend.direction == Direction.RISE else Text(words, 8.5))
    if not report.trends:
        notes.append(Text(say("no_trend"), 9))
    shown = (study.right, study.left, study.unknown)
    if others := [result for place, result in enumerate(report.results) if place not in shown]:
        others.sort(key=lambda result: _URGENCY.index(result.outcome))
        lines = Counter(_other(page, result, report) for result in others)
        notes.append(Text(say("others", count=len(others)), 8.5, True))
        notes += listed([f"{count} \u00d7 {line}" for line, count in lines.items()], 8, most=3)
    return notes


def _other(page: Page, result: PhotographResult, report: StudyReport) -> str:
    say = page.style.say
    parts = [f"{say(outcome_key(result))}."]
    if result.eye or result.outcome not in (Outcome.SKIPPED, Outcome.ERROR):
        parts.insert(0, f"{say(EYE_NAMES[result.side])}:")
    if result.measures:
        parts.append(f"{say('vcdr_short')} {against(result.measures.vcdr, report.thresholds.vcdr)}.")
    if result.outcome != Outcome.NO_REFERRAL:
        parts += reasons_of(page.style, result, report.repeated_haze)
    if result.eye_conflict:
        parts.append(say("conflict"))
    return " ".join(parts)


def _review_state(page: Page, report: StudyReport) -> str:
    say, signature = page.style.say, report.signature
    if signature is None:
        return say("unreviewed")
    who = {"reader": signature.reader, "time": page.style.moment(signature.signed_at)}
    if not signature.holds:
        return f"{say('unreviewed')} {say('review_lapsed', **who)}"
    corrected = bool(report.automatic_vcdrs) or any(result.corrected for result in report.results)
    changes = {"review_corrected": corrected, "review_overridden": signature.overridden}
    done = [say(key) for key, applies in changes.items() if applies] or [say("review_agreed")]
    return " ".join([say("review_signed", **who), *done, say(f"automatic_{signature.automatic}")])


def _foot(page: Page, box: Box, report: StudyReport) -> float:
    """Draw the review state and the small print at the bottom of `box`, and return their top."""
    say = page.style.say
    created = page.style.moment(report.created)
    values = {name: limit(value) for name, value in asdict(report.thresholds).items() if value is not None}
    limits = [say("thresholds", **values), *([say("thresholds_likely", **values)] if "likely" in values else [])]
    made = [say("model", name=report.model_name, hash=report.model_hash[:12], created=created, version=VERSION)]
    if report.version > 1:
        made.append(say("report_version", number=report.version))
    small = [say("not_assessed"), " ".join(limits), " ".join(made)]
    if page.marked:
        small.append(say("marked"))
    bold = [Text(words, 8, True) for words in (_review_state(page, report), say("disclaimer"))]
    block = page.set([*bold, *(Text(words, 7.5, colour=Colour.MUTED) for words in small)], box.width, 76)
    top = box.bottom - block.height
    page.rule(box, top - 4)
    page.put(block, box.x, top)
    return top - 4
