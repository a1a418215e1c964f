"""Single sign-on by OpenID Connect: the code flow with PKCE, state and nonce, all of which Authlib checks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from flask import Flask
from flask.typing import ResponseReturnValue

from screening.errors import ScreeningError, UsageError
from screening.review.accounts import MAX_NAME
from screening.settings.review import SsoSettings
from screening.store.readers import Reader

_TIMEOUT_S = 15


class SignOnError(ScreeningError):
    """The provider is away, has refused, or has given an answer that cannot be trusted."""


class NoGroupError(SignOnError):
    """The provider knows the person, but they are in none of the groups that may use the page."""

    def __init__(self, directory_id: str) -> None:
        super().__init__("Your account is in none of the groups that may use this page. Ask the administrator.")
        self.directory_id = directory_id


class Provider:
    """The hospital's identity provider. It is first contacted when it is needed, so an outage stops nothing else."""

    def __init__(self, app: Flask, settings: SsoSettings) -> None:
        try:
            from authlib.integrations.flask_client import OAuth
        except ImportError:
            raise UsageError('[review.sso] needs the `sso` extra. In the checkout, run: pip install ".[sso]"') from None
        self._settings = settings
        self._client = OAuth(app).register(
            "sso",
            client_id=settings.client_id,
            client_secret=settings.client_secret and settings.client_secret.get_secret_value(),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(("openid", *settings.scopes))),
                "code_challenge_method": "S256",
                "verify": str(settings.ca_file) if settings.ca_file else True,
                "trust_env": settings.ca_file is None,  # Or REQUESTS_CA_BUNDLE would overrule it.
                "default_timeout": _TIMEOUT_S,
            },
        )

    def check(self) -> None:
        """Fetch the provider's description and keys."""
        with _plain_errors():
            self._client.fetch_jwk_set()

    def redirect(self, return_url: str, ask_again: bool) -> ResponseReturnValue:
        """Send the browser to the provider. With `ask_again`, a login that it still has there does not count."""
        with _plain_errors():
            return self._client.authorize_redirect(return_url, **({"prompt": "login"} if ask_again else {}))

    def identify(self) -> Reader:
        """Find out from the provider whom the current request's code stands for."""
        with _plain_errors():
            ours = {"aud": {"essential": True, "values": [self._settings.client_id]}}
            token = self._client.authorize_access_token(claims_options=ours)
            if not (claims := token.get("userinfo")):
                raise SignOnError("Single sign-on failed: the provider sent no ID token.")
            if self._settings.groups_claim not in claims and "userinfo_endpoint" in self._client.server_metadata:
                claims = {**self._client.userinfo(token=token), **claims}
        return reader_of(claims, self._settings)


def check_provider(settings: SsoSettings) -> str:
    Provider(Flask(__name__), settings).check()
    return f"{settings.issuer} answers, and its keys can be read. The client's secret is first tried by a login."


def reader_of(claims: Mapping[str, Any], settings: SsoSettings) -> Reader:
    """Turn verified claims into a reader or a clerk. Someone in both kinds of group is a reader."""
    directory_id, given = f"{claims['iss']}#{claims['sub']}", claims.get(settings.groups_claim)
    groups = given if isinstance(given, list) else [given]
    may_sign = any(group in settings.reader_groups for group in groups)
    if not (may_sign or any(group in settings.clerk_groups for group in groups)):
        raise NoGroupError(directory_id)
    username = _line(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    # No local login has a colon, so neither kind of account can pass for the other.
    return Reader(f"sso:{username.lower()}", _line(claims.get("name") or "") or username, may_sign, directory_id)


def _line(claim: object) -> str:
    return "".join(filter(str.isprintable, " ".join(str(claim).split())))[:MAX_NAME]


@contextmanager
def _plain_errors() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.base_client import MismatchingStateError
    from joserfc.errors import JoseError

    try:
        yield
    except MismatchingStateError:
        raise SignOnError("That sign-on is out of date, or was begun in another browser. Try again.") from None
    except (AuthlibBaseError, JoseError) as error:
        # Only the standard's codes are repeated: anyone can write a link with a sentence in their place.
        code = error.error if str(error.error).isidentifier() else "refused"
        raise SignOnError(f"Single sign-on failed ({code}). Try again, or tell the administrator.") from None
    except OSError as error:
        raise SignOnError(
            f"The sign-on provider cannot be used ({type(error).__name__}). Try again, or ask the administrator to "
            "check issuer and ca_file in [review.sso]."
        ) from None
