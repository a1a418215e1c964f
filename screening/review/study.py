"""One study: looking at it, redrawing its outlines, and signing it."""

from typing import Annotated

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from screening.delivery.assessing import StudyChangedError
from screening.delivery.publishing import FolderError, update_folder
from screening.errors import UsageError
from screening.outcome.record import StudyRecord
from screening.outcome.signing import MAX_NOTE, Draft
from screening.results import StudyOutcome
from screening.review.cards import cards_of
from screening.review.desk import Clicks, desk
from screening.review.lists import ROW
from screening.store import audit, overview
from screening.store.photographs import load_study
from screening.store.reports import current_pdf

_Points = Annotated[tuple[tuple[FiniteFloat, FiniteFloat], ...], Field(min_length=4, max_length=4)]
_CHANGES: TypeAdapter[dict[int, Clicks]] = TypeAdapter(dict[int, tuple[_Points | None, _Points | None]])

pages = Blueprint("study", __name__, url_prefix=f"/studies/<{ROW}:study_id>")


@pages.get("")
def show(study_id: int) -> ResponseReturnValue:
    return _page(desk().draft(_open(study_id, "study_viewed"), {}))


@pages.get("/next")
def onward(study_id: int) -> ResponseReturnValue:
    with desk().database.reading() as connection:
        following = overview.next_unsigned(connection, study_id)
    if following is None:
        flash("No other study on the list is waiting for a signature.")
    return redirect(url_for(".show", study_id=following) if following else url_for("lists.worklist"), 303)


@pages.get("/report.pdf")
def report(study_id: int) -> ResponseReturnValue:
    record = _open(study_id, "report_viewed")
    with desk().database.reading() as connection:
        found = current_pdf(connection, study_id)
    if record.due or found is None:
        abort(404, "This study has no report at present.")
    return Response(found, mimetype="application/pdf")


@pages.post("/preview")
def preview(study_id: int) -> ResponseReturnValue:
    """The page without its pictures, from which the script takes the parts that have changed. It saves nothing."""
    try:
        return _page(_submitted(_open(study_id, "outlines_redrawn")), with_pictures=False)
    except (UsageError, StudyChangedError) as error:
        return Response(str(error), 422, mimetype="text/plain")


@pages.post("")
def sign(study_id: int) -> ResponseReturnValue:
    record, outcome = _open(study_id, "study_viewed"), request.form.get("outcome", type=StudyOutcome)
    draft = None
    try:
        draft = _submitted(record)
        if outcome is None:
            raise UsageError("Choose an outcome.")
        desk().sign(draft, current_user.reader, outcome, request.form.get("note", ""), "acknowledge" in request.form)
    except StudyChangedError as error:
        return _page(desk().draft(_open(study_id, "study_viewed"), {}), str(error)), 409
    except UsageError as error:
        changes = request.form.get("changes") if draft else None
        return _page(draft or desk().draft(record, {}), str(error), chosen=outcome, changes=changes), 422
    queued = ", and the next run sends it to the PACS" if desk().settings.send.pdf else ""
    flash(f"Signed. The amended report is stored{queued}.")
    try:
        update_folder(desk().database, desk().settings.reports_dir)
    except FolderError as error:
        flash(f"{error} The old report may still be there until the next run.", "error")
    return redirect(url_for(".show", study_id=study_id), 303)


def _open(study_id: int, action: str) -> StudyRecord:
    """Nothing of a study is shown without an entry in the audit."""
    with desk().database.reading() as connection:
        record = load_study(connection, study_id)
    if record is None:
        abort(404, "This study is not on record. It may have been erased, or have expired.")
    with desk().database.writing() as connection:
        audit.record(connection, action, study_id, current_user.reader.login)
    return record


def _submitted(record: StudyRecord) -> Draft:
    if not current_user.reader.may_sign:
        abort(403, "This account may look and acknowledge, but not correct or sign.")
    if request.form.get("version", type=int) != record.version:
        raise StudyChangedError
    try:
        changes = _CHANGES.validate_json(request.form.get("changes") or "{}")
    except ValidationError:
        raise UsageError("The points could not be read. Load the page again.") from None
    return desk().draft(record, changes)


def _page(draft: Draft, error: str | None = None, with_pictures: bool = True, **kept: object) -> str:
    with desk().database.reading() as connection:
        line = overview.line_of(connection, draft.record.id)
    values = {"draft": draft, "cards": cards_of(draft), "line": line, "max_note": MAX_NOTE, **kept}
    return render_template("study.html", error=error, with_pictures=with_pictures, **values)
