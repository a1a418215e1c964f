"""Which part of the archive a run lists. These functions are pure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

from screening.errors import UsageError
from screening.nightly.search.rules import Horizon
from screening.pacs.archive import ALL_DAYS, Days
from screening.pacs.search.survey import too_many
from screening.settings.job import RunSettings
from screening.settings.pacs import PacsSettings
from screening.store.watermark import SearchWatermark

ROUND_DAYS = 7
"""Every study is compared at least once in this many nights."""
_AHEAD = timedelta(days=3650)
_OLDEST = 10
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class SearchPlan:
    """What one run asks the archive for."""

    since: date
    until: date
    """With `since`, the days that the run must list in full, or fail."""
    horizon: Horizon
    before: SearchWatermark
    """To be saved at once, so that a first night on which the archive is down is not forgotten."""
    after: SearchWatermark
    """To be saved once the search is complete."""
    routine: bool = False
    """It reaches from the watermark to today, and takes what is new at any date. No other search advances it."""
    whole: bool = False
    """It lists the whole archive."""
    undated: bool = False
    """It is not routine, but takes the studies without a date, which may belong to its days."""
    older: Days | None = None
    """This night's slice of an archive that is not listed whole."""
    oldest: Days | None = None
    """The days before nearly all of its studies, where a camera's clock lands when it is reset."""

    is_poll: bool = False
    refreshed: tuple[str, ...] = ()
    """The UIDs of the studies that the user wants compared, changed or not."""
    is_named: bool = False
    """Whether the user has named them, by UID or patient. That confirms that what is missing was taken out."""
    settling: tuple[str, ...] = ()
    """In a watch, the UIDs of the studies that may still be arriving."""
    settled: frozenset[str] | None = None
    """In a watch, the appearances of the studies that have stopped changing. No other news is recorded."""

    @property
    def days(self) -> Days:
        """A camera's clock may be ahead, so a search that reaches today goes on into the future."""
        return self.since, self.until + _AHEAD if self.routine or self.is_poll else self.until


def plan_days(
    watermark: SearchWatermark, rules: RunSettings, today: date, since: date | None, until: date | None
) -> SearchPlan:
    """Choose the days that must be listed. `since` and `until` are what the user asked for, if anything."""
    until = until or today
    if since and since > until:
        raise UsageError(f"--since {since} is after {'today' if until == today else f'--until {until}'}.")
    if until < today:
        since = since or date.fromordinal(max(1, until.toordinal() - rules.first_days))
        return SearchPlan(since, until, Horizon(since, since, (since, until)), watermark, watermark)

    asked = (since, until) if since else None
    # A watermark in the future was left by a wrong clock; it must not hide the days before it.
    first_day = since or today - timedelta(days=rules.first_days)
    start = watermark.start if watermark.start and watermark.start <= today else first_day
    mark = min(watermark.mark or start, today)
    sweep_from = max(start, today - timedelta(days=rules.sweep_days))
    if since is None:
        since = date.fromordinal(max(start.toordinal(), mark.toordinal() - rules.overlap_days))
        if not (watermark.swept and today - timedelta(days=ROUND_DAYS) < watermark.swept <= today):
            since = min(since, sweep_from)
    before = replace(watermark, start=start)
    horizon = Horizon(min(since, sweep_from), since, asked, watermark.listed_whole is not None)
    if since > mark:
        return SearchPlan(since, until, horizon, before, before)
    after = replace(before, mark=today, swept=today if since <= sweep_from else watermark.swept)
    return SearchPlan(since, until, horizon, before, after, routine=True)


def narrow_to_poll(plan: SearchPlan, today: date) -> SearchPlan:
    """Keep of a routine search what a watch needs every few seconds: the days from yesterday on."""
    horizon = replace(plan.horizon, recent_from=today)
    return SearchPlan(max(today - _DAY, plan.since), today, horizon, plan.before, plan.before, is_poll=True)


def plan_rest(
    plan: SearchPlan, known: Mapping[date | None, int], pacs: PacsSettings, today: date, is_misdating: bool = False
) -> SearchPlan:
    """Add to a search as much of the rest of the archive as is due. `known` counts its studies by date.

    `is_misdating` says that studies have lately come with a wrong date or none, so that more are to be expected.
    """
    total, last = sum(known.values()), plan.before.listed_whole
    if not plan.routine:
        return replace(plan, undated=total <= pacs.nightly_list_limit)
    is_due = last and not today - timedelta(days=ROUND_DAYS) < last <= today and total <= pacs.undated_search_limit
    if last is None or is_due:  # Caps are looked for afresh.
        return replace(plan, whole=True, before=replace(plan.before, longest=0))
    if total <= pacs.nightly_list_limit or pacs.is_folder or (is_misdating and total <= pacs.undated_search_limit):
        return replace(plan, whole=True)

    if total > pacs.undated_search_limit > 0:
        plan = replace(plan, after=replace(plan.after, undated_gap=too_many(pacs.undated_search_limit)))
    older = sorted((day, count) for day, count in known.items() if day and ALL_DAYS[0] <= day < plan.since)
    if plan.since <= ALL_DAYS[0]:
        return plan
    slice_end = plan.before.slice_end
    end = slice_end if slice_end and slice_end < plan.since else plan.since - _DAY
    size = max(pacs.nightly_list_limit, -(-total // ROUND_DAYS))
    first = _day_of_study(size, [each for each in reversed(older) if each[0] <= end])
    if first is None or first == older[0][0]:
        return replace(plan, older=(ALL_DAYS[0], end), after=replace(plan.after, slice_end=None))
    oldest = (ALL_DAYS[0], min(_day_of_study(_OLDEST, older) or first, first) - _DAY)
    after = replace(plan.after, slice_end=first - _DAY)
    return replace(plan, older=(first, end), oldest=oldest if oldest[0] <= oldest[1] else None, after=after)


def _day_of_study(number: int, days: list[tuple[date, int]]) -> date | None:
    """The day on which the count of studies reaches this number."""
    for day, count in days:
        number -= count
        if number <= 0:
            return day
    return None
