"""Serving the review page."""

import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np
import waitress
from flask import got_request_exception

from screening.analysis.analyzer import Analyzer
from screening.analysis.redraw import redraw
from screening.errors import ScreeningError
from screening.review.accounts import require_a_way_in
from screening.review.app import MAX_REQUEST_BYTES, create_app
from screening.review.originals import Originals
from screening.review.station import Redraw, Station
from screening.runtime.logs import describe_unexpected
from screening.settings.site import Settings
from screening.store.database import Database

_THREADS = 16
"""Enough that requests which wait for the archive leave room for signing."""

logger = logging.getLogger(__name__)


def serve(settings: Settings, announce: Callable[[str], object]) -> None:
    """Serve the page until it is interrupted. `announce` is given the address once the page answers there."""
    review = settings.review
    with Database(settings) as database:
        database.require_writable()
        require_a_way_in(database, review)
        app = create_app(Station(settings, database, _redraw(settings), Originals(settings, database)))

        @got_request_exception.connect_via(app)
        def note(_: object, exception: BaseException) -> None:
            logger.error("%s", describe_unexpected(exception))

        options = {"url_scheme": "https" if review.url else "http", "max_request_body_size": MAX_REQUEST_BYTES}
        try:
            server = waitress.create_server(
                app, host=str(review.host), port=review.port, ident=None, threads=_THREADS, **options
            )
        except OSError as error:
            place = f"{review.host}:{review.port}"
            raise ScreeningError(f"The page cannot listen on {place}: {error.strerror}. See [review].") from None
        with closing(server):
            announce(review.url or f"http://{review.host}:{server.effective_port}/")
            server.run()


def _redraw(settings: Settings) -> Redraw:
    analyzer = Analyzer(settings.model.dir, settings.model.device, settings.referral, threads=1)
    # The first pass sets the networks' kernels up, which no reader should wait for.
    cross = np.array([[-1.0, 0], [0, -1], [1, 0], [0, 1]])
    redraw(analyzer.networks, np.zeros((200, 200, 3), np.uint8), None, 100 + np.stack([50 * cross, 25 * cross]))
    return partial(redraw, analyzer.networks)
