"""Counts for people and for monitoring. Each is answered from an index, however large the tables are."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Select, case, func, select

from screening.results import Outcome, StudyOutcome
from screening.store.listings import count_left_out
from screening.store.photographs import CURRENT
from screening.store.tables import (
    FAILED,
    WAITING,
    InstanceState,
    ObjectState,
    instances,
    now,
    outbox,
    photographs,
    reports,
    stale_files,
    studies,
)

GRACE = timedelta(days=3)
"""For this long, an instance that the archive does not hand over fails each run. After that it is only listed."""
_LEFT_OUT = ~(
    select(reports.c.id).where(reports.c.study_id == studies.c.id).exists() | studies.c.undrawn | studies.c.trial
)


@dataclass(frozen=True)
class Backlog:
    """What is waiting or has failed, over all runs."""

    waiting: int
    """Instances that are still to be retrieved, other than the overdue ones."""
    overdue: int
    set_aside: int
    unreadable: int
    lost: int
    unjudged: int
    mixed: int
    unsent: int
    unwritten: int
    """Reports to draw, and files to write to reports_dir or to remove from it."""


@dataclass(frozen=True)
class Trouble:
    """An instance or a result object that an administrator may want to look up."""

    state: str
    study_uid: str
    instance_uid: str | None
    cause: str


def count_backlog(connection: Connection, kinds: Collection[str]) -> Backlog:
    def count(*conditions: Any) -> int:
        return connection.execute(select(func.count()).where(*conditions)).scalar_one()

    states = _grouped(connection, select(instances.c.state).where(instances.c.state.in_((*WAITING, *FAILED))))
    overdue = count(instances.c.state.in_(WAITING), instances.c.failing_since < now() - GRACE)
    return Backlog(
        waiting=sum(states.get(state, 0) for state in WAITING) - overdue,
        overdue=overdue,
        set_aside=states.get(InstanceState.SET_ASIDE, 0),
        unreadable=states.get(InstanceState.UNREADABLE, 0),
        lost=states.get(InstanceState.LOST, 0),
        unjudged=count_unscreened(connection),
        mixed=count(studies.c.mixed.is_(True)),
        unsent=count(outbox.c.state == ObjectState.UNSENT, outbox.c.kind.in_(kinds)),
        unwritten=count(studies.c.undrawn.is_(True))
        + count(reports.c.unwritten.is_(True))
        + count(stale_files.c.id.is_not(None)),
    )


def count_undelivered(connection: Connection, kinds: Collection[str], since: datetime) -> int:
    """The result objects that a run should have sent. One that a reader's signature has added meanwhile is not."""
    owed = (outbox.c.created_at < since) | (outbox.c.tries > 0)
    unsent = select(func.count()).where(outbox.c.state == ObjectState.UNSENT, outbox.c.kind.in_(kinds), owed)
    return connection.execute(unsent).scalar_one()


def count_unscreened(connection: Connection) -> int:
    """The studies that the archive has listed and that no run has assessed as they are now."""
    return connection.execute(select(func.count()).where(studies.c.due.is_(True))).scalar_one()


def count_work(connection: Connection, since: datetime) -> dict[str, int]:
    """What has been done since a run began."""
    assessed = studies.c.judged_at >= since
    by_study = _grouped(connection, select(studies.c.outcome).where(assessed))
    by_photograph = _grouped(connection, select(photographs.c.outcome).where(photographs.c.analysed_at >= since))
    by_photograph[Outcome.ERROR] = connection.execute(
        select(func.count()).where(instances.c.state.in_(FAILED), instances.c.read_at >= since)
    ).scalar_one()
    return {
        **{f"studies_{outcome}": by_study.get(outcome, 0) for outcome in StudyOutcome},
        **{f"photographs_{outcome}": by_photograph.get(outcome, 0) for outcome in Outcome},
        "mixed": connection.execute(select(func.count()).where(assessed, studies.c.mixed.is_(True))).scalar_one(),
        "sent": connection.execute(select(func.count()).where(outbox.c.sent_at >= since)).scalar_one(),
    }


def count_outcomes(connection: Connection, since: date) -> dict[str, int]:
    """Count the studies dated from that day on, by outcome."""
    found = _grouped(connection, select(studies.c.outcome).where(studies.c.study_date >= since))
    return {outcome.value: found.get(outcome, 0) for outcome in StudyOutcome}


def count_holdings(connection: Connection, since: date, until: date) -> tuple[dict[str, int], dict[str, int]]:
    """The studies that the archive listed for these days, and their instances. Each is counted exactly once."""
    listed = studies.c.study_date.between(since, until) | studies.c.study_date.is_(None)
    fate = case((studies.c.due, "waiting"), (_LEFT_OUT, "left_out"), else_=studies.c.outcome)
    fates = select(fate.label("fate")).where(listed, ~studies.c.withdrawn).subquery()
    by_fate = _grouped(connection, select(fates.c.fate))
    by_fate["left_out"] = by_fate.get("left_out", 0) + count_left_out(connection, since).total()
    states = _grouped(connection, select(instances.c.state).join(studies).where(listed))
    groups = {"done": (InstanceState.DONE, InstanceState.STALE), "failed": FAILED, "waiting": (InstanceState.PENDING,)}
    return (
        {name: by_fate.get(name, 0) for name in (*StudyOutcome, "left_out", "waiting")},
        {name: sum(states.get(state, 0) for state in group) for name, group in groups.items()},
    )


def count_skipped_studies(connection: Connection, since: date) -> Counter[str]:
    """The studies dated from that day on whose retrieved headers left them out, by the text of the reason."""
    left_out = select(studies.c.id).where(
        studies.c.study_date >= since, _LEFT_OUT, ~studies.c.due, ~studies.c.withdrawn
    )
    query = select(instances.c.study_id, photographs.c.reasons).join(photographs, CURRENT)
    rows = connection.execute(query.where(instances.c.study_id.in_(left_out), photographs.c.outcome == Outcome.SKIPPED))
    return Counter({study_id: reasons[0]["text"] for study_id, reasons in rows}.values())


def list_troubles(connection: Connection, kinds: Collection[str], limit: int) -> list[Trouble]:
    """List the newest `limit` troubles of each sort."""
    troubles = []
    for states in ((InstanceState.SET_ASIDE,), WAITING, (InstanceState.LOST,), (InstanceState.UNREADABLE,)):
        query = select(instances.c.state, studies.c.study_uid, instances.c.instance_uid, instances.c.failure)
        query = query.join_from(instances, studies).where(instances.c.state.in_(states), instances.c.failure != "")
        troubles += [Trouble(*row) for row in connection.execute(query.order_by(instances.c.id.desc()).limit(limit))]

    query = select(outbox.c.state, studies.c.study_uid, outbox.c.instance_uid, outbox.c.failure).join(studies)
    query = query.where(outbox.c.state == ObjectState.UNSENT, outbox.c.kind.in_(kinds), outbox.c.failure != "")
    troubles += [Trouble(*row) for row in connection.execute(query.order_by(outbox.c.id.desc()).limit(limit))]

    mixed = select(studies.c.study_uid).where(studies.c.mixed.is_(True)).order_by(studies.c.id.desc()).limit(limit)
    cause = "Its images name different patients. Correct it in the archive; the next run follows."
    return troubles + [Trouble("mixed", uid, None, cause) for uid in connection.scalars(mixed)]


def camera_results(connection: Connection, since: date, until: date, limit: int) -> dict[str, list[float | None]]:
    """Each camera's vCDRs in the newest studies of a range, with None for an ungradable photograph."""
    dated = select(studies.c.id).where(studies.c.study_date.between(since, until))
    newest = dated.order_by(studies.c.study_date.desc()).limit(limit)
    query = select(instances.c.camera, photographs.c.vcdr).join(photographs, CURRENT)
    query = query.where(instances.c.study_id.in_(newest), photographs.c.outcome != Outcome.SKIPPED)
    cameras: dict[str, list[float | None]] = {}
    for camera, vcdr in connection.execute(query):
        cameras.setdefault(camera, []).append(vcdr)
    return cameras


def _grouped(connection: Connection, query: Select[Any]) -> dict[str, int]:
    counted = query.add_columns(func.count()).group_by(*query.selected_columns)
    return {row[0]: row[1] for row in connection.execute(counted)}
