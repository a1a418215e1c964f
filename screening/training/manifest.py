"""Manifests: tables that list pictures and their labels."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from screening.diagnosis import parse_diagnosis
from screening.errors import UsageError
from screening.results import Eye, View
from screening.sheets.cells import DIAGNOSIS_HEADERS, EYE_HEADERS, PATIENT_HEADERS, parse_eyes
from screening.sheets.table import Layout, read_table, shortened

logger = logging.getLogger(__name__)

VALIDATION_SHARE = 0.2
Split = Literal["train", "val", "test"]


def _spelled(**aliases: str) -> BeforeValidator:
    return BeforeValidator(lambda text: aliases.get(text.lower(), text.lower()))


def _one_eye(cell: str | None) -> Eye | None:
    if cell is None:
        return None
    if len(eyes := parse_eyes(cell)) != 1:
        raise ValueError("write R or L, RE or LE, or OD or OS")
    return eyes[0]


def _has_glaucoma(cell: str | bool | None) -> bool | None:
    if not isinstance(cell, str):
        return cell
    if (diagnosis := parse_diagnosis(cell)) is None:
        raise ValueError("write 1 or 0, or a diagnosis such as POAG, suspect or normal")
    return diagnosis.glaucoma


def _with_decimal_point(text: str | float) -> str | float:
    if not isinstance(text, str):
        return text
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
    eye: Annotated[Eye | None, BeforeValidator(_one_eye)] = None
    glaucoma: Annotated[bool | None, BeforeValidator(_has_glaucoma)] = None
    vcdr: Annotated[Number, Field(ge=0, le=1)] | None = None
    disc_x: Number | None = None
    disc_y: Number | None = None
    fovea_x: Number | None = None
    fovea_y: Number | None = None

    @property
    def place(self) -> str:
        """The manifest and line, for messages. A picture's own name may hold a patient's."""
        return f"{self.manifest}, line {self.line}"

    @property
    def data_set(self) -> str:
        """The manifest's folder. Patients are matched across the manifests of one folder."""
        return self.manifest.resolve().parent.name

    @property
    def person(self) -> tuple[Path, str]:
        """The patient, told apart from those of other folders. Without one, each picture is its own."""
        return self.manifest.resolve().parent, self.patient or str(self.image)


_LAYOUT = Layout(
    {name: (name,) for name in Row.model_fields if name not in ("manifest", "line")},
    required=[{"image"}],
    lacking="no `image` column",
    fallbacks={"patient": PATIENT_HEADERS, "eye": EYE_HEADERS, "glaucoma": DIAGNOSIS_HEADERS},
)
_FILES = ("image", "mask", "disc_mask")


def read_manifests(paths: Sequence[Path]) -> list[Row]:
    """Read every row, or raise one error that lists what is wrong with them."""
    rows, problems = parse_manifests(paths)
    refuse(problems)
    return rows


def parse_manifests(paths: Sequence[Path]) -> tuple[list[Row], list[str]]:
    """Read the sound rows, and say what is wrong with the others."""
    rows: list[Row] = []
    problems: list[str] = []
    for path in {path.resolve(): path for path in paths}.values():
        table = read_table(path, _LAYOUT)
        if table.unused:
            logger.warning("Not used in %s: %s.", path, ", ".join(shortened(table.unused)))
        for line, cells in table.rows:
            files = {name: path.parent / cells[name].replace("\\", "/") for name in _FILES if name in cells}
            values: dict[str, Any] = {**cells, **files, "manifest": path, "line": line}
            found = [f"the file in `{name}` does not exist" for name, file in files.items() if not file.is_file()]
            try:
                row = Row(**values)
                rows += [] if found else [row]
            except ValidationError as error:
                found += [
                    f"`{detail['loc'][0]}`: {detail['msg'].removeprefix('Value error, ')}" for detail in error.errors()
                ]
            problems += [f"{path}, line {line}: {problem}" for problem in found]
    if not rows and not problems:
        raise UsageError("The manifests list no pictures.")
    return rows, problems


def refuse(problems: Sequence[str]) -> None:
    """Raise one error that lists the first problems, if there are any."""
    if problems:
        raise UsageError("\n  ".join(["The data cannot be used:", *shortened(problems)]))


def split_problems(rows: Sequence[Row]) -> list[str]:
    """List the rows whose patient is also in another split."""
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
