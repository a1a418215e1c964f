"""The morning list on paper. See docs/morning-list.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import accumulate

from screening.report.layout import Align, Box, Colour, Text
from screening.report.letterhead import MARGINS, draw_letterhead
from screening.report.page import Page
from screening.report.study import display_name
from screening.report.style import load_style
from screening.results import Identity
from screening.settings.report import ReportSettings

_COLUMNS = {"number": 0.095, "age": 0.075, "patient": 0.235, "study": 0.135, "vcdr": 0.09, "why": 0.37}
"""With their shares of the page's width."""
_MAX_ROW_HEIGHT = 84
_FOOT_HEIGHT = 26


@dataclass(frozen=True)
class Entry:
    number: int
    age: int
    """In days."""
    identity: Identity
    vcdrs: tuple[float | None, float | None]
    """Right and left."""
    reasons: Sequence[str]
    reader: str | None
    file_name: str | None


@dataclass(frozen=True)
class Part:
    section: str
    count: int
    entries: Sequence[Entry]
    """The first of them."""


@dataclass(frozen=True)
class LastRun:
    finished_at: datetime | None
    since: date
    until: date
    problems: Sequence[str]
    studies: Mapping[str, int]
    images: Mapping[str, int]
    """What the archive listed for those days, by what became of it."""


def render_morning_list(parts: Sequence[Part], run: LastRun, created: datetime, settings: ReportSettings) -> bytes:
    sheets = _Sheets(Page(load_style(settings)), created)
    page, say = sheets.page, sheets.page.style.say
    sheets.write([Text(f"{say('list_title')}, {page.style.day(created)}", 16, True), *_account(page, run)])
    for part in parts:
        sheets.begin(part)
        for entry in part.entries:
            sheets.add(part, entry)
        if more := part.count - len(part.entries):
            sheets.write([Text(say("list_more", count=more), 9, True)])
    return sheets.finish()


def _account(page: Page, run: LastRun) -> list[Text]:
    """An empty list must not pass for a quiet night."""
    style, say = page.style, page.style.say
    days = {"since": style.day(run.since), "until": style.day(run.until)}
    lines = [
        Text(say("list_studies", total=sum(run.studies.values()), **days, **run.studies), 8.5),
        Text(say("list_images", total=sum(run.images.values()), **run.images), 8.5),
    ]
    if run.finished_at is None:
        return [Text(say("list_unfinished"), 10, True, Colour.REFER), *lines]
    lines.insert(0, Text(say("list_run", time=style.moment(run.finished_at)), 8.5))
    if run.problems:
        lines[:0] = [Text(say("list_problems"), 10, True, Colour.REFER), *(Text(each, 8.5) for each in run.problems)]
    return lines


class _Sheets:
    """Fills one page after another."""

    def __init__(self, page: Page, created: datetime) -> None:
        self.page, self._created, self._count = page, created, 0
        self._room = self._start()
        starts = accumulate(_COLUMNS.values(), initial=0)
        x, width = self._room.x, self._room.width
        self._columns = [
            (x + width * at, width * share - 5) for at, share in zip(starts, _COLUMNS.values(), strict=False)
        ]

    def write(self, lines: Sequence[Text]) -> None:
        block = self.page.set(lines, self._room.width, 160)
        self._make_room(block.height + 3)
        self._room = self._room.below(self.page.put(block, self._room.x, self._room.y + 3))

    def begin(self, part: Part) -> None:
        """Without colour, the referrals' heading is solid and the others are not."""
        self._make_room(42 + _MAX_ROW_HEIGHT * bool(part.entries))
        page, solid = self.page, part.section == "referral"
        band = Box(self._room.x, self._room.y + 10, self._room.width, 19)
        page.rectangle(band, fill=Colour.REFER if solid else Colour.WASH)
        heading = Text(
            page.style.say(f"list_{part.section}", count=part.count), 11, True, Colour.PAPER if solid else Colour.INK
        )
        page.write(heading, band.x + 6, band.y + 13.5, band.width - 12)
        self._room = self._room.below(band.bottom)
        if part.entries:
            for name, (x, width) in zip(_COLUMNS, self._columns, strict=True):
                page.write(Text(page.style.say(f"list_{name}"), 7, colour=Colour.MUTED), x, band.bottom + 9.5, width)
            self._room = self._room.below(band.bottom + 13)
            page.rule(self._room, self._room.y)

    def add(self, part: Part, entry: Entry) -> None:
        page, cells = self.page, zip(_cells(self.page, entry), self._columns, strict=True)
        blocks = [page.set(lines, width, _MAX_ROW_HEIGHT - 6) for lines, (_, width) in cells]
        height = max(block.height for block in blocks) + 6
        if self._make_room(height):
            self.begin(part)
        for block, (x, _) in zip(blocks, self._columns, strict=True):
            page.put(block, x, self._room.y + 2.5)
        self._room = self._room.below(self._room.y + height)
        page.rule(self._room, self._room.y, width=0.3)

    def finish(self) -> bytes:
        self._end()
        return self.page.finish(self.page.style.say("list_title"), self._created)

    def _make_room(self, height: float) -> bool:
        """True if that took a new page."""
        if height <= self._room.height:
            return False
        self._end()
        self.page.turn()
        self._room = self._start()
        return True

    def _start(self) -> Box:
        self._count += 1
        box = self.page.box.inset(*MARGINS)
        return box.below(draw_letterhead(self.page, box, self.page.style.say("title"))).above(box.bottom - _FOOT_HEIGHT)

    def _end(self) -> None:
        page, say, box = self.page, self.page.style.say, self.page.box.inset(*MARGINS)
        made = say("list_page", time=page.style.moment(self._created), page=self._count)
        taken = page.write(Text(made, 7, colour=Colour.MUTED), box.right, box.bottom - 2, box.width * 0.35, Align.RIGHT)
        page.write(Text(say("list_foot"), 7, colour=Colour.MUTED), box.x, box.bottom - 2, box.width - taken - 8)
        notice = " ".join([say("disclaimer"), *[say("marked")] * page.marked])
        page.write(Text(notice, 7, colour=Colour.MUTED), box.x, box.bottom - 12, box.width)


def _cells(page: Page, entry: Entry) -> list[list[Text]]:
    say, day, identity = page.style.say, page.style.day, entry.identity
    name = display_name(identity.patient_name) or say("no_name")
    known_as = ", ".join(
        filter(None, [identity.patient_id or identity.study_uid, identity.issuer, day(identity.birth_date)])
    )
    signed = [say("list_signed", reader=entry.reader)] if entry.reader else []
    return [
        [Text(str(entry.number), 9, True)],
        [Text(say("list_days", days=entry.age) if entry.age else say("list_new"), 9, bold=entry.age > 0)],
        [Text(name, 9, True), Text(known_as, 7.5)],
        [Text(day(identity.study_date), 8), Text(identity.accession_number, 7.5)],
        [Text(", ".join("\u2013" if vcdr is None else f"{vcdr:.2f}" for vcdr in entry.vcdrs), 8)],
        [Text(" ".join([*signed, *entry.reasons]), 7.5), Text(entry.file_name or "", 6.5, colour=Colour.MUTED)],
    ]
