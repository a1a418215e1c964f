"""HTTP requests to the one configured server.

The connection pool is bound to that server and reads nothing from the environment, so no proxy, .netrc file or
redirect can carry credentials or photographs anywhere else.
"""

import itertools
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Any
from urllib.parse import urlsplit

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, InvalidHeader, ReadTimeoutError, SSLError

from screening.errors import ArchiveError
from screening.pacs.faults import BrokenRequestError, stalled
from screening.pacs.web.tokens import Tokens
from screening.settings.pacs import PacsSettings
from screening.settings.tls import TlsSettings, connection_advice, tls_context

_CHUNK = 2**18
_FIRST_WAIT_S = 0.25
_RETRIES = {429: 8, 502: 3, 503: 3, 504: 3}
"""How often a request is repeated, by its status, after waits that double. Quotas are usually by the minute."""
_RETRIES_AS_TOLD = 20


@dataclass(frozen=True)
class Response:
    """An HTTP response, read to its end."""

    status: int
    headers: Mapping[str, str]
    body: bytes | None
    """None if it is over the size limit."""


class Endpoint:
    """The connection to the DICOMweb service."""

    def __init__(self, pacs: PacsSettings) -> None:
        self._pacs = pacs
        self._url = urlsplit(pacs.url)
        self.name = f"The DICOMweb service at {pacs.url}"
        # Left to itself, Orthanc would gzip every JPEG, at a tenth of the speed.
        self._headers = {"Accept-Encoding": "identity"}
        self._tokens = Tokens(pacs) if pacs.oauth or pacs.token_command else None
        if pacs.token:
            self._headers["Authorization"] = f"Bearer {pacs.token.get_secret_value()}"
        elif pacs.password is not None:
            credentials = f"{pacs.username}:{pacs.password.get_secret_value()}"
            self._headers |= urllib3.make_headers(basic_auth=credentials, basic_auth_encoding="utf-8")
        self._options: dict[str, Any] = {
            "timeout": urllib3.Timeout(connect=pacs.connect_timeout_s, read=pacs.timeout_s),
            "retries": False,
        }
        if self._url.scheme == "https":
            tls = pacs.tls or TlsSettings()
            self._options |= {"ssl_context": tls_context(tls, "pacs.tls"), "server_hostname": tls.server_name}
        self._pool = urllib3.connection_from_url(pacs.url, **self._options)

    def request(self, service: str, path: str, headers: Mapping[str, str], body: bytes | None = None) -> Response:
        """Make a GET, or a POST of `body`. A busy server is waited for, and a token that it refuses is renewed."""
        deadline = monotonic() + self._pacs.request_timeout_s
        may_renew = True
        for retries in itertools.count():
            bearer = {"Authorization": f"Bearer {self._tokens.current()}"} if self._tokens else {}
            response = self._exchange(service, path, {**headers, **bearer}, body, deadline)
            if response.status == 401 and self._tokens and may_renew:
                self._tokens.discard()
                may_renew = False
                continue
            seconds = _wait_before_retry(response, retries)
            if seconds is None or monotonic() + seconds > deadline:
                break
            sleep(seconds)
            may_renew = True
        self._check_access(response.status)
        return response

    def _exchange(
        self, service: str, path: str, headers: Mapping[str, str], body: bytes | None, deadline: float
    ) -> Response:
        """Make one HTTP request. The path may hold a patient ID, so no error repeats it."""
        try:
            with self._pool.urlopen(
                "GET" if body is None else "POST",
                self._url.path + path,
                body=body,
                headers={**self._headers, **headers},
                redirect=False,
                preload_content=False,
            ) as response:
                return Response(response.status, response.headers, self._read(response, deadline))
        except (ConnectTimeoutError, SSLError) as error:
            cause = error.__cause__ or next((arg for arg in error.args if isinstance(arg, ssl.SSLError)), None)
            advice = connection_advice(cause or OSError("The connection failed"), "pacs", "PACS")
            raise ArchiveError(f"{self.name} cannot be reached. {advice}") from None
        except (ReadTimeoutError, TimeoutError):
            raise stalled(self.name, service) from None
        except (HTTPError, OSError):
            raise BrokenRequestError(
                f"{self.name} broke off a {service} request. Unless it was restarting, check the scheme and port in "
                "[pacs] url, and whether it needs a client certificate in [pacs.tls] cert_file."
            ) from None

    def close(self) -> None:
        self._pool.close()
        self._pool = urllib3.connection_from_url(self._pacs.url, **self._options)

    def _check_access(self, status: int) -> None:
        if 300 <= status < 400:
            raise ArchiveError(
                f"{self.name} redirects (HTTP {status}), which is never followed. Set [pacs] url to the final address."
            )
        if status in (401, 407):
            raise ArchiveError(
                f"{self.name} does not accept us (HTTP {status}). Check [pacs] username and password, or the token. "
                "One that expires needs [pacs.oauth] or token_command."
            )

    def _read(self, response: urllib3.BaseHTTPResponse, deadline: float) -> bytes | None:
        body = bytearray()
        while chunk := response.read1(_CHUNK):
            body += chunk
            if len(body) > self._pacs.max_object_bytes:
                return None
            if monotonic() > deadline:
                raise TimeoutError
        return bytes(body)


def _wait_before_retry(response: Response, retries: int) -> float | None:
    """The seconds to wait, or None if the request is not to be repeated."""
    if response.status not in _RETRIES:
        return None
    with suppress(InvalidHeader, KeyError):
        told = urllib3.Retry().parse_retry_after(response.headers["Retry-After"])
        return max(told, _FIRST_WAIT_S) if retries < _RETRIES_AS_TOLD else None
    return _FIRST_WAIT_S * 2**retries if retries < _RETRIES[response.status] else None
