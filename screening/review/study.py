"""One study: looking at it, previewing a reader's corrections, signing it, and its report."""

from dataclasses import replace
from http import HTTPStatus
from typing import Annotated

from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from screening.delivery.assessing import StudyChangedError, sign_study
from screening.delivery.drawing import draw_report
from screening.delivery.publishing import update_folder
from screening.errors import ScreeningError, UsageError
from screening.outcome.signing import clean_note
from screening.results import StudyOutcome
from screening.review import entries
from screening.review.edits import Edit, with_edits
from screening.review.opening import OpenStudy, open_study
from screening.review.photographs import last_visits
from screening.review.station import ROW, reader, render_part, station
from screening.review.view import panels_of, scene_for, spare_panels, view_of, view_with_parts
from screening.store.diagnoses import diagnoses_of
from screening.store.reports import current_pdf
from screening.store.tables import now
from screening.store.worklist import follow_ups_of

pages = Blueprint("study", __name__, url_prefix=f"/studies/<{ROW}:study_id>")


class _Preview(BaseModel):
    edits: dict[str, Edit] = {}


class _Decision(_Preview):
    """What a reader signs."""

    version: int
    blind: bool
    """These two say how the study was shown to them."""
    token: Annotated[str, Field(pattern=r"^[\w-]{8,64}$")]
    outcome: StudyOutcome
    note: str = ""
    acknowledge: bool = False
    accepts_codes: bool = False
    """Whether they have been warned of the note's characters that the report cannot print."""


@pages.get("")
def show(study_id: int) -> ResponseReturnValue:
    study = open_study(study_id, "study_viewed")
    panels = panels_of(study)
    with station().database.reading() as connection:
        follow_ups, diagnoses = follow_ups_of(connection, study_id), diagnoses_of(connection, [study_id])
    return render_template(
        "study/page.html",
        study=study,
        panels=[(panel, scene_for(study, panel)) for panel in panels + spare_panels(panels)],
        view=view_of(study, panels),
        has_last_visit=bool(last_visits(study)),
        follow_ups=follow_ups,
        diagnoses=diagnoses.get(study_id, {}),
    )


@pages.get("/report.pdf")
def report(study_id: int) -> ResponseReturnValue:
    study = open_study(study_id, "report_viewed")
    if study.blind:
        abort(HTTPStatus.FORBIDDEN, "This study is in the blind sample. Its report opens once it is signed.")
    with station().database.reading() as connection:
        pdf = current_pdf(connection, study_id)
    if study.draft.record.due or pdf is None:
        abort(HTTPStatus.NOT_FOUND, "This study has no report at present.")
    return Response(pdf, mimetype="application/pdf")


@pages.post("/preview")
def preview(study_id: int) -> ResponseReturnValue:
    """What the rules make of a reader's corrections. It saves nothing."""
    study = _open_to_sign(study_id, "outlines_redrawn")
    return view_with_parts(_edited(study, _Preview.model_validate_json(request.data)))


@pages.post("/sign")
def sign(study_id: int) -> ResponseReturnValue:
    """Sign a decision. Sending the same one again gives the same answer, and signs nothing."""
    study, decision = _open_to_sign(study_id, "study_viewed"), _Decision.model_validate_json(request.data)
    if not _is_signed(study, decision):
        try:
            if refusal := _sign(study, decision):
                return refusal, HTTPStatus.UNPROCESSABLE_ENTITY
        except StudyChangedError as error:
            return {"error": str(error), "changed": True}, HTTPStatus.CONFLICT
    problem = _publish(study_id)
    study = open_study(study_id, None)
    view = view_with_parts(study)
    view["parts"] |= entries.entry_parts(study.line)
    confirmation = render_part("study/decision.html", "confirmation", study.line, decision.outcome).unescape()
    return {**view, "notice": f"{confirmation} {problem}".strip()}


def _open_to_sign(study_id: int, action: str) -> OpenStudy:
    if not reader().may_sign:
        abort(HTTPStatus.FORBIDDEN, "This account may look and acknowledge, but not correct or sign.")
    return open_study(study_id, action)


def _edited(study: OpenStudy, sent: _Preview) -> OpenStudy:
    """The study with the reader's edits. A blind read takes none: the rules' answer would give the model's away."""
    return study if study.blind else replace(study, draft=with_edits(study.draft, sent.edits, station().redraw))


def _is_signed(study: OpenStudy, decision: _Decision) -> bool:
    review = study.standing.review
    return review is not None and (review.token, review.reader_id) == (decision.token, reader().stable_id)


def _sign(study: OpenStudy, decision: _Decision) -> dict[str, object] | None:
    """Store the signature, or return what the reader has to change first."""
    if (decision.version, decision.blind) != (study.draft.record.version, study.blind):
        raise StudyChangedError
    draft, who = _edited(study, decision).draft, reader()
    try:
        made = {"reader_id": who.stable_id, "token": decision.token}
        review = draft.review(who.name, decision.outcome, decision.note, now(), **made, blind=study.blind)
    except UsageError as error:
        return {"error": f"Not signed. {error}", "field": "note"}
    if (codes := station().style.unprintable(clean_note(decision.note))) and not decision.accepts_codes:
        warning = f"Not signed: the PDF would print {codes} as codes. Change the note, or sign again to keep it."
        return {"error": warning, "field": "note", "codes": codes}
    sign_study(station().database, station().settings, draft, review, who.login, decision.acknowledge)
    return None


def _publish(study_id: int) -> str:
    """Replace the report's file. The signature stands even if that fails, and the reader is told."""
    database, settings = station().database, station().settings
    try:
        draw_report(database, settings, study_id)
        update_folder(database, settings.reports_dir)
    except ScreeningError as error:
        return f"{error} The old report may still be there until the next run."
    return ""
