"""A site's two folders, paired by name."""

import hashlib
import re
from functools import partial
from pathlib import Path

from screening.analysis.files import find_images
from screening.errors import ScreeningError
from screening.imaging.decode import read_dataset
from screening.imaging.decode.header import text
from screening.training.listing.entries import ListedPicture, Listing, by_name
from screening.training.listing.masks import Levels, relevelled
from screening.training.manifest import Split

SPLIT_FOLDERS: dict[str, Split] = {
    **{"train": "train", "training": "train", "test": "test", "testing": "test"},
    **{"val": "val", "valid": "val", "validation": "val"},
}


def list_site(images: Path, masks: Path, levels: Levels | None, patient_folders: bool) -> Listing:
    """Pair each mask with the picture of its name. Where several have that name, the subfolders must match too."""
    pictures = {file.path: file.place for file in find_images([images], avoid=[masks])}
    named = by_name(pictures, name_of)
    listing, paired = Listing(), dict[Path, Path]()
    for mask in find_images([masks], avoid=[images]):
        name = name_of(mask.path)
        owners = named.get(name) or named.get(re.sub(r"[ _.-](mask|seg|gt|label)$", "", name), [])
        beside = [owner for owner in owners if _folders(pictures[owner]) == _folders(mask.place)]
        if not owners:
            listing.problems.append((mask.path, "No picture has this mask's name."))
        elif len(owners := beside or owners) > 1:
            listing.problems.append((mask.path, f"This mask fits {len(owners)} pictures."))
        elif paired.setdefault(owners[0], mask.path) != mask.path:
            listing.problems.append((mask.path, f"Its picture also fits the mask {paired[owners[0]]}."))

    for image, place in pictures.items():
        own = paired.get(image)
        splits = {SPLIT_FOLDERS[name] for name in _folders(place) if name in SPLIT_FOLDERS}
        people = [name for name in _folders(place) if name not in SPLIT_FOLDERS]
        if len(splits) > 1:
            listing.problems.append((image, "Its folders name two splits."))
        if patient_folders and not people:
            listing.problems.append((image, "It is in no patient's folder."))
        patient = people[0] if patient_folders and people else _patient_id(image)
        convert = partial(relevelled, own, levels) if own and levels else None
        listing.entries.append(
            ListedPicture(image, own, convert, min(splits, default=None), patient and _digest(patient))
        )
    return listing


def name_of(path: Path) -> str:
    """The file's name in lower case, without a picture's suffix. The end of a UID is no suffix."""
    return re.sub(r"(\.(dcm|dicom|jpe?g|png|tiff?|bmp|gif|webp))+$", "", path.name.casefold())


def _folders(place: Path) -> list[str]:
    return [name.casefold() for name in place.parent.parts]


def _patient_id(image: Path) -> str | None:
    try:
        return text(read_dataset(image.read_bytes()), "PatientID") or None
    except (ScreeningError, OSError):
        return None  # not DICOM, or the check of every picture will report it


def _digest(patient: str) -> str:
    """A pseudonym that keeps a patient's rows together, and that a spreadsheet cannot take for a number."""
    return "p" + hashlib.sha256(patient.encode(errors="surrogateescape")).hexdigest()[:16]
