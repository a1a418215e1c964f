"""The `[review]` table."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from screening.settings.section import Section


class SsoSettings(Section):
    """The hospital's OpenID Connect provider, and which of its groups may use the page."""

    issuer: str
    client_id: str = Field(min_length=1)
    client_secret: SecretStr | None = None
    reader_groups: tuple[str, ...] = ()
    clerk_groups: tuple[str, ...] = ()
    groups_claim: str = Field("groups", min_length=1)
    scopes: tuple[str, ...] = ("profile",)
    """Those asked for besides `openid`."""
    ca_file: Path | None = None

    @field_validator("issuer")
    @classmethod
    def _encrypted(cls, value: str) -> str:
        parts = urlsplit(value)
        local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        if not (local or (parts.scheme == "https" and parts.hostname)) or "/.well-known/" in value:
            raise ValueError('give the provider\'s issuer, such as "https://login.example.org/realms/hospital"')
        return value

    @model_validator(mode="after")
    def _someone_may_enter(self) -> Self:
        if not (self.reader_groups or self.clerk_groups):
            raise ValueError("name at least one group in reader_groups or clerk_groups, or everyone is refused")
        return self


class ReviewSettings(Section):
    """Where the review page listens, and how people log in to it."""

    host: IPv4Address = IPv4Address("127.0.0.1")
    port: int = Field(8050, ge=0, le=65535)
    """0 takes any free one."""
    url: str | None = None
    """Where readers reach it through a TLS proxy."""
    idle_minutes: float = Field(30, gt=0, le=1440)
    login_hours: float = Field(12, gt=0, le=168)
    blind_share: float = Field(0.02, ge=0, le=1)
    """The share of cleared studies that readers read blind."""
    sso: SsoSettings | None = None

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
        """The names that a browser may use, so that no other site's name can be pointed at the page."""
        return [str(urlsplit(self.url).hostname)] if self.url else [str(self.host), "localhost"]
