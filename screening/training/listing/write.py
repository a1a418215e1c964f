"""Checking what was found, and writing it as a manifest. Nothing is left behind unless all of it is sound."""

import csv
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from screening.errors import ScreeningError, SkippedImageError, UsageError
from screening.progress import progress_bar
from screening.training.labels import load_labelled
from screening.training.listing.entries import ListedPicture, Listing
from screening.training.manifest import Row


class ListingError(UsageError):
    """Files that cannot be listed. The message names none, since a name may be a patient's."""

    def __init__(self, problems: Sequence[tuple[Path, str]]) -> None:
        super().__init__(f"No manifest was written. Problems with files: {len(problems)}, listed on standard output.")
        self.problems = problems


def write_manifest(listing: Listing, out: Path) -> Counter[str]:
    """Write the manifest and count what it holds. Converted masks go into a new folder, named by their lines."""
    converted = out.with_name(f"{out.stem}-masks")
    needed = [out, converted] if any(entry.convert for entry in listing.entries) else [out]
    if taken := [path for path in needed if os.path.lexists(path)]:
        raise UsageError(f"{taken[0]} exists already. Give a new --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    problems, counts = list(listing.problems), Counter[str]()
    with (
        tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as staging,
        progress_bar("Checking the pictures", len(listing.entries)) as advance,
    ):
        Path(staging, converted.name).mkdir()
        lines: list[Sequence[object]] = [("image", "mask", "split", "patient", "glaucoma")]
        for entry in listing.entries:
            advance(1)
            mask = converted / f"{len(lines) + 1}.png" if entry.convert else entry.mask
            try:
                _check(entry, Path(staging, converted.name, f"{len(lines) + 1}.png"))
            except UsageError as error:
                cause = error.__cause__ if isinstance(error.__cause__, ScreeningError) else error
                if isinstance(cause, SkippedImageError) and not mask:
                    counts["left out, as they are no colour fundus photographs"] += 1
                else:
                    problems.append((entry.image, str(cause)))
                continue
            glaucoma = None if entry.glaucoma is None else int(entry.glaucoma)
            lines.append((_cell(entry.image, out), mask and _cell(mask, out), entry.split, entry.patient, glaucoma))
            counts.update(_kinds(entry))
        if problems:
            raise ListingError(problems)
        with Path(staging, out.name).open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows(lines)
        for path in reversed(needed):
            Path(staging, path.name).rename(path)
    return counts


def _check(entry: ListedPicture, staged: Path) -> None:
    """Read a picture and its mask as training will."""
    if any(
        char == "\\" or "\ud800" <= char <= "\udfff"
        for char in f"{entry.image.as_posix()}{entry.mask and entry.mask.as_posix()}"
    ):
        raise UsageError("Its path, or its mask's, holds a backslash or a character that is not UTF-8 text. Rename it.")
    if entry.convert:
        Image.fromarray(entry.convert()).save(staged, compress_level=3)
    load_labelled(Row(manifest=staged, line=0, image=entry.image, mask=staged if entry.convert else entry.mask))


def _cell(path: Path, out: Path) -> str:
    """The path from the manifest. A leading ./ keeps a spreadsheet from running a name such as =1+1.png."""
    relative = Path(os.path.relpath(path.parent.resolve() / path.name, out.parent.resolve())).as_posix()
    return relative if relative[0].isalpha() or relative[0] == "." else f"./{relative}"


def _kinds(entry: ListedPicture) -> list[str]:
    kinds = {
        "pictures": True,
        f"in the split {entry.split}": entry.split,
        "without a mask": not entry.mask,
        "without a diagnosis": entry.glaucoma is None,
        "without a patient: fill in that column, so that a patient's eyes stay in one split": not entry.patient,
    }
    return [kind for kind, holds in kinds.items() if holds]
