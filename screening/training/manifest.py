"""Manifests: CSV files that list pictures and their labels."""

import csv
import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from screening.errors import UsageError
from screening.results import Eye, View

MAX_BYTES = 200_000_000
VALIDATION_SHARE = 0.2
Split = Literal["train", "val", "test"]


def _spelled(**aliases: str) -> BeforeValidator:
    return BeforeValidator(lambda text: aliases.get(text.lower(), text.lower()))


def _with_decimal_point(text: str) -> str:
    if re.fullmatch(r"[1-9],\d{3}", text):
        raise ValueError(f"the comma in {text} could mark thousands or decimals; write the number without it")
    return text.replace(",", ".")


Number = Annotated[float, BeforeValidator(_with_decimal_point)]


class Row(BaseModel):
    """One picture. Coordinates are in its stored pixels."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    manifest: Path
    line: int
    image: Path
    mask: Path | None = None
    disc_mask: Path | None = None
    view: Annotated[View, _spelled()] = View.PHOTOGRAPH
    split: Annotated[Split, _spelled(training="train", validation="val", valid="val", testing="test")] | None = None
    patient: str | None = None
    eye: Annotated[Eye, _spelled(r="R", right="R", od="R", l="L", left="L", os="L")] | None = None
    glaucoma: Annotated[bool, _spelled(**{"1.0": "1", "0.0": "0", "1,0": "1", "0,0": "0"})] | None = None
    vcdr: Annotated[Number, Field(ge=0, le=1)] | None = None
    disc_x: Number | None = None
    disc_y: Number | None = None
    fovea_x: Number | None = None
    fovea_y: Number | None = None

    @property
    def place(self) -> str:
        """For messages: a picture's own name may hold a patient's."""
        return f"{self.manifest}, line {self.line}"

    @property
    def data_set(self) -> str:
        """The manifest's folder. Patients are matched across the manifests of one folder."""
        return self.manifest.resolve().parent.name

    @property
    def person(self) -> tuple[Path, str]:
        return self.manifest.resolve().parent, self.patient or str(self.image)


_COLUMNS = set(Row.model_fields) - {"manifest", "line"}
_FILES = ("image", "mask", "disc_mask")


def read_manifests(paths: Sequence[Path]) -> list[Row]:
    """Every row, or one error that lists what is wrong with them."""
    rows, problems = parse_manifests(paths)
    refuse(problems)
    return rows


def parse_manifests(paths: Sequence[Path]) -> tuple[list[Row], list[str]]:
    """The sound rows, and what is wrong with the others."""
    rows: list[Row] = []
    problems: list[str] = []
    for path in {path.resolve(): path for path in paths}.values():
        for line, cells in _records(path):
            files = {name: path.parent / cells[name].replace("\\", "/") for name in _FILES if name in cells}
            values: dict[str, Any] = {**cells, **files, "manifest": path, "line": line}
            found = [f"the file in `{name}` does not exist" for name, file in files.items() if not file.is_file()]
            try:
                row = Row(**values)
                rows += [] if found else [row]
            except ValidationError as error:
                found += [f"`{detail['loc'][0]}`: {detail['msg']}" for detail in error.errors()]
            problems += [f"{path}, line {line}: {problem}" for problem in found]
    if not rows and not problems:
        raise UsageError("The manifests list no pictures.")
    return rows, problems


def refuse(problems: Sequence[str]) -> None:
    if problems:
        raise UsageError("\n  ".join(["The data cannot be used:", *problems]))


def split_problems(rows: Sequence[Row]) -> list[str]:
    first: dict[tuple[Path, str], Row] = {}
    return [
        f"{row.place}: this patient is in more than one split; see {other.place}"
        for row in rows
        if row.split and (other := first.setdefault(row.person, row)).split != row.split
    ]


def with_splits(rows: Sequence[Row], seed: int) -> list[Row]:
    """Give every row a split, the same for all of a patient's rows.

    A fifth of the patients without a split become `val`. If that leaves no `val` row, a fifth of the `train` ones do.
    """
    refuse(split_problems(rows))
    people: dict[tuple[Path, str], list[Row]] = defaultdict(list)
    for row in rows:
        people[row.person].append(row)
    given = {person: {row.split for row in own if row.split} for person, own in people.items()}

    open_people = [person for person in people if not given[person]]
    if {"val"} not in given.values() and not round(VALIDATION_SHARE * len(open_people)):
        open_people = [person for person in people if given[person] != {"test"}]
    open_people.sort(key=lambda p: hashlib.sha256(f"{seed} {Path(p[1]).name}".encode()).digest())
    held_out = round(VALIDATION_SHARE * len(open_people))
    given |= {person: {"val" if place < held_out else "train"} for place, person in enumerate(open_people)}
    return [row.model_copy(update={"split": min(given[row.person])}) for row in rows]


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line and its known, non-empty cells. The header is the first line with an `image` column."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than {MAX_BYTES // 1_000_000} MB. Split it into several manifests.")
        text = path.read_text(encoding="utf-8-sig")
        header, reader = _find_header(path, text)
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UsageError(f"{path}, line {reader.line_num} has more cells than the header has columns.")
            named = zip(header, map(str.strip, cells), strict=False)
            if known := {name: cell for name, cell in named if name in _COLUMNS and cell}:
                yield reader.line_num, known
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (OSError, csv.Error) as error:
        raise UsageError(f"{path} cannot be read: {error}") from error


def _find_header(path: Path, text: str) -> tuple[list[str], Any]:
    for delimiter in (";", "\t", "|", ","):
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for _, cells in zip(range(20), reader, strict=False):
            header = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
            if "image" in header and (len(header) > 1 or delimiter == ","):
                if twice := sorted(name for name in _COLUMNS if header.count(name) > 1):
                    raise UsageError(f"{path} has the column `{twice[0]}` twice.")
                return header, reader
    raise UsageError(f"{path} has no `image` column in its first 20 lines.")
