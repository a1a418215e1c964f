"""The time at which a run stops."""

from datetime import datetime, time, timedelta

from screening.errors import ScreeningError


class StoppedError(ScreeningError):
    """The site's stop time has come, or the run was told to stop."""


def stop_moment(stop_at: time | None, started: datetime) -> datetime:
    """The next time that the local clock shows `stop_at`."""
    if stop_at is None:
        return datetime.max
    moment = datetime.combine(started.date(), stop_at)
    return moment if moment > started else moment + timedelta(days=1)
