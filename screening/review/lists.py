"""The morning list's queues, all studies, the search, and which study comes next."""

import secrets
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from http import HTTPStatus
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel
from sqlalchemy import Connection

from screening.review import login
from screening.review.opening import hidden_sample
from screening.review.station import reader, record_view, station
from screening.store import queues
from screening.store.holds import held_studies
from screening.store.queues import GradedOutcome, Queue, Selection, Sort
from screening.store.runs import Run, RunState, is_stale, last_success, recent_runs
from screening.store.sample import BlindSample
from screening.store.search import MAX_TEXT, find_studies
from screening.store.summary import count_unscreened
from screening.store.tables import now
from screening.store.worklist import follow_ups_of

PAGE = 100
_LONGEST_ROUND = 5000
_KEPT_SEARCHES = 1000
_TABS = {
    Queue.READ: "To read",
    Queue.BOOK: "To book",
    Queue.RETAKE: "Retakes and failures",
    Queue.LIST: "Whole list",
    Queue.BLIND: "Blind sample",
    Queue.ACKNOWLEDGED: "Acknowledged",
}
_ARGUMENTS = ("queue", "sort", "descending", "outcome", "signed", "camera", "since", "until")

pages = Blueprint("lists", __name__)
_searches: OrderedDict[tuple[str, str], str] = OrderedDict()
"""What was searched for, by login and by the random name in its address. It is in memory only."""


class _Round(BaseModel):
    """Where someone is in a list."""

    ahead: list[int] = []
    """The studies that followed theirs when the list was shown."""
    seen: set[int] = set()


@pages.get("/")
def worklist() -> ResponseReturnValue:
    return _show_queue(_selection())


@pages.get("/studies")
def all_studies() -> ResponseReturnValue:
    return _show_queue(replace(_selection(), queue=Queue.EVERY))


@pages.post("/search")
def search() -> ResponseReturnValue:
    """Give a search an address that names nobody, so that Back works and no history or proxy's log has a patient."""
    name = secrets.token_urlsafe(9)
    _searches[reader().login, name] = request.form.get("text", "")[:MAX_TEXT]
    if len(_searches) > _KEPT_SEARCHES:
        _searches.popitem(last=False)
    return redirect(url_for(".found", name=name), HTTPStatus.SEE_OTHER)


@pages.get("/search/<name>")
def found(name: str) -> ResponseReturnValue:
    if (text := _searches.get((reader().login, name))) is None:
        abort(HTTPStatus.NOT_FOUND, "That search is no longer kept. Type it again.")
    with station().database.reading() as connection:
        study_ids = find_studies(connection, text, PAGE + 1)
    return _show(study_ids, hidden_sample(), searched=text, round="")


@pages.post("/next")
def following() -> ResponseReturnValue:
    """The address of the next study that is still in the queue and has not come up in this round."""
    progress, selection, sample = _Round.model_validate_json(request.data), _selection(), hidden_sample()
    if selection.queue == Queue.LIST and reader().may_sign and selection.signed is None:
        selection = replace(selection, signed=False)
    with station().database.reading() as connection:
        waiting = queues.queued_studies(connection, selection, sample, _LONGEST_ROUND)
    unseen = set(waiting) - progress.seen
    if study_id := next((each for each in (*progress.ahead, *waiting) if each in unseen), None):
        return {"address": url_for("study.show", study_id=study_id)}
    return {"address": url_for(".worklist", **_arguments()), "notice": "No other study is waiting in this list."}


@pages.get("/news")
@login.unattended
def news() -> ResponseReturnValue:
    since = request.args.get("since", now(), datetime.fromisoformat)
    with station().database.reading() as connection:
        return {"count": queues.count_new(connection, since)}


def _selection() -> Selection:
    """What the address asks for. Whatever it leaves out, or gives wrongly, has its default."""
    given = request.args
    return Selection(
        queue=given.get("queue", Queue.READ if reader().may_sign else Queue.BOOK, Queue),
        sort=given.get("sort", Sort.URGENCY, Sort),
        descending=bool(given.get("descending")),
        outcome=given.get("outcome", None, GradedOutcome),
        signed={"yes": True, "no": False}.get(given.get("signed", "")),
        camera=given.get("camera") or None,
        since=given.get("since", None, date.fromisoformat),
        until=given.get("until", None, date.fromisoformat),
    )


def _arguments() -> dict[str, Any]:
    return {name: request.args[name] for name in _ARGUMENTS if request.args.get(name)}


def _show_queue(selection: Selection) -> str:
    page, sample, opened_at = min(max(request.args.get("page", 1, int), 1), 10**6), hidden_sample(), now()
    reads_blind = reader().may_sign and station().settings.review.blind_share
    tabs = {queue: words for queue, words in _TABS.items() if queue != Queue.BLIND or reads_blind}
    with station().database.reading() as connection:
        study_ids = queues.queued_studies(connection, selection, sample, PAGE + 1, (page - 1) * PAGE)
        counts = {} if selection.queue == Queue.EVERY else queues.count_queues(connection, sample)
        cameras = [(camera, camera) for camera in queues.cameras(connection)]
        recent = study_ids if selection.queue == Queue.ACKNOWLEDGED else ()
        follow_ups = {study_id: follow_ups_of(connection, study_id) for study_id in recent}
    arguments = _arguments()
    query = "?" + url_for(".worklist", **{**arguments, "queue": selection.queue}).partition("?")[2]
    values = {"selection": selection, "page": page, "tabs": tabs, "counts": counts, "cameras": cameras}
    return _show(study_ids, sample, follow_ups, **values, arguments=arguments, round=query, opened_at=opened_at)


def _show(study_ids: Sequence[int], sample: BlindSample, follow_ups: Mapping[int, Any] = {}, **values: Any) -> str:
    shown = study_ids[:PAGE]
    with station().database.reading() as connection:
        lines, blind = queues.lines_in_order(connection, shown), sample.among(connection, shown)
        run = next(iter(recent_runs(connection, 1)), None)
        warnings, held = _warnings(connection, run), held_studies(connection)
    record_view("list_viewed", studies=shown)
    values |= {"lines": lines, "blind": blind, "more": len(study_ids) > PAGE, "follow_ups": follow_ups}
    return render_template("list.html", run=run, warnings=warnings, held=held, **values)


def _warnings(connection: Connection, run: Run | None) -> list[str]:
    """Why the list may lack studies."""
    say, warnings = station().style.say, []
    if run and run.state in (RunState.RUNNING, RunState.KILLED, RunState.STOPPED):
        warnings.append(say("list_unfinished"))
    elif is_stale(last_success(connection), station().settings.monitoring.stale_hours):
        warnings.append("There has been no good run lately, so studies may be missing here.")
    if unscreened := count_unscreened(connection):
        warnings.append(say("list_unscreened", count=unscreened))
    if run and run.problems:
        warnings += [*run.problems, say("list_problems")]
    return warnings
