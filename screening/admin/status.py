"""How a site is doing, from its database alone."""

from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta

from screening.delivery.messages import outbox_kinds
from screening.delivery.unselected import count_unselected
from screening.settings.job import TRIAL_NOTICE
from screening.settings.site import Settings
from screening.store.database import Database
from screening.store.holds import held_studies
from screening.store.listings import Coverage, flood_warnings, read_coverage
from screening.store.mails import mail_failure
from screening.store.runs import Run, RunState, is_stale, last_success, recent_runs
from screening.store.summary import Backlog, Trouble, count_backlog, count_outcomes, list_troubles
from screening.store.tables import now
from screening.store.watermark import load_watermark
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
    """All that `screening status` shows."""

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
    archive: Coverage
    not_selected: dict[str, int]
    """The last week's studies that were left out, by a few words on why."""
    held: int
    """The studies whose results wait for a reader's signature."""
    held_since: datetime | None
    trial: bool


def read_status(settings: Settings, limit: int) -> Status:
    with Database(settings) as database:
        database.require_current()
        with database.reading() as connection:
            success, runs = last_success(connection), recent_runs(connection, limit)
            week_ago = date.today() - timedelta(days=7)
            drift = next((run.warnings for run in runs if run.finished_at), [])
            held, unmailed = held_studies(connection), settings.mail and mail_failure(connection)
            return Status(
                stale=is_stale(success, settings.monitoring.stale_hours),
                last_success=success,
                runs=runs,
                last_week=count_outcomes(connection, week_ago),
                listed=count_open(connection),
                backlog=count_backlog(connection, outbox_kinds(settings)),
                troubles=list_troubles(connection, outbox_kinds(settings), limit),
                warnings=drift
                + load_watermark(connection).warnings
                + flood_warnings(connection)
                + ([unmailed] if unmailed else []),
                archive=read_coverage(connection, week_ago),
                not_selected=count_unselected(connection, week_ago),
                held=len(held),
                held_since=min(held.values(), default=None),
                trial=settings.run.trial,
            )


def describe_status(status: Status) -> list[str]:
    success = "never" if status.last_success is None else f"{status.last_success.astimezone():%Y-%m-%d %H:%M}"
    backlog = [f"{_BACKLOG_WORDS[name]}: {count}" for name, count in asdict(status.backlog).items() if count]
    lines = [
        f"{'STALE' if status.stale else 'OK'}. Last good run: {success}.",
        *([TRIAL_NOTICE] if status.trial else []),
        f"Studies of the last week: {_tally(status.last_week)}.",
        f"Not selected: {'; '.join(f'{why}: {count}' for why, count in status.not_selected.items()) or 'none'}.",
        *_describe_archive(status.archive),
        f"On the morning list: {describe_counts(status.listed)}.",
        *(
            [f"Held until a reader signs: {status.held}; the oldest for {(now() - status.held_since).days} d."]
            if status.held_since
            else []
        ),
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


def _describe_archive(archive: Coverage) -> list[str]:
    line = f"Studies in the archive: {archive.studies}. Compared in the last week: {archive.compared}"
    lines = [f"{line}; all since {archive.compared_since}." if archive.compared_since else f"{line}."]
    if archive.old:
        lines.append(f"  Older than the first run, and screened only with --since: {archive.old}.")
    if archive.missing:
        lines.append(f"  Screened, and no longer listed by the archive: {archive.missing}. Their results stand.")
    return lines


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items() if count) or "none"
