"""Which days a run searches, and when it stops."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from screening.errors import UsageError
from screening.settings.job import RunSettings
from screening.store.watermark import SearchWatermark

_SWEEP_EVERY = timedelta(days=7)


@dataclass(frozen=True)
class SearchPlan:
    since: date
    until: date
    before: SearchWatermark
    """To be saved at once, so that a first night on which the archive is down is not forgotten."""
    after: SearchWatermark
    """To be saved once every day of the window has been searched."""
    routine: bool
    """It reaches from the mark to today. Other windows leave the marks alone."""


def plan_window(
    marks: SearchWatermark, rules: RunSettings, today: date, since: date | None, until: date | None
) -> SearchPlan:
    """`since` and `until` are what the user asked for, if anything."""
    until = until or today
    if since and since > until:
        raise UsageError(f"--since {since} is after {'today' if until == today else f'--until {until}'}.")
    if until < today:
        since = since or date.fromordinal(max(1, until.toordinal() - rules.first_days))
        return SearchPlan(since, until, marks, marks, routine=False)

    # SearchWatermark in the future were left by a wrong clock; they must not hide the days before them.
    first = today - timedelta(days=rules.first_days)
    start = marks.start if marks.start and marks.start <= today else since or first
    mark = min(marks.mark or start, today)
    sweep_from = max(start, today - timedelta(days=rules.sweep_days))
    if since is None:
        since = date.fromordinal(max(start.toordinal(), mark.toordinal() - rules.overlap_days))
        if not (marks.swept and today - _SWEEP_EVERY < marks.swept <= today):
            since = min(since, sweep_from)
    before = replace(marks, start=start)
    if since > mark:
        return SearchPlan(since, until, before, before, routine=False)
    return SearchPlan(
        since, until, before, SearchWatermark(start, today, today if since <= sweep_from else marks.swept), True
    )


def stop_moment(stop_at: time | None, started: datetime) -> datetime:
    """The next time that the local clock shows `stop_at`."""
    if stop_at is None:
        return datetime.max
    moment = datetime.combine(started.date(), stop_at)
    return moment if moment > started else moment + timedelta(days=1)
