"""Following the studies that the archive no longer lists."""

import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from sqlalchemy import Connection

from screening.errors import ArchiveError
from screening.nightly.search.listing import Listed
from screening.nightly.search.rules import MOST_WITHDRAWN, Horizon, are_deletions, has_aged_out
from screening.pacs.archive import Survey
from screening.runtime.workers import heartbeat
from screening.store import ledger, listings
from screening.store.listings import KnownStudy
from screening.store.tables.archive import Standing

logger = logging.getLogger(__name__)

_MOST_LOOK_UPS = 200


@dataclass
class Absences:
    """The known studies that the archive has not listed, although it has listed their days in full."""

    compared: list[str] = field(default_factory=list)
    """The keys of all known studies of those days, absent or not."""
    recorded: dict[str, KnownStudy] = field(default_factory=dict)
    """The absent ones that are in the ledger, by UID."""
    held: list[str] = field(default_factory=list)
    """The keys of the absent ones that came in a flood."""


def find_absences(connection: Connection, listed: Listed) -> Absences:
    absences, keys = Absences(), set(listings.keys_of(connection, listed.studies))
    for known, study_uid in listings.expected_in(connection, listed.complete) if listed.complete else ():
        absences.compared.append(known.key)
        if known.key not in keys and study_uid:
            absences.recorded[study_uid] = known
        elif known.key not in keys and known.standing == Standing.HELD and keys:
            absences.held.append(known.key)
    return absences


def ask_for_absent(survey: Survey, absences: Absences, listed: Listed) -> list[str]:
    """Ask for absent studies by UID, as their dates may have been corrected. Returns those that the archive denies."""
    absent = absences.recorded
    # Many that have been missing for a while are not asked for every night.
    fresh = [uid for uid in absent if len(absent) <= MOST_WITHDRAWN or absent[uid].standing != Standing.MISSING]
    before, denied = len(listed.studies), []
    with suppress(ArchiveError):
        denied = ask_for(survey, fresh[:_MOST_LOOK_UPS], listed)
    listed.was_short |= len(listed.studies) > before
    return denied


def ask_for(survey: Survey, study_uids: Collection[str], listed: Listed) -> list[str]:
    """Add the studies to the listed ones. Returns those that the archive denies having."""
    denied = []
    for study_uid in (uid for uid in study_uids if uid not in listed.studies):
        if study := survey.look_up(study_uid):
            listed.studies[study_uid] = study
        else:
            denied.append(study_uid)
        heartbeat()
    return denied


def follow_absences(
    connection: Connection, absences: Absences, denied: Collection[str], listed: Listed, horizon: Horizon
) -> None:
    """Withdraw the denied studies if they were deleted. If that is in doubt, their results stand."""
    days = [study.study_date for study in listed.studies.values()]
    younger = [uid for uid in denied if not has_aged_out(absences.recorded[uid].study_date, days, horizon)]
    deleted = younger if are_deletions(len(younger), len(days)) else []
    withdraw_studies(connection, deleted)
    listings.set_standing(connection, listings.keys_of(connection, {*denied} - {*deleted}), Standing.MISSING)
    listings.set_standing(connection, absences.held, Standing.OLD)
    listings.note_compared(connection, absences.compared, date.today())


def withdraw_studies(connection: Connection, study_uids: Collection[str]) -> None:
    for study_uid in study_uids:
        ledger.withdraw(connection, study_uid)
        logger.warning("The archive has deleted a study.", extra={"fields": {"study_uid": study_uid}})
    listings.set_standing(connection, listings.keys_of(connection, study_uids), Standing.WITHDRAWN)
