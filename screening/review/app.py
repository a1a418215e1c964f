"""The Flask application: its pages, its headers, its errors and what its templates may call."""

import logging
from datetime import date
from http import HTTPStatus
from math import isnan

from flask import Flask, Response, render_template, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException, SecurityError

from screening.diagnosis import Diagnosis
from screening.errors import ScreeningError, UsageError
from screening.outcome.signing import MAX_NOTE
from screening.report.eye import EYE_NAMES, outcome_key
from screening.report.numbers import against, limit
from screening.report.study import display_name
from screening.report.trend import describe_trend
from screening.results import Eye
from screening.review import audit, entries, lists, login, patient, photographs, study
from screening.review.station import Station
from screening.store.search import MAX_TEXT

MAX_REQUEST_BYTES = 100_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data: blob:; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

logger = logging.getLogger(__name__)


def create_app(station: Station) -> Flask:
    app, review = Flask(__name__), station.settings.review
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, TRUSTED_HOSTS=review.host_names)
    app.extensions["station"] = station
    login.install(app, review, station.database)
    for part in (lists, study, photographs, entries, patient, audit):
        app.register_blueprint(part.pages)

    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(
        {
            each.__name__: each
            for each in (against, limit, display_name, describe_trend, outcome_key, isnan, date.today)
        },
        style=station.style,
        eyes=[*Eye],
        eye_names=EYE_NAMES,
        follow_up_words=entries.FOLLOW_UP_WORDS,
        diagnosis_choices=[(each, each.words) for each in Diagnosis],
        max_note=MAX_NOTE,
        max_search=MAX_TEXT,
    )
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(ValidationError, _unreadable_request)
    app.register_error_handler(UsageError, _usage_error)
    app.register_error_handler(ScreeningError, _failure)
    return app


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-cache" if request.endpoint == "static" else "no-store"
    return response


def _http_error(error: HTTPException) -> ResponseReturnValue:
    if isinstance(error, SecurityError):
        return "This is not the page's address. Behind a proxy, set [review] url and pass the Host header on.", 400
    return _refusal(error.description or error.name, error.code or HTTPStatus.INTERNAL_SERVER_ERROR)


def _unreadable_request(_: ValidationError) -> ResponseReturnValue:
    return _refusal("Nothing was saved: the request could not be read. Load the page again.", HTTPStatus.BAD_REQUEST)


def _usage_error(error: UsageError) -> ResponseReturnValue:
    return _refusal(str(error), HTTPStatus.UNPROCESSABLE_ENTITY)


def _failure(error: ScreeningError) -> ResponseReturnValue:
    """Answer without a template, which would ask the database who is logged in."""
    logger.error("%s", error)
    message, status = f"{error} Try again, or tell the administrator.", HTTPStatus.SERVICE_UNAVAILABLE
    return ({"error": message}, status) if _wants_json() else Response(message, status, mimetype="text/plain")


def _refusal(message: str, status: int) -> ResponseReturnValue:
    return ({"error": message} if _wants_json() else render_template("refusal.html", error=message)), status


def _wants_json() -> bool:
    return request.accept_mimetypes.best == "application/json"
