"""The blind sample: a small share of the cleared studies, which readers read without the model's answer."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import BigInteger, ColumnElement, Connection, and_, cast, false, select

from screening.results import StudyOutcome
from screening.store.tables import now, reviews, studies, worklist
from screening.store.watermark import site_digests

SAMPLE_DAYS = 30
"""A study that nobody has read leaves the sample this long after it was found."""
_CIRCLE = 2**32
_GOLDEN_STEP = 2_654_435_769
"""Steps of this length around the circle spread consecutive studies over it evenly, with no period."""


@dataclass(frozen=True)
class BlindSample:
    """The studies that wait to be read blind. A study is in it from the moment that it is cleared."""

    condition: ColumnElement[bool]
    """On `studies`."""

    def among(self, connection: Connection, study_ids: Collection[int]) -> set[int]:
        return set(connection.scalars(select(studies.c.id).where(studies.c.id.in_(study_ids), self.condition)))


def blind_sample(connection: Connection, share: float) -> BlindSample:
    """Draw `share` of the cleared studies, from a starting point that is the site's own secret."""
    if not share:
        return BlindSample(false())
    (secret,) = site_digests(connection, "blind sample")
    place = (cast(studies.c.id, BigInteger) * _GOLDEN_STEP + int(secret[:8], 16)) % _CIRCLE
    since, later, entry, review = (
        now() - timedelta(days=SAMPLE_DAYS),
        studies.alias(),
        worklist.alias(),
        reviews.alias(),
    )
    # A later visit's report and trend would show this one's measurements.
    revisited = select(later.c.id).where(
        later.c.patient_key == studies.c.patient_key, later.c.study_date > studies.c.study_date
    )
    return BlindSample(
        and_(
            studies.c.judged_at.is_not(None),
            studies.c.judged_at >= since,
            studies.c.found_at >= since,
            place < round(share * _CIRCLE),
            studies.c.outcome == StudyOutcome.NO_REFERRAL,
            ~studies.c.trial,
            ~select(review.c.id).where(review.c.study_id == studies.c.id).exists(),
            ~select(entry.c.id).where(entry.c.study_id == studies.c.id).exists(),
            ~revisited.exists(),
        )
    )
