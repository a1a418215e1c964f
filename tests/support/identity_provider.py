"""A real OpenID Connect provider on loopback."""

import base64
import hashlib
from contextlib import contextmanager
from operator import attrgetter
from threading import Thread

import flask
import oidc_provider_mock
import requests
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server

# The provider's last release for Python 3.11 is written for an older Authlib. Only the server's side is adapted here.
FlaskOAuth2Request.redirect_uri = property(attrgetter("payload.redirect_uri"))
FlaskOAuth2Request.data = property(attrgetter("payload.data"))
OpenIDCode.get_client_claims = lambda self, client: {"iss": flask.request.host_url.rstrip("/")}
OpenIDCode.get_client_algorithm = lambda self, client: "RS256"
OpenIDCode.resolve_client_private_key = lambda self, client: flask.g.oidc_provider_mock_storage.jwk.as_dict(True)


class IdentityProvider:
    def __init__(self, issuer):
        self.issuer, self.asked = issuer, []
        self.settings = {"issuer": issuer, "client_id": "screening", "client_secret": "a test's secret"}
        self.settings |= {"reader_groups": ["graders"], "clerk_groups": ["bookings"]}

    def knows(self, subject, **claims):
        requests.put(f"{self.issuer}/users/{subject}", json=claims, timeout=30).raise_for_status()

    def answer(self, url, **form):
        """What the person does at the provider. Returns the address to which their browser is sent back."""
        return requests.post(url, data=form, allow_redirects=False, timeout=30).headers["Location"]


@contextmanager
def identity_provider(ssl_context=None):
    """To a browser, `localhost` is another site than the page's 127.0.0.1."""
    app = oidc_provider_mock.app(require_nonce=True)
    server = make_server("localhost", 0, app, threaded=True, ssl_context=ssl_context)
    provider = IdentityProvider(f"{'https' if ssl_context else 'http'}://localhost:{server.server_port}")

    @app.before_request
    def demand_pkce():
        """The provider itself ignores it."""
        if flask.request.path == "/oauth2/authorize":
            provider.asked.append(flask.request.args)
        elif flask.request.path == "/oauth2/token":
            digest = hashlib.sha256(flask.request.form["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
            if challenge not in [asked["code_challenge"] for asked in provider.asked]:
                flask.abort(400)

    Thread(target=server.serve_forever, args=(0.02,)).start()
    try:
        yield provider
    finally:
        server.shutdown()
        server.server_close()
