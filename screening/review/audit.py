"""The programme's audit, as a page and as a PDF."""

from dataclasses import replace
from datetime import date

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from screening.dates import parse_date
from screening.programme.audit import Audit, make_audit
from screening.programme.charts import as_svg
from screening.programme.layout import sections
from screening.programme.pdf import render_audit
from screening.review.opening import hidden_sample
from screening.review.station import record_view, station

pages = Blueprint("audit", __name__)


@pages.get("/audit")
def show() -> ResponseReturnValue:
    since, until = _period()
    parts = sections(_audit(since, until))
    return render_template("audit.html", sections=parts, since=since, until=until, as_svg=as_svg)


@pages.get("/audit.pdf")
def pdf() -> ResponseReturnValue:
    return Response(render_audit(_audit(*_period()), station().settings.report), mimetype="application/pdf")


def _period() -> tuple[date | None, date | None]:
    since, until = (request.args.get(name) for name in ("since", "until"))
    today = date.today()
    return parse_date(since, "From", today) if since else None, parse_date(until, "To", today) if until else None


def _audit(since: date | None, until: date | None) -> Audit:
    """The audit, whose table of missed patients lacks those whom this person is still to read blind."""
    sample = hidden_sample()
    with station().database.reading() as connection:
        audit = make_audit(connection, station().settings, since, until)
        blind = sample.among(connection, [study.id for study in audit.missed])
    missed = [study for study in audit.missed if study.id not in blind]
    record_view("audit_viewed", studies=[study.id for study in missed])
    return replace(audit, missed=missed)
