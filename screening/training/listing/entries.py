"""What a look through folders finds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from screening.imaging.photograph import Pixels
from screening.training.manifest import Split


@dataclass(frozen=True)
class ListedPicture:
    """A picture that will be a row of the manifest."""

    image: Path
    mask: Path | None = None
    convert: Callable[[], Pixels] | None = None
    """Gives the mask in the manifest's encoding, where the file has another."""
    split: Split | None = None
    patient: str | None = None
    glaucoma: bool | None = None


@dataclass
class Listing:
    """The pictures that were found, and the files that have a problem."""

    entries: list[ListedPicture] = field(default_factory=list)
    problems: list[tuple[Path, str]] = field(default_factory=list)


def by_name(files: Iterable[Path], name: Callable[[Path], str | None]) -> dict[str, list[Path]]:
    """Group files by their name. Files without one are left out."""
    groups = defaultdict(list)
    for file in files:
        if key := name(file):
            groups[key].append(file)
    return dict(groups)
