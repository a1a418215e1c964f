"""The morning list, all studies, and a search."""

from collections.abc import Callable, Iterator
from datetime import date

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from sqlalchemy import Connection

from screening.review.desk import desk
from screening.store import audit, overview, worklist
from screening.store.overview import Line
from screening.store.runs import is_stale, last_success, recent_runs

PAGE = 100
ROW = "int(min=1, max=2147483647)"
"""Matches a row's number in an address."""

pages = Blueprint("lists", __name__)


@pages.get("/", endpoint="worklist")
def morning_list() -> ResponseReturnValue:
    section = request.args.get("section", type=worklist.Section)
    return _show(lambda connection, limit, offset: overview.open_lines(connection, limit, offset, section), section)


@pages.get("/studies")
def all_studies() -> ResponseReturnValue:
    return _show(overview.newest_lines)


@pages.post("/search")
def search() -> ResponseReturnValue:
    """By POST, which keeps the patient's ID out of addresses and so out of histories and proxies' logs."""
    text = request.form.get("text", "").strip()
    return _show(lambda connection, limit, _: overview.matching_lines(connection, text, limit) if text else iter(()))


@pages.post(f"/acknowledge/<{ROW}:number>")
def acknowledge(number: int) -> ResponseReturnValue:
    with desk().database.writing() as connection:
        done = worklist.acknowledge(connection, worklist.numbered([number]), current_user.reader.login)
    if done:
        flash(str(number), "acknowledged")
    else:
        flash(f"Number {number} was not acknowledged: someone else has done so, or its study has changed.", "error")
    return redirect(url_for(".worklist", section=request.form.get("section", type=worklist.Section)), 303)


@pages.post(f"/put-back/<{ROW}:number>")
def put_back(number: int) -> ResponseReturnValue:
    with desk().database.writing() as connection:
        done = worklist.put_back(connection, worklist.numbered([number]), current_user.reader.login)
    flash(f"Number {number} is on the list again." if done else f"Number {number} had changed already.")
    return redirect(url_for(".worklist"), 303)


def _show(find: Callable[[Connection, int, int], Iterator[Line]], section: str | None = None) -> str:
    page, database = min(max(request.args.get("page", 1, int), 1), 10**6), desk().database
    with database.reading() as connection:
        lines = [*find(connection, PAGE + 1, (page - 1) * PAGE)]
        counts, runs = worklist.count_open(connection), recent_runs(connection, 1)
        stale = is_stale(last_success(connection), desk().settings.monitoring.stale_hours)
    with database.writing() as connection:
        shown = [line.study_id for line in lines[:PAGE]]
        audit.record(connection, "list_viewed", None, current_user.reader.login, studies=shown)
    state = {"counts": counts, "run": runs[0] if runs else None, "stale": stale, "today": date.today()}
    return render_template("list.html", lines=lines[:PAGE], page=page, more=len(lines) > PAGE, section=section, **state)
