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
from screening.errors import ScreeningError, UsageError
from screening.outcome.record import ModelProvenance
from screening.review.app import MAX_REQUEST_BYTES, create_app
from screening.review.desk import Desk
from screening.runtime.logs import describe_unexpected
from screening.settings.site import Settings
from screening.store.database import Database
from screening.store.readers import list_readers

logger = logging.getLogger(__name__)


def serve(settings: Settings, announce: Callable[[str], object]) -> None:
    """Until it is interrupted. `announce` is given the address once the page answers there."""
    review = settings.review
    with Database(settings) as database:
        database.require_writable()
        with database.reading() as connection:
            if not list_readers(connection):
                raise UsageError(
                    "Nobody could log in: there is no account. Make one with `screening readers add LOGIN`."
                )
        app = create_app(_desk(settings, database))

        @got_request_exception.connect_via(app)
        def note(_: object, exception: BaseException) -> None:
            logger.error("%s", describe_unexpected(exception))

        options = {"url_scheme": "https" if review.url else "http", "max_request_body_size": MAX_REQUEST_BYTES}
        try:
            server = waitress.create_server(app, host=str(review.host), port=review.port, ident=None, **options)
        except OSError as error:
            place = f"{review.host}:{review.port}"
            raise ScreeningError(f"The page cannot listen on {place}: {error.strerror}. See [review].") from None
        with closing(server):
            announce(review.url or f"http://{review.host}:{server.effective_port}/")
            server.run()


def _desk(settings: Settings, database: Database) -> Desk:
    analyzer = Analyzer(settings.model.dir, settings.model.device, settings.referral, threads=1)
    # The first pass sets the networks' kernels up, which no reader should wait for.
    cross = np.array([[-1.0, 0], [0, -1], [1, 0], [0, 1]])
    redraw(analyzer.networks, np.zeros((200, 200, 3), np.uint8), None, 100 + np.stack([50 * cross, 25 * cross]))
    judge = ModelProvenance(analyzer.model_name, analyzer.model_hash, analyzer.thresholds)
    return Desk(settings, database, judge, partial(redraw, analyzer.networks))
