"""The `[mail]` table."""

import re
from datetime import time
from email.utils import parseaddr
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from screening.settings.clock import ClockTime
from screening.settings.section import Section


def _address(text: str) -> str:
    if not (text.isprintable() and re.fullmatch(r"[^\s@]+@[\w.-]+", parseaddr(text)[1])):
        raise ValueError('give a mail address, such as "eyes@example.org" or "Eye clinic <eyes@example.org>"')
    return text.strip()


Address = Annotated[str, AfterValidator(_address)]


class Security(StrEnum):
    STARTTLS = "starttls"
    TLS = "tls"
    NONE = "none"


class MailSettings(Section):
    """The site's SMTP server, and who gets the morning mail."""

    host: str = Field(min_length=1)
    port: int = Field(25, ge=1, le=65535)
    security: Security | None = None
    """By default TLS on port 465, and elsewhere STARTTLS if there is a password or the server offers it."""
    ca_file: Path | None = None
    username: str | None = None
    password: SecretStr | None = None
    sender: Address
    to: tuple[Address, ...] = Field(min_length=1)
    link: str | None = None
    """By default `[review] url`, or else `reports_dir`."""
    at: ClockTime = time(6)
    """The local time at which `run --watch` sends it."""
    timeout_s: float = Field(30, gt=0, le=600)

    @field_validator("to", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return re.split("[,;]", value.strip(",; ")) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _no_password_in_the_clear(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("give both username and password, or neither")
        if self.password and self.security == Security.NONE:
            raise ValueError('a password is never sent with security = "none"')
        return self
