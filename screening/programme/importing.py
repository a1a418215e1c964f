"""`screening diagnoses`: from a clinic's sheet to stored diagnoses."""

from collections import Counter
from dataclasses import dataclass

from screening.diagnosis import Diagnosis
from screening.programme.document import printable
from screening.programme.matching import match_rows
from screening.programme.sheet import Obstacle, Problem, Sheet
from screening.settings.site import Settings
from screening.sheets.table import shortened
from screening.store.database import Database
from screening.store.diagnoses import Change, forget_imported, import_diagnoses, patient_studies


@dataclass(frozen=True)
class Imported:
    """What became of a sheet."""

    sheet: Sheet
    joined: int
    """Rows that were joined to a study."""
    studies: int
    diagnoses: Counter[Diagnosis]
    changes: Counter[Change]
    problems: list[Problem]


def import_sheet(settings: Settings, sheet: Sheet, within_days: int, dry_run: bool = False) -> Imported:
    """Store every diagnosis that can be joined to a study, all in one transaction."""
    with Database(settings) as database:
        database.require_writable()
        with database.writing() as connection:
            matching = match_rows(sheet.rows, patient_studies(connection), within_days)
            changes = import_diagnoses(connection, matching.diagnoses, dry_run)
    return Imported(
        sheet,
        len(sheet.rows) - len(matching.problems),
        len({each.study_id for each in matching.diagnoses}),
        Counter(each.diagnosis for each in matching.diagnoses),
        changes,
        sorted(sheet.problems + matching.problems, key=lambda problem: problem.line),
    )


def clear_imported(settings: Settings) -> int:
    """Remove every imported diagnosis, and return how many there were. Readers' diagnoses stay."""
    with Database(settings) as database:
        database.require_writable()
        with database.writing() as connection:
            return forget_imported(connection)


def describe_import(imported: Imported, whole: bool = False) -> str:
    """Say what was read and stored, and list the other rows: the first of each kind, or the `whole` of them."""
    sheet = imported.sheet
    lines = [f"Columns read: {', '.join(sheet.used)}."]
    lines += [f"Not used: {', '.join(shortened(sheet.unused))}."] * bool(sheet.unused)
    total = imported.joined + len(imported.problems)
    lines.append(f"Rows joined to a study: {imported.joined:,} of {total:,}. Studies: {imported.studies:,}.")
    lines += [f"Rows without a diagnosis, passed over: {sheet.blank:,}."] * bool(sheet.blank)
    if imported.changes:
        kinds = (f"{count:,} {kind.words.lower()}" for kind in Diagnosis if (count := imported.diagnoses[kind]))
        changes = (f"{count:,} {change}" for change in Change if (count := imported.changes[change]))
        lines += [f"Diagnoses: {', '.join(kinds)}.", f"Of these: {', '.join(changes)}."]
    for obstacle in Obstacle:
        own = [
            f"Line {problem.line}{f', ID {problem.patient_id[:64]}' if problem.patient_id else ''}: {problem.why}"
            for problem in imported.problems
            if problem.obstacle == obstacle
        ]
        if own:
            listed = own if whole else shortened(own)
            lines += ["", f"{obstacle}: {len(own):,}", *(f"  {line}" for line in listed)]
            lines += ["  --all lists them all."] * (len(listed) < len(own))
    return "\n".join(map(printable, lines))
