"""The `[mail]` table."""

from datetime import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from screening.settings.section import Section

Address = Annotated[str, Field(pattern=r"^[\w.+'=-]+@[\w.-]+$")]


class Security(StrEnum):
    STARTTLS = "starttls"
    TLS = "tls"
    NONE = "none"


class MailSettings(Section):
    """The site's SMTP server, and who gets the morning mail."""

    host: str = Field(min_length=1)
    port: int = Field(25, ge=1, le=65535)
    security: Security | None = None
    """By default STARTTLS: required with a password, and otherwise used if the server offers it."""
    ca_file: Path | None = None
    username: str | None = None
    password: SecretStr | None = None
    sender: Address
    to: tuple[Address, ...] = Field(min_length=1)
    link: str | None = None
    """By default `[review] url`, or else `reports_dir`."""
    at: time = time(6)
    """The local time at which `run --watch` sends it."""
    timeout_s: float = Field(30, gt=0, le=600)

    @field_validator("to", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _no_password_in_the_clear(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("give both username and password, or neither")
        if self.password and self.security == Security.NONE:
            raise ValueError('a password is never sent with security = "none"')
        return self
