"""The morning list on paper: two lines a patient, the most urgent first. See docs/morning-list.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from screening.errors import UsageError
from screening.outcome.worklist import Heading
from screening.report.layout import Colour, Text
from screening.report.page import Page
from screening.report.sheets import Band, Cell, Column, Sheets
from screening.report.study import display_name
from screening.report.style import Style, load_style
from screening.results import Identity, Reason
from screening.settings.report import ReportSettings

_SHARES = {"number": 0.085, "age": 0.06, "patient": 0.235, "study": 0.195, "vcdr": 0.085, "why": 0.34}
_RULES = ("score", "vcdr", "thin_rim", "asymmetry")
"""The codes of the reasons that the list names in a word or two. The study's report has their numbers."""
_ASIDES = ("sides_inferred", "judged_together", "below_thresholds")
"""The codes of the reasons that ask nothing of staff."""
_COLOURS = {Heading.LIKELY: Colour.REFER, Heading.BORDERLINE: Colour.BORDERLINE}
_WORDING = {Heading.LIKELY: "list_referral"}
_OCCASIONAL = (Heading.UNDER_CARE, Heading.CLEARED)


@dataclass(frozen=True)
class WorklistRow:
    """One entry of the morning list."""

    number: int
    days_waiting: int
    identity: Identity
    vcdrs: tuple[float | None, float | None]
    """Right and left."""
    reasons: Sequence[Reason]
    reader: str | None = None
    file_name: str | None = None
    held: bool = False
    """Whether the result is kept from the PACS and the record system until a reader signs it."""


@dataclass(frozen=True)
class WorklistSection:
    """The entries under one heading."""

    heading: Heading
    count: int
    rows: Sequence[WorklistRow]
    """The first of the `count` entries, in the order in which they are printed."""


@dataclass(frozen=True)
class RunSummary:
    """What the top of the list says of the last run, so that an empty list cannot pass for a quiet night."""

    finished_at: datetime | None
    """None for a run that was killed or is still going."""
    since: date
    until: date
    problems: Sequence[str]
    studies: Mapping[str, int]
    images: Mapping[str, int]
    """What the archive listed for those days, by what became of it."""
    unscreened: int = 0
    """The studies that are known and not screened yet, of any date."""
    not_selected: Mapping[str, int] = field(default_factory=dict)
    """The number of studies that were left out, by a few words on why."""
    held: int = 0
    """The results that wait for a reader's signature before they are sent."""
    days_held: int = 0
    """How long the oldest of them has waited."""
    trial: bool = False
    """Whether the site only stores its results, for an audit."""


def render_worklist(
    sections: Sequence[WorklistSection], run: RunSummary, created: datetime, settings: ReportSettings
) -> bytes:
    """Return the morning list as a PDF. Staff need it most when something is wrong, so it never waits for a logo."""
    try:
        style = load_style(settings)
    except UsageError as error:
        style = load_style(ReportSettings(site_name=settings.site_name, paper=settings.paper))
        run = replace(run, problems=[*dict.fromkeys([*run.problems, str(error)])])
    say = style.say
    sheets = Sheets(style, f"{say('list_title')}, {style.day(created)}", created, say("list_foot"))
    sheets.write([*_warnings(style, run), *_counts(style, run)])
    columns = [Column(say(f"list_{name}"), share) for name, share in _SHARES.items()]
    widths = dict(zip(_SHARES, map(sheets.cell_width, columns), strict=True))
    for section in sorted(sections, key=lambda section: list(Heading).index(section.heading)):
        heading = section.heading
        if section.count or heading not in _OCCASIONAL:
            words = say(_WORDING.get(heading, f"list_{heading}"), count=section.count)
            band = Band(words, _COLOURS.get(heading), solid=heading == Heading.LIKELY)
            rows = (_cells(sheets.page, row, widths) for row in section.rows)
            sheets.table(columns, rows, band)
        if more := section.count - len(section.rows):
            sheets.write([Text(say("list_more", count=more), 9, True)])
    return sheets.finish()


def _warnings(style: Style, run: RunSummary) -> list[Text]:
    say = style.say
    alarms = [say("list_unfinished")] if run.finished_at is None else []
    if run.trial:
        alarms.append(say("list_trial"))
    if run.unscreened:
        alarms.append(say("list_unscreened", count=run.unscreened))
    if run.problems:
        alarms.append(say("list_problems"))
    lines = [Text(words, 10, True, Colour.REFER) for words in alarms] + [Text(words, 8.5) for words in run.problems]
    if run.held:
        lines.append(Text(say("list_held", count=run.held, days=run.days_held), 9, True))
    return lines


def _counts(style: Style, run: RunSummary) -> list[Text]:
    say, days = style.say, {"since": style.day(run.since), "until": style.day(run.until)}
    lines = [
        say("list_run", time=style.moment(run.finished_at)) if run.finished_at else "",
        say("list_studies", total=sum(run.studies.values()), **days, **run.studies),
        say("list_images", total=sum(run.images.values()), **run.images),
    ]
    if reasons := "; ".join(f"{why}: {count}" for why, count in run.not_selected.items() if count):
        lines.append(say("list_not_selected", reasons=reasons))
    return [Text(words, 8) for words in lines]


def _cells(page: Page, row: WorklistRow, widths: Mapping[str, float]) -> list[Cell]:
    """Return a row's cells. What names the patient or the study takes a further line rather than being cut."""
    say, day, identity = page.style.say, page.style.day, row.identity
    known_as = filter(None, [identity.patient_id or identity.study_uid, identity.issuer, day(identity.birth_date)])
    waiting = say("list_days", days=row.days_waiting) if row.days_waiting else say("list_new")
    return [
        [Text(str(row.number), 8, True)],
        [Text(waiting, 8, bold=row.days_waiting > 0), Text(say("list_row_held") if row.held else "", 6.5, True)],
        [*_name(page, identity.patient_name, widths["patient"]), Text(", ".join(known_as), 6.5)],
        [
            Text(", ".join(filter(None, [day(identity.study_date), identity.accession_number])), 7.5),
            Text((row.file_name or "").rpartition("/")[2], 5.8, colour=Colour.MUTED),
        ],
        [Text(", ".join("\u2013" if vcdr is None else f"{vcdr:.2f}" for vcdr in row.vcdrs), 8)],
        _why(page, row, widths["why"]),
    ]


def _name(page: Page, name: str, width: float) -> Cell:
    """Return the name on one line, if it stays legible so. Of one in several scripts, only what prints is kept."""
    printable = display_name("=".join(form for form in name.split("=") if not page.style.unprintable(form)))
    text = Text(printable or display_name(name) or page.style.say("no_name"), 8, True)
    if printable and page.width(text) > 1.25 * width:
        return [text]
    return page.set([text], width, 11, most_lines=1).lines


def _why(page: Page, row: WorklistRow, width: float) -> Cell:
    """Return the reasons in two lines: whole if they fit, and else each one's first sentence."""
    say, codes = page.style.say, {reason.code for reason in row.reasons}
    lead = [say("list_signed", reader=row.reader)] if row.reader else []
    rules = [say(f"list_rule_{code}") for code in _RULES if code in codes]
    # A patient who is referred needs no advice on a retake.
    left_out = {*_RULES, *_ASIDES, *(["cause"] if rules else [])}
    lead, others = lead + rules, [reason.text for reason in row.reasons if reason.code not in left_out]
    lines = [*page.wrap(Text(" ".join(lead + others), 7), width)]
    if len(lines) <= 2:
        return lines
    short = dict.fromkeys(text.partition(". ")[0].rstrip(".") + "." for text in others)
    return page.set([Text(" ".join([*lead, *short]), 7)], width, 20, most_lines=2).lines
