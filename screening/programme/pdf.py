"""The audit as a PDF that a programme's lead signs."""

from collections.abc import Sequence
from pathlib import Path

from screening.errors import UsageError
from screening.files import write_file
from screening.programme.audit import Audit
from screening.programme.charts import HEIGHT, Line, marks_of
from screening.programme.document import Chart, Table
from screening.programme.layout import period_of, sections
from screening.report.layout import Align, Box, Colour, Text
from screening.report.sheets import Band, Column, Sheets
from screening.report.style import load_style
from screening.settings.report import ReportSettings

_BODY, _CELL = 8.5, 7.5
_ROW_HEIGHT = 13
_WIDEST = 48
"""A cell of more letters than this wraps."""
_DECISIONS = ("Go live, or go on, as it is", "Recalibrate and audit again", "Stop")


def write_audit(audit: Audit, settings: ReportSettings, path: Path) -> None:
    """Write the PDF whole, closed to other users as reports are."""
    try:
        write_file(path, render_audit(audit, settings))
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from None


def render_audit(audit: Audit, settings: ReportSettings) -> bytes:
    """Draw the audit with the site's letterhead, and end it with room for a decision and a signature."""
    sheets = Sheets(load_style(settings), "Programme audit", audit.made_at, foot=period_of(audit))
    for section in sections(audit):
        sheets.heading(Band(section.title), followed_by=HEIGHT + 50 if section.charts else 90)
        for warning in section.warnings:
            sheets.write([Text(f"Warning: {warning}", _BODY, bold=True, colour=Colour.REFER)])
        for paragraph in section.paragraphs:
            sheets.write([Text(paragraph, _BODY)])
        for first in range(0, len(section.charts), 2):
            _draw_charts(sheets, section.charts[first : first + 2])
        for table in section.tables:
            _draw_table(sheets, table)
    _draw_signing(sheets)
    return sheets.finish()


def _draw_charts(sheets: Sheets, charts: Sequence[Chart]) -> None:
    sheets.take(4)
    for chart, box in zip(charts, sheets.take(HEIGHT).columns(len(charts), 14), strict=True):
        for mark in marks_of(chart, box):
            if isinstance(mark, Line):
                sheets.page.line(mark.points, mark.colour, mark.width, mark.dash)
            elif mark.text.words:
                sheets.page.write(mark.text, mark.x, mark.y, align=mark.align)


def _draw_table(sheets: Sheets, table: Table) -> None:
    sheets.keep_together(40 + _ROW_HEIGHT * min(len(table.rows), 10))
    sheets.take(5)
    sheets.write([Text(table.caption, _BODY, bold=True)])
    widths = [min(_WIDEST, max(map(len, cells))) + 3 for cells in zip(table.header, *table.rows, strict=True)]
    columns = [
        Column(title, width / sum(widths), Align.LEFT if place < table.words else Align.RIGHT)
        for place, (title, width) in enumerate(zip(table.header, widths, strict=True))
    ]
    sheets.table(columns, ([[Text(cell or " ", _CELL)] for cell in row] for row in table.rows))


def _draw_signing(sheets: Sheets) -> None:
    sheets.heading(Band("Decision of the programme's lead"), followed_by=100)
    for decision, box in zip(_DECISIONS, sheets.take(24).columns(3, 14), strict=True):
        sheets.page.rectangle(Box(box.x, box.y + 10, 9, 9), Colour.INK)
        sheets.page.write(Text(decision, _BODY), box.x + 14, box.y + 17.5)
    for titles in (("Remarks",), ("Name", "Signature", "Date")):
        for title, box in zip(titles, sheets.take(38).columns(len(titles), 14), strict=True):
            sheets.page.rule(box, box.bottom - 10, Colour.INK)
            sheets.page.write(Text(title, 7, colour=Colour.MUTED), box.x, box.bottom - 2)
