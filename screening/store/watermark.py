"""How far the search has come, and the site's own key."""

import hmac
from dataclasses import asdict, dataclass, fields
from datetime import date

from sqlalchemy import Connection, select, update

from screening.store.tables import site


@dataclass(frozen=True)
class SearchWatermark:
    """How far the archive has been searched."""

    start: date | None = None
    """The first run's first day."""
    mark: date | None = None
    """The last day up to which the search was complete."""
    swept: date | None = None
    """The last day on which the search went back by `[run] sweep_days`."""
    listed_whole: date | None = None
    """The last day on which the archive was listed whole."""
    slice_end: date | None = None
    """The last day of the next slice. None begins a new round."""
    undated_gap: str | None = None
    """Why studies without a date may be missed."""
    older_gap: str | None = None
    """Why studies with an old date may be missed."""
    longest: int = 0
    """The most studies that the archive has given in one answer, or 0 if it may cap its answers."""

    @property
    def warnings(self) -> list[str]:
        gaps = (("without a date", self.undated_gap), ("with an old date", self.older_gap))
        return [f"Studies {which} may be missed. {gap}" for which, gap in gaps if gap]


def load_watermark(connection: Connection) -> SearchWatermark:
    return SearchWatermark(*connection.execute(select(*(site.c[each.name] for each in fields(SearchWatermark)))).one())


def save_watermark(connection: Connection, watermark: SearchWatermark) -> None:
    connection.execute(update(site).values(asdict(watermark)))


def site_digests(connection: Connection, *texts: str) -> list[str]:
    """Hashes that mean nothing without this database."""
    salt = connection.execute(select(site.c.salt)).scalar_one()
    return [hmac.digest(salt, text.encode(errors="replace"), "sha256").hex() for text in texts]
