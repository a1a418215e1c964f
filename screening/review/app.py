"""The Flask application: its guards, its headers and what its templates may call."""

import logging

from flask import Flask, Response, render_template
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException, SecurityError

from screening.errors import ScreeningError
from screening.report.numbers import against, limit
from screening.report.study import display_name
from screening.report.style import load_style
from screening.report.trend import describe_trend
from screening.review import lists, login, study
from screening.review.cards import STRUCTURES, data_url
from screening.review.desk import Desk
from screening.store.watermark import site_digests

MAX_REQUEST_BYTES = 100_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

logger = logging.getLogger(__name__)


def create_app(desk: Desk) -> Flask:
    app, review = Flask(__name__), desk.settings.review
    with desk.database.reading() as connection:
        (app.secret_key,) = site_digests(connection, "review cookies")
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        TRUSTED_HOSTS=review.host_names,
        SESSION_COOKIE_NAME="__Host-screening" if review.url else "screening",
        SESSION_COOKIE_SECURE=review.url is not None,
        SESSION_COOKIE_SAMESITE="Strict",
        WTF_CSRF_TIME_LIMIT=None,  # A token ends with its login.
    )
    app.extensions["desk"] = desk
    CSRFProtect(app)
    login.manager.init_app(app)
    for part in (login, lists, study):
        app.register_blueprint(part.pages)

    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    helpers = {each.__name__: each for each in (against, limit, display_name, describe_trend, data_url)}
    app.jinja_env.globals.update(helpers, style=load_style(desk.settings.report), structures=STRUCTURES)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(ScreeningError, _failure)
    return app


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _refusal(error: HTTPException) -> ResponseReturnValue:
    if isinstance(error, SecurityError):
        return "This is not the page's address. Behind a proxy, set [review] url and pass the Host header on.", 400
    expired = isinstance(error, CSRFError)
    message = "The form has expired, and nothing was saved. Open the page again." if expired else error.description
    return render_template("refusal.html", error=message), error.code or 500


def _failure(error: ScreeningError) -> ResponseReturnValue:
    """Without a template, which would ask the database who is logged in."""
    logger.error("%s", error)
    return Response(f"{error} Try again, or tell the administrator.", 503, mimetype="text/plain")
