"""Logging in and out. Every other address needs a login."""

from dataclasses import dataclass

from flask import Blueprint, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user

from screening.review import accounts
from screening.review.desk import Desk
from screening.store.readers import Reader

pages = Blueprint("login", __name__)
manager = LoginManager()


@dataclass(eq=False)
class Login(UserMixin):
    id: str
    """The token."""
    reader: Reader


def desk() -> Desk:
    return current_app.extensions["desk"]


@manager.user_loader
def _load(token: str) -> Login | None:
    reader = accounts.resume(desk().database, desk().settings.review, token)
    return Login(token, reader) if reader else None


@pages.before_app_request
def _require_login() -> ResponseReturnValue | None:
    if request.routing_exception:  # An unknown address, or a host name that is not the page's.
        raise request.routing_exception
    if request.endpoint in ("login.form", "login.enter", "static") or current_user.is_authenticated:
        return None
    return redirect(url_for("login.form"), 303)


@pages.get("/login")
def form() -> ResponseReturnValue:
    return render_template("login.html")


@pages.post("/login")
def enter() -> ResponseReturnValue:
    token = accounts.log_in(desk().database, request.form.get("login", ""), request.form.get("password", ""))
    if not (token and (login := _load(token))):
        error = (
            f"Wrong login or password. After {accounts.MAX_ATTEMPTS} wrong attempts, "
            f"an account is locked for {accounts.PAUSE_MINUTES} minutes."
        )
        return render_template("login.html", error=error), 401
    session.clear()
    login_user(login)
    return redirect(url_for("lists.worklist"), 303)


@pages.post("/logout")
def leave() -> ResponseReturnValue:
    accounts.log_out(desk().database, current_user.reader, current_user.id)
    session.clear()
    return redirect(url_for("login.form"), 303)
