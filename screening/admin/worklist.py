"""Reading the morning list, and acknowledging its entries, from the command line."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import TextIO

from screening.admin.status import describe_counts
from screening.delivery.morning import write_lines, write_morning_list
from screening.errors import ScreeningError, UsageError
from screening.report.study import display_name
from screening.settings.site import Settings
from screening.store import worklist
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.overview import Line, open_lines

_AT_ONCE = 500


def print_list(settings: Settings, as_csv: bool, stream: TextIO) -> None:
    with Database(settings) as database:
        database.require_current()
        with database.reading() as connection:
            if as_csv:
                write_lines(open_lines(connection), stream)
                return
            stream.writelines(map(_describe, open_lines(connection)))
            print(f"On the list: {describe_counts(worklist.count_open(connection))}.", file=stream)


def rewrite_list(settings: Settings) -> None:
    with Database(settings) as database:
        database.require_writable()
        write_morning_list(database, settings)


def acknowledge_entries(
    settings: Settings, numbers: Sequence[int], choice: Choice, undo: bool, confirm: Callable[[int], object]
) -> int:
    """All or none. `confirm` is asked, and may raise, unless the entries are named by number. Returns how many."""
    if bool(numbers) == (choice != Choice()):
        raise UsageError("Give the entries' numbers, or else choose with --study, --patient, --since or --until.")
    change, state = (worklist.put_back, "acknowledged") if undo else (worklist.acknowledge, "on the list")
    with Database(settings) as database:
        database.require_writable()
        if not numbers:
            with database.reading() as connection:
                numbers = worklist.numbers_of(connection, worklist.of_studies(choice.condition()), undo)
            if not numbers:
                raise ScreeningError(f"None of those studies is {state}.")
            confirm(len(numbers))
        left = set(numbers)
        with database.writing() as connection:
            for first in range(0, len(numbers), _AT_ONCE):
                left -= set(change(connection, worklist.numbered(numbers[first : first + _AT_ONCE])))
            if left:
                raise ScreeningError(
                    f"Number {min(left)} is not {state}, so nothing was changed. Someone else has dealt with it, "
                    "or its study has changed and has a new number: see `screening worklist`."
                )
        write_morning_list(database, settings)
    return len(set(numbers))


def _describe(line: Line) -> str:
    who = line.identity
    patient = ", ".join(filter(None, [display_name(who.patient_name), who.patient_id])) or f"Study {who.study_uid}"
    head = (
        f"{line.number:>6}  {line.section:8}  {line.age(date.today()):>3} d  {who.study_date or 'undated'}  {patient}"
    )
    # A header's control characters must not reach the terminal.
    lines = (head, f"{'':8}{' '.join(line.reasons)}")
    return "".join("".join(char if char.isprintable() else "\ufffd" for char in text) + "\n" for text in lines)
