"""What a user asks of a run, beyond an ordinary night."""

from dataclasses import dataclass, field
from enum import StrEnum

from screening.errors import UsageError
from screening.nightly.search.settling import Settling
from screening.store.choice import Choice


class Again(StrEnum):
    """What is to be done once more. Each is the name of an option."""

    REDO = "redo"
    REFRESH = "refresh"
    RETRY = "retry"


@dataclass(frozen=True)
class Watching:
    """What a watch hands to one of its runs."""

    settling: Settling
    is_full: bool
    """Whether it is an ordinary run. Otherwise it searches only as far as a poll does."""


@dataclass(frozen=True)
class Request:
    """The options of a run."""

    choice: Choice = field(default_factory=Choice)
    """Its dates are the days to search; all of it chooses the recorded studies for `again`."""
    again: Again | None = None
    cluster: str | None = None
    """The address of a Dask scheduler, whose workers are to do the screening."""
    watching: Watching | None = None


def make_request(choice: Choice, cluster: str | None = None, **flags: bool) -> Request:
    again = [Again(name) for name, given in flags.items() if given]
    if len(again) > 1:
        raise UsageError("Give only one of --redo, --refresh and --retry.")
    if not again and (choice.study_uids or choice.patient_id):
        raise UsageError("--study and --patient choose recorded studies, so they need --redo, --refresh or --retry.")
    if again and again != [Again.RETRY] and choice == Choice():
        raise UsageError(f"--{again[0]} needs a choice of studies: --since, --until, --study or --patient.")
    return Request(choice, again[0] if again else None, cluster)
