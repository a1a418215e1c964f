"""Finding instances and recording them in the ledger."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date, datetime

from sqlalchemy import Connection

from screening.errors import ArchiveError, ScreeningError
from screening.nightly.access import RunContext, archive_of
from screening.nightly.window import SearchPlan
from screening.pacs.archive import FoundStudy
from screening.runtime.timing import stage, take_times
from screening.runtime.workers import heartbeat
from screening.store import ledger
from screening.store.database import Database
from screening.store.erasure import erased_studies
from screening.store.watermark import save_marks

_AT_ONCE = 20
_SEPARATE_DAYS = 10


class StoppedError(ScreeningError):
    """The site's stop time has come."""


def discover(context: RunContext, window: SearchPlan) -> dict[str, float]:
    """Record what is new in the window. The mark advances only once the archive has listed all of it.

    Returns the time that it took.
    """
    with stage("search"), Database(context.settings) as database:
        for found in in_groups(archive_of(context).find(window.since, window.until)):
            with database.writing() as connection:
                _record(connection, found)
            if datetime.now() >= context.stop:
                raise StoppedError("The stop time came before the search was complete.")
        with database.writing() as connection:
            save_marks(connection, window.after)
    return take_times()


def compare_listings(context: RunContext, chosen: Mapping[str, date | None]) -> None:
    """Follow an archive that has moved images into or out of the chosen studies, which are UIDs with their dates."""
    days = sorted({day or date.today() for day in chosen.values()})
    ranges = [(day, day) for day in days] if len(days) <= _SEPARATE_DAYS else [(days[0], days[-1])]
    with Database(context.settings) as database:
        for since, until in ranges:
            for found in in_groups(archive_of(context).find(since, until)):
                with database.writing() as connection:
                    for study in (study for study in found if study.study_uid in chosen):
                        _record(connection, [study])
                        listed = [ref.instance_uid for ref in study.instances]
                        ledger.withdraw_unlisted(connection, study.study_uid, listed)


def new_parts(connection: Connection, found: Sequence[FoundStudy]) -> list[FoundStudy]:
    """The studies that have instances which the ledger lacks, with only those. Erased studies stay away."""
    uids = [study.study_uid for study in found]
    known, erased = ledger.known_instances(connection, uids), erased_studies(connection, dict.fromkeys(uids))
    parts = []
    for study in found:
        new = tuple(ref for ref in study.instances if (study.study_uid, ref.instance_uid) not in known)
        if new and study.study_uid not in erased:
            parts.append(replace(study, instances=new))
            known |= {(study.study_uid, ref.instance_uid) for ref in new}
    return parts


def in_groups(studies: Iterable[FoundStudy]) -> Iterator[list[FoundStudy]]:
    """What the archive listed before it failed is still worth screening, so it is yielded before the error."""
    group: list[FoundStudy] = []
    try:
        for study in studies:
            heartbeat()
            group.append(study)
            if len(group) == _AT_ONCE:
                yield group
                group = []
    except ArchiveError:
        yield group
        raise
    if group:
        yield group


def _record(connection: Connection, found: Sequence[FoundStudy]) -> None:
    for study in new_parts(connection, found):
        ledger.add_instances(connection, study.study_uid, study.study_date, [asdict(ref) for ref in study.instances])
