"""Logging in and out, and the guard before every other address: a login, and a CSRF token for each change."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlsplit, urlunsplit

from flask import Blueprint, Flask, abort, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException

from screening.review import accounts
from screening.review.sso import NoGroupError, Provider, SignOnError
from screening.settings.review import ReviewSettings
from screening.store import readers
from screening.store.database import Database
from screening.store.readers import Reader
from screening.store.watermark import site_digests

View = TypeVar("View", bound=Callable[..., Any])
_EXPIRED = "Your login had expired, so that was not saved. Log in, and do it again."
_OUTDATED = "This page is from an earlier login, so that was not saved. Open the page again."
_WRONG = (
    f"Wrong login or password. After {accounts.MAX_ATTEMPTS} wrong attempts, "
    f"an account is locked for {accounts.PAUSE_MINUTES} minutes."
)

logger = logging.getLogger(__name__)
pages = Blueprint("login", __name__)
manager = LoginManager()
_unattended: set[Callable[..., Any]] = set()


@dataclass(eq=False)
class Login(UserMixin):
    """Flask-Login's `current_user`."""

    id: str
    """The token in the cookie."""
    reader: Reader


@dataclass(frozen=True)
class _Access:
    """What an application logs people in with."""

    settings: ReviewSettings
    database: Database
    csrf: CSRFProtect
    provider: Provider | None


def install(app: Flask, settings: ReviewSettings, database: Database) -> None:
    """Put every address of an application behind a login."""
    with database.reading() as connection:
        (app.secret_key,) = site_digests(connection, "review cookies")
    app.config.update(
        SESSION_COOKIE_NAME="__Host-screening" if settings.url else "screening",
        SESSION_COOKIE_SECURE=settings.url is not None,
        SESSION_COOKIE_SAMESITE="Lax",  # Links from mail, and the way back from the provider, come from other sites.
        WTF_CSRF_CHECK_DEFAULT=False,  # The guard checks it, after the login.
        WTF_CSRF_TIME_LIMIT=None,
    )
    provider = Provider(app, settings.sso) if settings.sso else None
    app.extensions["access"] = _Access(settings, database, CSRFProtect(app), provider)
    manager.init_app(app)
    app.register_blueprint(pages)


def unattended(view: View) -> View:
    """Mark a view that pages call by themselves, so that calling it does not keep a login alive."""
    _unattended.add(view)
    return view


@pages.get("/login")
def form() -> ResponseReturnValue:
    if current_user.is_authenticated:
        return redirect(_own_address(request.args.get("next")), HTTPStatus.SEE_OTHER)
    return _form(_EXPIRED if "unsaved" in request.args else None)


@pages.post("/login")
def enter() -> ResponseReturnValue:
    if not _has_csrf_token():
        return _form("The form was out of date. Log in again."), HTTPStatus.BAD_REQUEST
    token = accounts.log_in(_access().database, request.form.get("login", ""), request.form.get("password", ""))
    return _admit(token, request.args.get("next"))


@pages.get("/login/sso")
def to_provider() -> ResponseReturnValue:
    provider, url = _access().provider or abort(HTTPStatus.NOT_FOUND), _access().settings.url or request.host_url
    session["next"] = _own_address(request.args.get("next"))
    # After a logout the next person at this computer must not be let in as the last one.
    return provider.redirect(url.rstrip("/") + url_for(".from_provider"), ask_again="logged_out" in session)


@pages.get("/login/sso/return")
def from_provider() -> ResponseReturnValue:
    reader = (_access().provider or abort(HTTPStatus.NOT_FOUND)).identify()
    return _admit(accounts.log_in_from_directory(_access().database, reader), session.get("next"))


@pages.post("/logout")
def leave() -> ResponseReturnValue:
    """Log out. It takes no CSRF token, so that it works from a tab of any age."""
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        abort(HTTPStatus.FORBIDDEN)
    _end_login()
    session["logged_out"] = True
    return redirect(url_for(".form")), HTTPStatus.SEE_OTHER, {"Clear-Site-Data": '"storage"'}


@pages.errorhandler(SignOnError)
def _sign_on_failed(error: SignOnError) -> ResponseReturnValue:
    if isinstance(error, NoGroupError):
        with _access().database.writing() as connection:
            readers.refuse_directory_login(connection, error.directory_id)
        session["logged_out"] = True
    else:
        logger.error("%s", error)
    return _form(str(error), session.get("next")), HTTPStatus.FORBIDDEN


@pages.before_app_request
def _guard() -> ResponseReturnValue | None:
    if request.routing_exception:  # An unknown address, or a host name that is not the page's.
        raise request.routing_exception
    if request.blueprint == pages.name or request.endpoint == "static":
        return None
    if current_user.is_authenticated and _has_csrf_token():
        return None
    problem = _OUTDATED if current_user.is_authenticated else _EXPIRED
    if request.accept_mimetypes.best == "application/json":
        login = url_for("login.form", next=_own_address(request.referrer))
        return {"error": problem, "login": login}, HTTPStatus.UNAUTHORIZED
    if current_user.is_authenticated:
        abort(HTTPStatus.BAD_REQUEST, problem)
    if request.method == "POST":
        return redirect(url_for("login.form", next=_own_address(request.referrer), unsaved=1), HTTPStatus.SEE_OTHER)
    return redirect(url_for("login.form", next=_own_address(request.url)), HTTPStatus.SEE_OTHER)


@manager.user_loader
def _load(token: str) -> Login | None:
    attended = current_app.view_functions.get(request.endpoint or "") not in _unattended
    reader = accounts.resume(_access().database, _access().settings, token, attended)
    return Login(token, reader) if reader else None


def _access() -> _Access:
    return current_app.extensions["access"]


def _has_csrf_token() -> bool:
    """Whether the request has the right token, or needs none because it changes nothing."""
    try:
        _access().csrf.protect()
    except CSRFError:
        return False
    return True


def _form(error: str | None, destination: str | None = None) -> str:
    sso = _access().provider is not None
    local = not sso or accounts.has_local_accounts(_access().database)
    destination = _own_address(destination or request.args.get("next"))
    return render_template("login.html", error=error, sso=sso, local=local, destination=destination)


def _admit(token: str | None, destination: str | None) -> ResponseReturnValue:
    if not (login := token and _load(token)):
        return _form(_WRONG), HTTPStatus.UNAUTHORIZED
    # Pages that are still open go on working for the same person, and can do nothing in another's name.
    same_person = session.get("person") == login.reader.stable_id
    _end_login(keep_pages=same_person)
    session["person"] = login.reader.stable_id
    login_user(login)
    return redirect(_own_address(destination), HTTPStatus.SEE_OTHER)


def _end_login(keep_pages: bool = True) -> None:
    if current_user.is_authenticated:
        accounts.log_out(_access().database, current_user.reader, current_user.id)
    kept = {key: session[key] for key in ("person", current_app.config["WTF_CSRF_FIELD_NAME"]) if key in session}
    session.clear()
    session.update(kept if keep_pages else {})


def _own_address(address: str | None) -> str:
    """Reduce an address to one of this application's pages; anything else becomes the first page."""
    try:
        parts = urlsplit(address or "/")
        endpoint, arguments = current_app.url_map.bind("").match(parts.path, "GET")
    except (HTTPException, ValueError):
        return "/"
    if endpoint.startswith(f"{pages.name}."):
        return "/"
    return urlunsplit(("", "", url_for(endpoint, **arguments), parts.query, ""))
