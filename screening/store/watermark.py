"""How far discovery has come, and the site's own key."""

import hmac
from dataclasses import asdict, dataclass
from datetime import date

from sqlalchemy import Connection, select, update

from screening.store.tables import site


@dataclass(frozen=True)
class SearchWatermark:
    start: date | None = None
    """The first run's first day."""
    mark: date | None = None
    """The last day up to which discovery was complete."""
    swept: date | None = None


def load_marks(connection: Connection) -> SearchWatermark:
    return SearchWatermark(*connection.execute(select(site.c.start, site.c.mark, site.c.swept)).one())


def save_marks(connection: Connection, marks: SearchWatermark) -> None:
    connection.execute(update(site).values(asdict(marks)))


def site_digests(connection: Connection, *texts: str) -> list[str]:
    """Hashes that mean nothing without this database."""
    salt = connection.execute(select(site.c.salt)).scalar_one()
    return [hmac.new(salt, text.encode(errors="replace"), "sha256").hexdigest() for text in texts]
