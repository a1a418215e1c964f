"""Warnings that a camera's results have changed: a dirty lens, a new operator, new firmware."""

from collections.abc import Sequence
from datetime import date, timedelta
from statistics import median

from sqlalchemy import Connection

from screening.store.summary import camera_results

RECENT_DAYS = 14
USUAL_DAYS = 180
_MOST_STUDIES = 20_000
_FEWEST = 30
# Each camera is tested every night and a patient's two eyes are alike, so the usual 0.05 would cry wolf.
_P_VALUE = 1e-4
_RATE_RISE = 0.1
_VCDR_SHIFT = 0.05


def drift_warnings(connection: Connection, today: date) -> list[str]:
    border = today - timedelta(days=RECENT_DAYS)
    recent = camera_results(connection, border + timedelta(days=1), today, _MOST_STUDIES)
    usual = camera_results(connection, border - timedelta(days=USUAL_DAYS), border, _MOST_STUDIES)
    return [
        f"Camera {name}: {change}" for name in sorted(recent) for change in drift(usual.get(name, ()), recent[name])
    ]


def drift(usual: Sequence[float | None], recent: Sequence[float | None]) -> list[str]:
    """Changes that are both large and beyond chance. A value is a vCDR, or None for an ungradable photograph."""
    if min(len(usual), len(recent)) < _FEWEST:
        return []
    from scipy import stats

    changes = []
    before, after = ([value for value in values if value is not None] for values in (usual, recent))
    old_rate, new_rate = 1 - len(before) / len(usual), 1 - len(after) / len(recent)
    table = [[len(before), len(usual) - len(before)], [len(after), len(recent) - len(after)]]
    if new_rate - old_rate >= _RATE_RISE and stats.fisher_exact(table).pvalue < _P_VALUE:
        changes.append(
            f"{new_rate:.0%} of the last {RECENT_DAYS} days' photographs were ungradable, against {old_rate:.0%} "
            "before. Check its lens, its flash and how it is used."
        )
    if min(len(before), len(after)) >= _FEWEST:
        old, new = median(before), median(after)
        if abs(new - old) >= _VCDR_SHIFT and stats.mannwhitneyu(before, after).pvalue < _P_VALUE:
            changes.append(
                f"the median vCDR of the last {RECENT_DAYS} days is {new:.2f}, against {old:.2f} before. "
                "Unless the patients or the model have changed, have a reader check its outlines."
            )
    return changes
