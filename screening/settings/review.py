"""The `[review]` table."""

from ipaddress import IPv4Address
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from screening.settings.section import Section


class ReviewSettings(Section):
    host: IPv4Address = IPv4Address("127.0.0.1")
    port: int = Field(8050, ge=0, le=65535)
    """0 takes any free one."""
    url: str | None = None
    """Where readers reach it through a TLS proxy."""
    idle_minutes: float = Field(30, gt=0, le=1440)
    login_hours: float = Field(12, gt=0, le=168)

    @field_validator("url")
    @classmethod
    def _a_whole_https_host(cls, value: str | None) -> str | None:
        parts = urlsplit(value or "")
        if value is not None and (parts.scheme != "https" or not parts.hostname or parts.path.strip("/")):
            raise ValueError('give the proxy\'s address without a path, such as "https://screening.example.org"')
        return value

    @model_validator(mode="after")
    def _no_passwords_in_the_clear(self) -> Self:
        if not self.host.is_loopback and self.url is None:
            raise ValueError("off loopback the page needs a TLS proxy in front of it; set review.url to its address")
        return self

    @property
    def host_names(self) -> list[str]:
        """Those that a browser may use, so that no other site's name can be pointed at the page."""
        return [str(urlsplit(self.url).hostname)] if self.url else [str(self.host), "localhost"]
