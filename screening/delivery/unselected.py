"""The studies that were not screened by the site's own choice, for the morning list and `status`."""

from collections import Counter
from datetime import date

from sqlalchemy import Connection

from screening.pacs.search.selection import SelectRule
from screening.store.listings import count_held, count_left_out
from screening.store.summary import count_skipped_studies

HELD = "old, and part of a large import"
_BY_TEXT = {rule.reason.text: rule.words for rule in SelectRule}


def count_unselected(connection: Connection, since: date) -> dict[str, int]:
    """Count those from that day on, and those that wait after a flood, by a few words on why."""
    counts = Counter({SelectRule(key).words: count for key, count in count_left_out(connection, since).items()})
    for text, count in count_skipped_studies(connection, since).items():
        counts[_BY_TEXT.get(text, "no photograph")] += count
    counts[HELD] = count_held(connection)
    return dict((+counts).most_common())
