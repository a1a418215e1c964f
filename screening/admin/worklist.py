"""Reading the morning list, and acknowledging its entries, from the command line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TextIO

from sqlalchemy import Connection

from screening.admin.outputs import update_outputs
from screening.admin.status import describe_counts
from screening.delivery.worklist import write_lines, write_worklist
from screening.errors import ScreeningError, UsageError
from screening.outcome.follow_up import FollowUp
from screening.outcome.signing import clean_note
from screening.outcome.worklist import Heading
from screening.report.study import display_name
from screening.settings.site import Settings
from screening.store import audit, worklist
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.holds import held_studies
from screening.store.overview import Line, open_lines
from screening.store.patients import require_one_patient

_AT_ONCE = 500
_HEADINGS: dict[Heading | None, str] = {Heading.BORDERLINE: "Borderline. ", Heading.UNDER_CARE: "Already under care. "}


def print_list(settings: Settings, as_csv: bool, stream: TextIO) -> None:
    with Database(settings) as database:
        database.require_current()
        with database.writing() as connection:
            audit.record(connection, "list_viewed", studies=worklist.listed_studies(connection))
        with database.reading() as connection:
            if as_csv:
                write_lines(open_lines(connection), stream)
                return
            held = held_studies(connection)
            stream.writelines(_describe(line, line.study_id in held) for line in open_lines(connection))
            print(f"On the list: {describe_counts(worklist.count_open(connection))}.", file=stream)
            if settings.run.trial:
                print("Trial mode: new referrals and retakes are only stored for the audit.", file=stream)


def rewrite_list(settings: Settings) -> None:
    with Database(settings) as database:
        database.require_writable()
        write_worklist(database, settings)


@dataclass(frozen=True)
class Acknowledgement:
    """Which entries a user has dealt with, and what became of them."""

    numbers: Sequence[int] = ()
    choice: Choice = field(default_factory=Choice)
    cleared: bool = False
    """Choose the referrals that new thresholds have cleared."""
    undo: bool = False
    follow_up: FollowUp | None = None
    note: str = ""

    def __post_init__(self) -> None:
        if bool(self.numbers) == (self.choice != Choice() or self.cleared):
            raise UsageError(
                "Give the entries' numbers, or else choose with --study, --patient, --since, --until or --cleared."
            )
        if self.undo and (self.follow_up or self.note):
            raise UsageError("--undo takes neither --follow-up nor --note.")


def acknowledge_entries(settings: Settings, request: Acknowledgement, confirm: Callable[[int], object]) -> int:
    """Change all of the entries or none, and return how many there were.

    `confirm` is asked, and may raise, unless the entries are named by number.
    """
    state = "acknowledged" if request.undo else "on the list"
    with Database(settings) as database:
        database.require_writable()
        if not (numbers := request.numbers):
            with database.reading() as connection:
                numbers = _chosen_numbers(connection, request)
            if not numbers:
                raise ScreeningError(f"None of those studies is {state}.")
            confirm(len(numbers))
        left = set(numbers)
        with database.writing() as connection:
            for first in range(0, len(numbers), _AT_ONCE):
                left -= set(_change(connection, numbers[first : first + _AT_ONCE], request))
            if left:
                raise ScreeningError(
                    f"Number {min(left)} is not {state}, so nothing was changed. Someone else has dealt with it, "
                    "or its study has changed and has a new number: see `screening worklist`."
                )
        update_outputs(database, settings)
    return len(set(numbers))


def _chosen_numbers(connection: Connection, request: Acknowledgement) -> list[int]:
    chosen = request.choice.condition()
    if request.choice.patient_id is not None:
        require_one_patient(connection, chosen, request.choice.patient_id)
    entries = worklist.of_studies(chosen)
    if request.cleared:
        entries &= worklist.under_heading(Heading.CLEARED)
    return worklist.numbers_of(connection, entries, request.undo)


def _change(connection: Connection, numbers: Sequence[int], request: Acknowledgement) -> list[int]:
    """Returns the numbers that were found. A follow-up may come weeks after the entry was acknowledged."""
    entries, note = worklist.numbered(numbers), clean_note(request.note)
    if request.undo:
        return worklist.put_back(connection, entries)
    noted = (
        worklist.record_follow_up(connection, entries, None, request.follow_up, note)
        if request.follow_up or note
        else []
    )
    return noted + worklist.acknowledge(connection, entries, None, request.follow_up, note)


def _describe(line: Line, held: bool) -> str:
    who = line.identity
    patient = ", ".join(filter(None, [display_name(who.patient_name), who.patient_id])) or f"Study {who.study_uid}"
    head = (
        f"{line.number:>8}  {line.section:8}  {line.age(date.today()):>3} d  {who.study_date or 'undated'}  {patient}"
    )
    state = _HEADINGS.get(line.heading, "") + "Held until signed. " * held
    # A header's control characters must not reach the terminal.
    lines = (head, f"{'':10}{state}{' '.join(line.reasons)}")
    return "".join("".join(char if char.isprintable() else "\ufffd" for char in text) + "\n" for text in lines)
