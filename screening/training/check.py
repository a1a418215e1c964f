"""Checking the data before any time is spent on it."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from screening.errors import UsageError
from screening.networks.metadata import file_hash
from screening.progress import progress_bar
from screening.training.labels import load_labelled
from screening.training.manifest import Row, parse_manifests, refuse, split_problems

logger = logging.getLogger(__name__)


def checked_rows(manifests: Sequence[Path]) -> list[Row]:
    """The rows that are not marked `test`, or one error that lists every problem."""
    rows, problems = parse_manifests(manifests)
    usable = [row for row in rows if row.split != "test"]
    refuse([*problems, *split_problems(rows), *_picture_problems(usable)])
    return [row for row in _without_held_out_copies(rows) if row.split != "test"]


def check_pictures(rows: Sequence[Row]) -> None:
    """Open every picture and mask, and list all that cannot be used."""
    refuse(_picture_problems(rows))


def _picture_problems(rows: Sequence[Row]) -> list[str]:
    problems = []
    with progress_bar("Checking the data", len(rows)) as advance:
        for row in rows:
            try:
                load_labelled(row)
            except UsageError as error:
                problems.append(str(error))
            advance(1)
    return problems


def _without_held_out_copies(rows: Sequence[Row]) -> list[Row]:
    """Warn of duplicates. Where copies of a picture could fall into two splits, only the most held-out one stays."""
    copies: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        copies[file_hash(row.image)].append(row)
    dropped = set()
    for same in copies.values():
        kept = min(same, key=lambda row: ("test", "val", "train", None).index(row.split))
        for row in same:
            if row is not kept:
                apart = row.split != kept.split or (row.split is None and row.person != kept.person)
                logger.warning(
                    "Warning: %s is the same picture as %s%s.", row.place, kept.place, apart * " and is left out"
                )
                dropped |= {row.place} if apart else set()
    return [row for row in rows if row.place not in dropped]


def fingerprint(rows: Sequence[Row]) -> str:
    """A digest of the pictures, masks and labels, wherever they are kept."""
    digest = hashlib.sha256()
    for row in rows:
        digest.update(row.model_dump_json(exclude={"manifest", "line", "image", "mask", "disc_mask"}).encode())
        for path in filter(None, (row.image, row.mask, row.disc_mask)):
            digest.update(bytes.fromhex(file_hash(path)))
    return digest.hexdigest()
