"""Checking the data before any time is spent on it."""

import hashlib
from collections.abc import Sequence

from screening.errors import UsageError
from screening.progress import progress_bar
from screening.training.labels import load_labelled
from screening.training.manifest import Row, refuse


def check_pictures(rows: Sequence[Row]) -> None:
    """Open every picture and mask, and list all that cannot be used."""
    problems = []
    with progress_bar("Checking the data", len(rows)) as advance:
        for row in rows:
            try:
                load_labelled(row)
            except UsageError as error:
                problems.append(str(error))
            advance(1)
    refuse(problems)


def fingerprint(rows: Sequence[Row]) -> str:
    """A digest of the pictures, masks and labels, wherever they are kept."""
    digest = hashlib.sha256()
    for row in rows:
        digest.update(row.model_dump_json(exclude={"manifest", "line", "image", "mask", "disc_mask"}).encode())
        for path in filter(None, (row.image, row.mask, row.disc_mask)):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
