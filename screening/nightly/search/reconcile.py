"""Comparing the archive's list of studies with the ledger, and recording what is new or changed."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime

from sqlalchemy import Connection

from screening.errors import ArchiveError
from screening.nightly.access import RunContext, archive_of
from screening.nightly.search.absences import ask_for, ask_for_absent, find_absences, follow_absences, withdraw_studies
from screening.nightly.search.changes import Difference, Pair, differences, examine, pair_up, sort_out
from screening.nightly.search.listing import Listed, list_archive
from screening.nightly.search.plan import SearchPlan
from screening.nightly.stopping import StoppedError
from screening.pacs.archive import Archive, StandIn, Survey
from screening.runtime.timing import stage, take_times
from screening.settings.site import Settings
from screening.store import ledger, listings
from screening.store.database import Database
from screening.store.listings import KnownStudy
from screening.store.tables import now, studies
from screening.store.tables.archive import Standing
from screening.store.watermark import SearchWatermark, save_watermark


@dataclass(frozen=True)
class Searched:
    """What a search leaves to its caller."""

    times: dict[str, float]
    unsettled: dict[str, str]
    """The appearance of each study that was not recorded because it may still be arriving, by UID."""
    failure: ArchiveError | None


def reconcile(context: RunContext, plan: SearchPlan) -> Searched:
    """Bring the ledger in step with the archive. What was listed before a failure is recorded all the same."""
    unsettled: dict[str, str] = {}
    try:
        with stage("search"):
            for difference in _reconcile(context, plan):
                unsettled[difference.found.study_uid] = difference.appearance
    except ArchiveError as error:
        return Searched(take_times(), unsettled, error)
    return Searched(take_times(), unsettled, None)


def _reconcile(context: RunContext, plan: SearchPlan) -> Iterator[Difference]:
    """Yield the studies that have yet to settle. The watermark advances once the run's days are listed in full."""
    settings = context.settings
    with Database(settings) as database, archive_of(context).survey(plan.before.longest) as survey:
        listed = list_archive(survey, plan, settings)
        with database.reading() as connection:
            absences = find_absences(connection, listed)
        # Files are moved out of a folder as a matter of course.
        denied = [] if settings.pacs.is_folder else ask_for_absent(survey, absences, listed)
        deleted = [] if listed.failure else ask_for(survey, (*plan.refreshed, *plan.settling), listed)

        with database.reading() as connection:
            pairs = pair_up(connection, listed.studies.values(), settings, plan.horizon)
        changes = sort_out(pairs, plan.horizon, settings.run.late_limit, plan.refreshed)
        with database.writing() as connection:
            listings.save_known(connection, changes.to_note, date.today())
            save_watermark(connection, _with_listing(plan.before, plan, listed, survey.longest))

        sample = changes.to_sample if plan.routine else []
        for group in _differences(database, survey, changes.to_examine, sample):
            yield from (each for each in group if _is_unsettled(each, plan))
            ready = [each for each in group if not _is_unsettled(each, plan)]
            gone = [_gone(survey, each, plan) for each in ready]
            with database.writing() as connection:
                known = [_record(connection, each, uids, plan) for each, uids in zip(ready, gone, strict=True)]
                listings.save_known(connection, known, date.today())
            if datetime.now() >= context.stop:
                raise StoppedError("The stop time came before the search was complete.")
        if listed.failure:
            raise listed.failure

        with database.writing() as connection:
            follow_absences(connection, absences, denied, listed, plan.horizon)
            if plan.is_named and not settings.pacs.is_folder:
                withdraw_studies(connection, deleted)
            save_watermark(connection, _with_listing(plan.after, plan, listed, survey.longest))


def preview(database: Database | None, archive: Archive, settings: Settings, plan: SearchPlan) -> Iterator[Difference]:
    """Yield the studies in which a search would find news. Nothing is retrieved and nothing is written."""
    with archive.survey(plan.before.longest) as survey:
        listed = list_archive(survey, plan, settings)
        if not listed.failure:
            ask_for(survey, plan.settling, listed)
        with database.reading() if database else nullcontext() as connection:
            pairs = pair_up(connection, listed.studies.values(), settings, plan.horizon)
        changes = sort_out(pairs, plan.horizon, settings.run.late_limit)
        for group in _differences(database, survey, changes.to_examine, changes.to_sample if plan.routine else []):
            yield from (each for each in group if each.is_news)
    if listed.failure:
        raise listed.failure


def _differences(
    database: Database | None, survey: Survey, pairs: Sequence[Pair], sample: Sequence[Pair]
) -> Iterator[list[Difference]]:
    by_uid = {pair.listed.study_uid: pair for pair in (*pairs, *sample)}
    for some, if_cheap in ((pairs, False), (sample, True)):
        for found in examine(survey, some, if_cheap=if_cheap):
            with database.reading() if database else nullcontext() as connection:
                group = list(differences(connection, found, by_uid))
            yield group


def _is_unsettled(difference: Difference, plan: SearchPlan) -> bool:
    return plan.settled is not None and difference.is_news and difference.appearance not in plan.settled


def _gone(survey: Survey, difference: Difference, plan: SearchPlan) -> list[str]:
    """The instances that have been taken out of a study. The archive is asked for each, and must deny having it."""
    is_named = plan.is_named and difference.found.study_uid in plan.refreshed
    if difference.found.in_doubt and not (is_named and difference.found.instances):
        return []
    return [ref.instance_uid for ref in difference.unlisted if StandIn.of(ref) or survey.has_removed(ref, is_named)]


def _record(connection: Connection, difference: Difference, gone: Collection[str], plan: SearchPlan) -> KnownStudy:
    """Change the ledger, and return the study's new row."""
    found, known = difference.found, difference.pair.now
    study_id = known.study_id
    if gone:
        ledger.withdraw(connection, found.study_uid, gone)
    if difference.is_corrected or difference.has_changed_files:
        ledger.doubt_identities(connection, studies.c.id == study_id)
    if difference.new:
        study_id = ledger.add_instances(connection, found.study_uid, found.study_date, [*map(asdict, difference.new)])
    # Without its extent, it is examined again by the next run.
    is_pending = found.in_doubt and plan.horizon.is_recent(known)
    return replace(
        known,
        study_id=study_id,
        standing=Standing.RECORDED if study_id else Standing.UNSELECTED,
        extent="" if is_pending else known.extent,
        left_out=found.left_out,
        examined_at=now(),
    )


def _with_listing(watermark: SearchWatermark, plan: SearchPlan, listed: Listed, longest: int) -> SearchWatermark:
    """The watermark, with what this listing has shown of the archive."""
    if plan.routine:
        watermark = replace(watermark, longest=0 if listed.was_short else longest, older_gap=listed.older_gap)
    if plan.whole and listed.reached_all_days:
        watermark = replace(watermark, listed_whole=date.today(), undated_gap=listed.undated_gap)
    return watermark
