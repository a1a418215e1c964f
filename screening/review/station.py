"""What every page works with: the site's settings, its database, its model and its archive."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from flask import current_app, get_template_attribute
from flask_login import current_user
from markupsafe import Markup

from screening.imaging.photograph import Floats, Pixels
from screening.report.style import Style, load_style
from screening.review.originals import Originals
from screening.settings.site import Settings
from screening.store import audit
from screening.store.database import Database
from screening.store.readers import Reader

ROW = "int(min=1, max=2147483647)"
"""Matches a row's number in an address."""

Redraw = Callable[[Pixels, Floats | None, Floats], Floats]
"""From a picture, its outlines and a reader's points to new outlines: `analysis.redraw.redraw` with its networks."""


@dataclass(frozen=True)
class Station:
    """What the review page is served from."""

    settings: Settings
    database: Database
    redraw: Redraw
    originals: Originals

    @property
    def style(self) -> Style:
        return load_style(self.settings.report)


def station() -> Station:
    """The station that is serving this request."""
    return current_app.extensions["station"]


def reader() -> Reader:
    """The reader or clerk who has made this request."""
    return current_user.reader


def record_view(action: str, study_id: int | None = None, studies: Iterable[int] | None = None) -> None:
    """Enter in the audit trail that a study, or several, are about to be shown."""
    with station().database.writing() as connection:
        audit.record(
            connection, action, study_id, reader().login, **({} if studies is None else {"studies": [*studies]})
        )


def render_part(template: str, macro: str, *arguments: Any) -> Markup:
    """The HTML of one part of a page, for the page's script to put in place."""
    return get_template_attribute(template, macro)(*arguments).strip()
