"""The one reader of CSV and xlsx tables."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from screening.errors import UsageError

MAX_BYTES = 200_000_000
"""Of a CSV file, or of a workbook once it is unpacked."""
HEADER_LINES = 20
"""The header may follow this many lines of titles."""
MAX_LISTED = 20
_WORKBOOKS = (".xlsx", ".xlsm")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\ufeff]")
"""Characters that come with text pasted from a web page."""

Lines = Iterator[tuple[int, Sequence[str]]]
"""Each row's line number, counted from 1, and its cells."""


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of table may have."""

    headers: Mapping[str, Sequence[str]]
    """Each column's headers. Letter case, spaces and punctuation in a header do not matter."""
    required: Sequence[Collection[str]]
    """The header is the first line that has one column of each of these groups."""
    lacking: str
    """What a file without such a line has not, as in "no `image` column"."""
    fallbacks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Headers that count only in a table that has none of the column's own."""

    def columns(self, cells: Sequence[str]) -> list[str | None] | None:
        """Name the column of each cell, if these cells are the header."""
        squeezed = [_squeezed(cell) for cell in cells]
        columns: list[str | None] = [None] * len(cells)
        for headers in (self.headers, self.fallbacks):
            missing = (column for column in headers if column not in columns)
            known = {_squeezed(header): column for column in missing for header in headers[column]}
            columns = [column or known.get(cell) for column, cell in zip(columns, squeezed, strict=True)]
        return columns if all(set(group) & set(columns) for group in self.required) else None


@dataclass(frozen=True)
class Table:
    """A table's rows as text."""

    rows: list[tuple[int, dict[str, str]]]
    """Each row's line, and its known cells that are not empty."""
    headers: dict[str, str]
    """The known columns that it has, with their headers as written."""
    unused: list[str]
    """The other columns' headers, and a workbook's other sheets."""


def read_table(path: Path, layout: Layout, sheet: str | None = None) -> Table:
    """Read a UTF-8 CSV file or an xlsx workbook. `sheet` chooses where several of its sheets fit the layout."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise UsageError(f"{path} is a kind of workbook that cannot be read. Save it as xlsx or CSV UTF-8.")
        if path.suffix.lower() in _WORKBOOKS:
            return _read_workbook(path, layout, sheet)
        return _read_text(path, layout)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error


def shortened(problems: Sequence[str]) -> list[str]:
    """Cut a list of problems to what a person will read."""
    more = len(problems) - MAX_LISTED
    return [*problems[:MAX_LISTED], f"... and {more:,} more."] if more > 1 else list(problems)


def _read_text(path: Path, layout: Layout) -> Table:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as xlsx.") from error

    def known_columns(delimiter: str) -> int:
        reader = csv.reader(io.StringIO(text[: csv.field_size_limit()]), delimiter=delimiter, skipinitialspace=True)
        found = _header(layout, enumerate(reader))
        return len(found[0]) if found else 0

    delimiter = max(",;\t|", key=known_columns)
    if not known_columns(delimiter):
        raise _no_header(path, layout)
    return _table(path, layout, _csv_lines(path, text, delimiter), [])


def _csv_lines(path: Path, text: str, delimiter: str) -> Lines:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            # Two stray quotes, such as ditto marks, make one valid cell of the rows between them.
            inner = (part for cell in cells for part in cell.split("\n")[1:]) if reader.line_num > line else ()
            if len(cells) > 2 and any(part.count(delimiter) == len(cells) - 1 for part in inner):
                raise csv.Error
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f'{path}, line {line}: a quotation mark (") opens a cell and does not close at its end. '
            "Remove it, or save the file as xlsx."
        ) from error


def _read_workbook(path: Path, layout: Layout, wanted: str | None) -> Table:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise _too_large(path)
        # openpyxl warns of styles and validations that it drops, which do not concern the values.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets = {sheet.title: sheet for sheet in load_workbook(file, read_only=True, data_only=True).worksheets}

            def lines(title: str) -> Lines:
                sheets[title].reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
                return enumerate(([_text(value) for value in row] for row in sheets[title].values), 1)

            if wanted is not None and wanted not in sheets:
                raise UsageError(f"{path} has no sheet {wanted!r}. It has {_quoted(sheets)}.")
            fitting = [title for title in sheets if wanted in (None, title) and _header(layout, lines(title))]
            if len(fitting) > 1:
                raise UsageError(f"{path} has several sheets that fit: {_quoted(fitting)}. Give one at a time.")
            if not fitting:
                raise _no_header(path, layout)
            others = [f"the sheet {title}" for title in sheets if title != fitting[0] and any(lines(title))]
            return _table(path, layout, lines(fitting[0]), others)
    except (zipfile.BadZipFile, ParseError, KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is damaged, has a password, or is no xlsx workbook. Save it again.") from error


def _text(value: object) -> str:
    """Give a workbook's value as a person would type it."""
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _header(layout: Layout, lines: Lines) -> tuple[Sequence[str], list[str | None]] | None:
    """Advance past the header, and return its cells and their columns."""
    return next(((cells, found) for _, cells in islice(lines, HEADER_LINES) if (found := layout.columns(cells))), None)


def _table(path: Path, layout: Layout, lines: Lines, unused: list[str]) -> Table:
    if not (found := _header(layout, lines)):
        raise _no_header(path, layout)
    header, columns = found
    for column in filter(None, columns):
        if len(same := [cell.strip() for cell, own in zip(header, columns, strict=True) if own == column]) > 1:
            raise UsageError(f"{path} has the column `{column}` twice, as {_quoted(same)}. Rename or remove one.")
    rows = []
    for line, cells in lines:
        # In a CSV file this is a delimiter within a cell, which has moved the cells after it.
        if path.suffix.lower() not in _WORKBOOKS and any(cell.strip() for cell in cells[len(header) :]):
            raise UsageError(f"{path}, line {line} has more cells than the header has columns.")
        stripped = (_INVISIBLE.sub("", cell).strip() for cell in cells)
        known = {column: cell for column, cell in zip(columns, stripped, strict=False) if column and cell}
        if known and list(cells) != list(header):
            rows.append((line, known))
    others = [cell.strip() for cell, column in zip(header, columns, strict=True) if cell.strip() and not column]
    used = {column: cell.strip() for cell, column in zip(header, columns, strict=True) if column}
    return Table(rows, used, others + unused)


def _squeezed(header: str) -> str:
    """A header's letters and digits, without a hint at the values such as "(R/L)" or "(dd/mm/yyyy)"."""
    return re.sub(r"\([^()/]*/[^()]*\)|[\W_]", "", header.casefold().replace("#", "no"))


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _too_large(path: Path) -> UsageError:
    return UsageError(f"{path} holds more than {MAX_BYTES // 1_000_000} MB. Split it into several files.")


def _no_header(path: Path, layout: Layout) -> UsageError:
    return UsageError(f"{path} has {layout.lacking} in its first {HEADER_LINES} lines.")
