"""The `[cluster]` table."""

from pathlib import Path

from pydantic import Field

from screening.settings.section import Section


class ClusterSettings(Section):
    """How `screening run --cluster` reaches a Dask scheduler."""

    ca_file: Path | None = None
    """The cluster's own authority. Whoever has a certificate from it can run code there."""
    cert_file: Path | None = None
    key_file: Path | None = None
    timeout_s: float = Field(60, gt=0, le=86400)
    """The longest wait for the scheduler, or for a cluster without workers."""
