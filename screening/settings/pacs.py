"""The `[pacs]` and `[select]` tables."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from screening.settings.section import Section
from screening.settings.tls import TlsSettings

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_URL = r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?"
_REQUIRED = {
    "c-get": ("host", "called_ae"),
    "c-move": ("host", "called_ae"),
    "dicomweb": ("url",),
    "folder": ("folder",),
}


def _ae_title(title: str) -> str:
    title = title.strip()
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable() and "\\" not in title):
        raise ValueError("An AE title has 1 to 16 ASCII characters and no backslash.")
    return title


def is_token(text: str) -> bool:
    return bool(text) and text.isascii() and text.isprintable()


def _is_unencrypted(address: str) -> bool:
    url = urlsplit(address)
    return url.scheme == "http" and url.hostname not in _LOOPBACK


def _token_url(url: str) -> str:
    if not re.fullmatch(_URL, url):
        raise ValueError("Give the token endpoint, such as https://login.example.org/oauth2/token.")
    return url


def _service_url(url: str) -> str:
    if re.match(r"[^/]*//[^/]*@", url):
        raise ValueError("Give credentials as username and password, not in the URL, which appears in messages.")
    if url and not re.fullmatch(_URL, url):
        raise ValueError("Give the root of the DICOMweb service, such as https://pacs.example.org/dicom-web.")
    return url.rstrip("/")


AeTitle = Annotated[str, AfterValidator(_ae_title)]
Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=86400)]
Patterns = tuple[Annotated[str, Field(min_length=1)], ...]


class ListenerSettings(Section):
    """Where a C-MOVE delivers, under the title `calling_ae`, and who may deliver there."""

    host: str | None = Field(None, min_length=1)
    """By default the one local address through which the archive is reached."""
    port: Port = 11112
    peer_hosts: Patterns = ()
    """By default the archive's `host`."""
    peer_aes: tuple[AeTitle, ...] = ()
    """By default the archive's `called_ae`."""


class OAuthSettings(Section):
    """The client credentials with which a DICOMweb token is got and renewed."""

    token_url: Annotated[str, AfterValidator(_token_url)]
    client_id: str = Field(min_length=1)
    client_secret: SecretStr
    scope: str = ""
    resource: str = ""
    audience: str = ""
    secret_in_body: bool = False
    """Send the credentials as form fields, for a service that does not take them by basic authentication."""
    tls: TlsSettings = TlsSettings()


class PacsSettings(Section):
    """Where photographs come from, and where results go."""

    protocol: Literal["c-get", "c-move", "dicomweb", "folder"] = "c-get"

    host: str = ""
    port: Port = 104
    called_ae: Annotated[str, AfterValidator(lambda title: title and _ae_title(title))] = ""
    calling_ae: AeTitle = "SCREENING"
    listener: ListenerSettings = ListenerSettings()

    url: Annotated[str, AfterValidator(_service_url)] = ""
    username: str | None = Field(None, pattern=r"^[^:]+$")
    password: SecretStr | None = None
    token: SecretStr | None = None
    token_command: tuple[str, ...] = ()
    """A program and its arguments. It prints a token."""
    oauth: OAuthSettings | None = None
    allow_plain_credentials: bool = False

    folder: Path | None = None
    send_folder: Path | None = None

    tls: TlsSettings | None = None
    connect_timeout_s: Seconds = 30
    timeout_s: Seconds = 120
    """The longest wait for one answer or one object."""
    request_timeout_s: Seconds = 900
    """The longest that one request may take, however busy the archive seems."""
    max_object_mb: int = Field(256, ge=1)
    max_associations: int = Field(2, ge=1)
    undated_search_limit: int = Field(100_000, ge=0)
    """How many studies may be listed in search of those without a date. Zero switches that search off."""
    nightly_list_limit: int = Field(1000, ge=1)
    """An archive with more studies is not listed whole by every run, but in slices of about this many."""

    @property
    def parallel_retrieves(self) -> int:
        """How many processes may retrieve at once.

        The archive knows one port for our AE title, and a process holds it for the length of a `retrieve` call, so
        C-MOVE allows one. Finding and sending do not use the port.
        """
        return 1 if self.protocol == "c-move" else self.max_associations

    @property
    def is_folder(self) -> bool:
        return self.protocol == "folder"

    @property
    def max_object_bytes(self) -> int:
        return self.max_object_mb * 2**20

    @model_validator(mode="after")
    def _suits_the_protocol(self) -> Self:
        if missing := [key for key in _REQUIRED[self.protocol] if not getattr(self, key)]:
            raise ValueError(f'protocol = "{self.protocol}" needs {" and ".join(missing)}.')
        for key, protocol in (("url", "dicomweb"), ("folder", "folder"), ("send_folder", "folder")):
            if getattr(self, key) and self.protocol != protocol:
                raise ValueError(f'{key} needs protocol = "{protocol}".')
        if self.tls and self.url.startswith("http:"):
            raise ValueError("[pacs.tls] needs a url that starts with https.")
        if self.tls and self.protocol == "c-move" and not (self.tls.cert_file and self.tls.ca_file):
            raise ValueError("C-MOVE over TLS needs cert_file and ca_file: the listener is a TLS server.")
        return self

    @model_validator(mode="after")
    def _credentials_are_safe(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("Give both username and password.")
        given = [key for key in ("username", "token", "token_command", "oauth") if getattr(self, key) not in (None, ())]
        if given and self.protocol != "dicomweb":
            raise ValueError(f'{given[0]} needs protocol = "dicomweb".')
        if len(given) > 1:
            raise ValueError(f"Give {given[0]} or {given[1]}, not both.")
        if self.token is not None and not is_token(self.token.get_secret_value()):
            raise ValueError("A token is one line of ASCII.")
        urls = [self.url, *([self.oauth.token_url] if self.oauth else [])]
        if given and any(map(_is_unencrypted, urls)) and not self.allow_plain_credentials:
            raise ValueError("Over http, credentials travel unencrypted. Use https, or set allow_plain_credentials.")
        return self


class SelectSettings(Section):
    """Which photographs are screened. A pattern matches a whole value in any case; `*` and `?` are wildcards."""

    stations: Patterns = ()
    institutions: Patterns = ()
    descriptions: Patterns = ()
    """Of the study or the series."""
    exclude_descriptions: Patterns = ()
    min_age: int = Field(18, ge=0)
    max_age: int | None = Field(None, ge=0)
    """In whole years on the day of the study. An unknown age is screened."""
    vl_photographic: bool | Patterns = False
    secondary_capture: bool | Patterns = False
    """True, or the stations whose objects of this class are photographs of the fundus."""
    modalities: tuple[Annotated[str, Field(pattern=r"^[A-Z0-9_]{1,16}$")], ...] | None = None
    """Those that are searched for. By default they follow the classes; an empty list is every modality."""

    @model_validator(mode="after")
    def _ages_are_in_order(self) -> Self:
        if self.max_age is not None and self.max_age < self.min_age:
            raise ValueError("max_age is below min_age, so nobody would be screened.")
        return self
