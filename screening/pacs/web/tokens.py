"""Bearer tokens that are renewed, by OAuth client credentials or by a site's command."""

import json
import math
import subprocess
import time
from typing import Any
from urllib.parse import quote_plus, urlencode, urlsplit

import urllib3
from urllib3.exceptions import HTTPError

from screening.errors import ArchiveError
from screening.settings.pacs import OAuthSettings, PacsSettings, is_token
from screening.settings.tls import tls_context

_USABLE_SHARE = 0.8
_LONGEST_ANSWER = 2**20


class Tokens:
    """The current token. Neither it nor what came with it is ever quoted in a message."""

    def __init__(self, pacs: PacsSettings) -> None:
        self._pacs = pacs
        self._token = ""
        self._renew_at = -math.inf

    def current(self) -> str:
        if (asked := time.monotonic()) >= self._renew_at:
            oauth = self._pacs.oauth
            self._token, seconds = self._by_oauth(oauth) if oauth else (self._by_command(), math.inf)
            self._renew_at = asked + _USABLE_SHARE * seconds
        return self._token

    def discard(self) -> None:
        self._renew_at = -math.inf

    def _by_command(self) -> str:
        try:
            done = subprocess.run(
                self._pacs.token_command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self._pacs.timeout_s,
                encoding="ascii",
                errors="replace",
            )
        except OSError as error:
            raise ArchiveError(f"[pacs] token_command cannot be started: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise ArchiveError("[pacs] token_command did not finish within [pacs] timeout_s.") from None
        if done.returncode or not is_token(done.stdout.strip()):
            raise ArchiveError(
                f"[pacs] token_command gave no token (exit status {done.returncode}). Run it as the job's user: it "
                "must print the token and nothing else."
            )
        return done.stdout.strip()

    def _by_oauth(self, oauth: OAuthSettings) -> tuple[str, float]:
        """The token and its life in seconds, as RFC 6749 section 4.4 has it."""
        name = f"The token service at {oauth.token_url}"
        try:
            status, answer = self._post(oauth)
        except (HTTPError, OSError):
            raise ArchiveError(f"{name} cannot be reached. Check [pacs.oauth] token_url and tls.") from None
        try:
            values: dict[str, Any] = json.loads(answer)
            if status == 200 and is_token(values["access_token"]):
                return values["access_token"], float(values.get("expires_in") or math.inf)
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        raise ArchiveError(
            f"{name} gave no token (HTTP {status}). Check [pacs.oauth] client_id, client_secret and scope."
        )

    def _post(self, oauth: OAuthSettings) -> tuple[int, bytes]:
        secret = oauth.client_secret.get_secret_value()
        form = {key: value for key in ("scope", "resource", "audience") if (value := getattr(oauth, key))}
        form["grant_type"] = "client_credentials"
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        if oauth.secret_in_body:
            form |= {"client_id": oauth.client_id, "client_secret": secret}
        else:
            headers |= urllib3.make_headers(basic_auth=f"{quote_plus(oauth.client_id)}:{quote_plus(secret)}")
        url = urlsplit(oauth.token_url)
        options: dict[str, Any] = {"timeout": self._pacs.connect_timeout_s}
        if url.scheme == "https":
            options |= {
                "ssl_context": tls_context(oauth.tls, "pacs.oauth.tls"),
                "server_hostname": oauth.tls.server_name,
            }
        retries = urllib3.Retry(2, allowed_methods=None, raise_on_status=False, retry_after_max=60)
        with (
            urllib3.connection_from_url(oauth.token_url, **options) as pool,
            pool.urlopen(
                "POST", url.path or "/", urlencode(form), headers, retries, False, preload_content=False
            ) as answer,
        ):
            return answer.status, answer.read(_LONGEST_ANSWER)
