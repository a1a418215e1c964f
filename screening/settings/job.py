"""The tables that steer the nightly job: `[run]`, `[send]`, `[database]`, `[retention]` and `[monitoring]`."""

from datetime import time
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, field_validator

from screening.settings.section import Section


class RunSettings(Section):
    workers: int | None = Field(None, ge=1)
    """By default, as many as the cores that the process may use."""
    stop_at: time | None = None
    """Local time after which no further batch is begun."""
    batch_size: int = Field(16, ge=1, le=500)
    """Instances."""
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
    charset: str | None = None
    """A DICOM term such as "GB18030", for cameras that do not declare theirs."""

    @field_validator("charset")
    @classmethod
    def _known_charset(cls, value: str | None) -> str | None:
        from pydicom.charset import python_encoding

        if value is not None and not set(value.split("\\")) <= set(python_encoding):
            raise ValueError('give a DICOM term such as "ISO_IR 144" or "GB18030"')
        return value

    @field_validator("stop_at", mode="before")
    @classmethod
    def _clock_time(cls, value: object) -> object:
        # pydantic would take a bare 6 as six seconds past midnight.
        if isinstance(value, int | float):
            raise ValueError('write the time as "06:00"')
        return value.zfill(5) if isinstance(value, str) else value

    @field_validator("stop_at")
    @classmethod
    def _local_time(cls, value: time | None) -> time | None:
        if value is not None and value.tzinfo is not None:
            raise ValueError("give the local time, without a zone")
        return value


class Hold(StrEnum):
    """Which results stay out of other systems until a reader has signed them."""

    NONE = "none"
    BORDERLINE = "borderline"
    REFERRALS = "referrals"


class SendSettings(Section):
    """Nothing is written to the archive until a site says so."""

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
    """Since a study was last judged. By default nothing is deleted."""


class MonitoringSettings(Section):
    stale_hours: float = Field(36, gt=0, le=8760)
    log_format: Literal["text", "json"] = "text"
    metrics_file: Path | None = None
    """By default `screening.prom` in `data_dir`."""
