"""How a site is doing, from its database alone."""

from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta

from screening.settings.site import Settings
from screening.store.database import Database
from screening.store.runs import Run, RunState, is_stale, last_success, recent_runs
from screening.store.summary import Backlog, Trouble, count_backlog, count_outcomes, list_troubles
from screening.store.worklist import count_open

_BACKLOG_WORDS = {
    "waiting": "images to retrieve",
    "overdue": "images that the archive has withheld for days",
    "set_aside": "images set aside",
    "unreadable": "unreadable images",
    "lost": "images never handed over",
    "unjudged": "studies to judge",
    "mixed": "studies that name several patients",
    "unsent": "result objects to send",
    "unwritten": "files to update in reports_dir",
}


@dataclass(frozen=True)
class Status:
    stale: bool
    last_success: datetime | None
    runs: list[Run]
    """The newest first."""
    last_week: dict[str, int]
    """Studies by outcome."""
    listed: dict[str, int]
    """The morning list's entries, by section."""
    backlog: Backlog
    troubles: list[Trouble]
    warnings: list[str]


def read_status(settings: Settings, limit: int) -> Status:
    with Database(settings) as database:
        database.require_current()
        with database.reading() as connection:
            success, runs = last_success(connection), recent_runs(connection, limit)
            return Status(
                stale=is_stale(success, settings.monitoring.stale_hours),
                last_success=success,
                runs=runs,
                last_week=count_outcomes(connection, date.today() - timedelta(days=7)),
                listed=count_open(connection),
                backlog=count_backlog(connection, settings.send.kinds),
                troubles=list_troubles(connection, settings.send.kinds, limit),
                warnings=next((run.warnings for run in runs if run.finished_at), []),
            )


def describe_status(status: Status) -> list[str]:
    success = "never" if status.last_success is None else f"{status.last_success.astimezone():%Y-%m-%d %H:%M}"
    backlog = [f"{_BACKLOG_WORDS[name]}: {count}" for name, count in asdict(status.backlog).items() if count]
    lines = [
        f"{'STALE' if status.stale else 'OK'}. Last good run: {success}.",
        f"Studies of the last week: {_tally(status.last_week)}.",
        f"On the morning list: {describe_counts(status.listed)}.",
        f"Backlog: {'; '.join(backlog) or 'none'}.",
        *(f"Warning: {warning}" for warning in status.warnings),
        "",
    ]
    for run in status.runs:
        lines += describe_run(run)
    if status.troubles:
        lines.append("")
    for trouble in status.troubles:
        instance = f", instance {trouble.instance_uid}" if trouble.instance_uid else ""
        lines += [f"{trouble.state.replace('_', ' ').capitalize()}: study {trouble.study_uid}{instance}"]
        lines += [f"  {trouble.cause}"]
    return lines


def describe_run(run: Run) -> list[str]:
    state = "running, or killed" if run.state == RunState.RUNNING else run.state
    lines = [f"Run {run.id} of {run.started_at.astimezone():%Y-%m-%d %H:%M}, for {run.since} to {run.until}: {state}."]
    for subject in ("studies", "photographs"):
        prefix = f"{subject}_"
        counts = {key.removeprefix(prefix): count for key, count in run.counts.items() if key.startswith(prefix)}
        if any(counts.values()):
            lines.append(f"  {subject.capitalize()}: {_tally(counts)}.")
    if run.counts.get("sent"):
        lines.append(f"  Result objects sent: {run.counts['sent']}.")
    if run.state == RunState.COMPLETE and len(lines) == 1:
        lines.append("  Nothing new.")
    return lines + [f"  {problem}" for problem in run.problems]


def describe_counts(listed: dict[str, int]) -> str:
    return ", ".join(f"{count} {section}{'s' * (count != 1)}" for section, count in listed.items())


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items() if count) or "none"
