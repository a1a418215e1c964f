"""The tables that steer the nightly job: `[run]`, `[send]`, `[database]`, `[retention]` and `[monitoring]`."""

from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, field_validator

from screening.settings.clock import ClockTime
from screening.settings.section import Section

TRIAL_NOTICE = "Trial mode: results are stored for the audit, and nothing is listed, published or sent."


class RunSettings(Section):
    """How a run searches and works."""

    workers: int | None = Field(None, ge=1)
    """By default, as many as the cores that the process may use."""
    stop_at: ClockTime | None = None
    """Local time after which no further batch is begun."""
    batch_size: int = Field(16, ge=1, le=500)
    """The instances in a batch."""
    stall_timeout_s: float = Field(1200, gt=0, le=86400)
    """A worker that makes no progress for this long is killed."""
    retry_wait_s: float = Field(5, ge=0, le=3600)
    """The first wait after an outage of the archive or the database. Each further wait is twice as long."""
    max_tries: int = Field(3, ge=1, le=5)
    """How often an image may kill its worker before it is set aside."""
    first_days: int = Field(7, ge=0, le=36500)
    overlap_days: int = Field(7, ge=1, le=3650)
    sweep_days: int = Field(90, ge=1, le=3650)
    trial: bool = False
    """Store new studies' results for the audit, and list, publish and send none of them."""
    late_limit: int = Field(100, ge=0)
    """More studies with old dates than this, arriving at once, are a migration and wait for `--since`."""
    poll_s: float = Field(3, gt=0, le=3600)
    settle_s: float = Field(15, ge=0, le=3600)
    """How long a study must stay unchanged before a watch takes it."""
    compare_minutes: float = Field(15, gt=0, le=1440)
    """The time between a watch's ordinary runs."""
    charset: str | None = None
    """A DICOM term such as "GB18030", for cameras that do not declare theirs."""

    @field_validator("charset")
    @classmethod
    def _known_charset(cls, value: str | None) -> str | None:
        from pydicom.charset import python_encoding

        if value is not None and not set(value.split("\\")) <= set(python_encoding):
            raise ValueError('give a DICOM term such as "ISO_IR 144" or "GB18030"')
        return value


class Hold(StrEnum):
    """Which results stay out of other systems until a reader has signed them."""

    NONE = "none"
    BORDERLINE = "borderline"
    REFERRALS = "referrals"


class SendSettings(Section):
    """Which result objects go to the archive, and which results are held. By default nothing is sent."""

    pdf: bool = False
    sr: bool = False
    seg: bool = False
    hold: Hold = Hold.NONE

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(kind for kind in ("pdf", "sr", "seg") if getattr(self, kind))


class DatabaseSettings(Section):
    url: SecretStr | None = None
    """Of a PostgreSQL database; by default, a SQLite file in `data_dir`."""
    timeout_s: int = Field(120, ge=2, le=86400)


class RetentionSettings(Section):
    days: int | None = Field(None, ge=1, le=36500)
    """How long a study is kept after it was last assessed. By default nothing is deleted."""


class MonitoringSettings(Section):
    stale_hours: float = Field(36, gt=0, le=8760)
    log_format: Literal["text", "json"] = "text"
    metrics_file: Path | None = None
    """By default `screening.prom` in `data_dir`."""
