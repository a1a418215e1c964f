"""The schema. A change here needs a migration in `migrations/versions`."""

from pathlib import Path

from screening.store.tables.access import logins, readers
from screening.store.tables.archive import listings
from screening.store.tables.base import metadata, now
from screening.store.tables.diagnoses import diagnoses
from screening.store.tables.ledger import (
    FAILED,
    IDENTITY_FIELDS,
    WAITING,
    InstanceState,
    headers,
    instances,
    runs,
    site,
)
from screening.store.tables.mail import mails
from screening.store.tables.outputs import follow_ups, reports, stale_files, worklist
from screening.store.tables.results import assessments, drawings, photographs, reviews, studies
from screening.store.tables.search import search_terms
from screening.store.tables.sending import ObjectState, outbox
from screening.store.tables.trail import audit, erasures

__all__ = [
    "FAILED",
    "IDENTITY_FIELDS",
    "REVISION",
    "WAITING",
    "InstanceState",
    "ObjectState",
    "assessments",
    "audit",
    "diagnoses",
    "drawings",
    "erasures",
    "follow_ups",
    "headers",
    "instances",
    "listings",
    "logins",
    "mails",
    "metadata",
    "now",
    "outbox",
    "photographs",
    "readers",
    "reports",
    "reviews",
    "runs",
    "search_terms",
    "site",
    "stale_files",
    "studies",
    "worklist",
]

REVISION = max(path.name[:4] for path in Path(__file__).parent.with_name("migrations").glob("versions/[0-9]*.py"))
"""The newest migration, found without importing Alembic."""
