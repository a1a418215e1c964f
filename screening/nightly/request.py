"""What a user asks of a run, beyond an ordinary night."""

from dataclasses import dataclass, field

from screening.errors import UsageError
from screening.store.choice import Choice


@dataclass(frozen=True)
class Request:
    choice: Choice = field(default_factory=Choice)
    """Its dates are the days to search; all of it chooses the recorded studies for `again`."""
    again: str | None = None
    """What to do once more: redo, refresh or retry."""
    cluster: str | None = None
    """The address of a Dask scheduler, whose workers are to do the screening."""


def make_request(choice: Choice, cluster: str | None = None, **flags: bool) -> Request:
    again = [name for name, given in flags.items() if given]
    if len(again) > 1:
        raise UsageError("Give only one of --redo, --refresh and --retry.")
    if not again and (choice.study_uids or choice.patient_id):
        raise UsageError("--study and --patient choose recorded studies, so they need --redo, --refresh or --retry.")
    if again and again != ["retry"] and choice == Choice():
        raise UsageError(f"--{again[0]} needs a choice of studies: --since, --until, --study or --patient.")
    return Request(choice, again[0] if again else None, cluster)
