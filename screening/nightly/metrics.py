"""The file that Prometheus's node exporter reads."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from screening.errors import ScreeningError
from screening.store.runs import Run, RunState
from screening.store.summary import Backlog


def write_metrics(
    path: Path, run: Run, last_success: datetime | None, backlog: Backlog, listed: dict[str, int], held: int
) -> None:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"screening_{name}", meaning, labels, registry=registry)

    finished = run.finished_at or run.started_at
    for name, meaning, value in (
        (
            "last_success_timestamp_seconds",
            "End of the last good run, or 0.",
            last_success and last_success.timestamp(),
        ),
        ("last_run_timestamp_seconds", "End of the last run.", finished.timestamp()),
        ("last_run_duration_seconds", "Length of the last run.", (finished - run.started_at).total_seconds()),
        ("last_run_complete", "1 if the last run had no failure.", run.state == RunState.COMPLETE),
        ("last_run_objects_sent", "Result objects that the archive confirmed in the last run.", run.counts["sent"]),
        ("held_studies", "Studies whose results wait for a reader's signature.", held),
        ("drift_warnings", "Changes in the cameras' results.", len(run.warnings)),
    ):
        gauge(name, meaning).set(value or 0)
    for subject in ("studies", "photographs"):
        outcomes = gauge(f"last_run_{subject}", f"The last run's {subject}, by outcome.", "outcome")
        for key, count in run.counts.items():
            if key.startswith(f"{subject}_"):
                outcomes.labels(key.removeprefix(f"{subject}_")).set(count)
    waiting = gauge("backlog", "What is waiting or has failed, over all runs.", "state")
    for state, count in asdict(backlog).items():
        waiting.labels(state).set(count)
    entries = gauge("morning_list", "Entries that nobody has acknowledged yet.", "section")
    for section, count in listed.items():
        entries.labels(section).set(count)
    try:
        write_to_textfile(str(path), registry)
        # The exporter runs as another user, and the file holds only counts.
        path.chmod(0o644)
    except OSError as error:
        raise ScreeningError(f"The metrics cannot be written to {path}: {error.strerror}.") from None
