"""The official downloads of REFUGE and Drishti-GS1. Files are known by their names, however deep they were unpacked."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from screening.analysis.files import find_images
from screening.diagnosis import parse_diagnosis
from screening.errors import UsageError
from screening.sheets.table import Layout, read_table
from screening.training.listing.entries import ListedPicture, Listing, by_name
from screening.training.listing.masks import agreed
from screening.training.listing.site import name_of
from screening.training.manifest import Split

REFUGE_SPLITS: dict[str, Split] = {"g": "train", "n": "train", "v": "val", "t": "test"}
REFUGE_TRAINING = {"g": True, "n": False}
DRISHTI_SPLITS: dict[str, Split] = {"training": "train", "test": "test"}
_LAYOUT = Layout(
    {
        "picture": ("ImgName", "Drishti-GS File"),
        "patient": ("Patient ID",),
        "diagnosis": ("Glaucoma Label", "Label(Glaucoma=1)", "Total"),
    },
    required=[{"picture"}],
    lacking="no column that names the pictures",
)

Sheet = dict[str, dict[str, str]]
"""Cells by picture and column."""


def list_download(folder: Path, experts: int) -> Listing:
    """List an unpacked download. `experts` of Drishti-GS1's four must agree on a mask."""
    # REFUGE also ships copies of the photographs with the outlines drawn in.
    files = [file.path for file in find_images([folder]) if "illustration" not in str(file.place).lower()]
    named = by_name(files, name_of)
    refuge = {name: own for name, own in named.items() if re.fullmatch(r"[gnvt]\d{4}", name)}
    drishti = {name: own for name, own in named.items() if re.fullmatch(r"drishtigs_\d{3}(_\w+segsoftmap)?", name)}
    if bool(refuge) == bool(drishti):
        raise UsageError(
            f"{folder} must hold either REFUGE or Drishti-GS1, with every archive unpacked. "
            "For other pictures, give the folder of masks as well."
        )
    sheet = _read_sheets(folder)
    return _list_refuge(refuge, sheet) if refuge else _list_drishti(drishti, sheet, experts)


def _list_refuge(named: dict[str, list[Path]], sheet: Sheet) -> Listing:
    listing = Listing()
    for name, files in sorted(named.items()):
        images = [file for file in files if file.suffix.lower() in (".jpg", ".jpeg")]
        if pair := _one_of_each(listing, photograph=images, mask=[file for file in files if file not in images]):
            glaucoma = REFUGE_TRAINING.get(name[0], _diagnosis(sheet.get(name, {})))
            listing.entries.append(ListedPicture(pair[0], pair[1], None, REFUGE_SPLITS[name[0]], name, glaucoma))
    return listing


def _list_drishti(named: dict[str, list[Path]], sheet: Sheet, experts: int) -> Listing:
    listing = Listing()
    for name in sorted({name[: len("drishtigs_000")] for name in named}):
        image, disc, cup = (named.get(name + ending, []) for ending in ("", "_odsegsoftmap", "_cupsegsoftmap"))
        if not (files := _one_of_each(listing, photograph=image, disc_map=disc, cup_map=cup)):
            continue
        folders, cells = [parent.name.lower() for parent in files[0].absolute().parents], sheet.get(name, {})
        split = next((DRISHTI_SPLITS[folder] for folder in folders[:3] if folder in DRISHTI_SPLITS), None)
        if split is None:
            listing.problems.append((files[0], "It is below neither Training nor Test."))
        # The official split stands, even if it should part a patient's eyes.
        patient = f"{split}-{cells.get('patient', name)}"
        convert = partial(agreed, files[1], files[2], experts)
        listing.entries.append(ListedPicture(files[0], files[1], convert, split, patient, _diagnosis(cells)))
    return listing


def _one_of_each(listing: Listing, **kinds: Sequence[Path]) -> list[Path]:
    found = [file for files in kinds.values() for file in files]
    wrong = [f"{len(files)} {kind.replace('_', ' ')}s" for kind, files in kinds.items() if len(files) != 1]
    if wrong:
        listing.problems.append((found[0], f"Its name has {' and '.join(wrong)}. Unpack each archive once."))
    return [] if wrong else found


def _diagnosis(cells: dict[str, str]) -> bool | None:
    diagnosis = parse_diagnosis(cells.get("diagnosis", ""))
    return diagnosis.glaucoma if diagnosis else None


def _read_sheets(folder: Path) -> Sheet:
    sheet: Sheet = {}
    for path in sorted(folder.rglob("*.[xX][lL][sS][xX]")):
        if re.match(r"fovea_location|glaucoma_label|drishti-gs1_diagnosis", path.name.lower()):
            for _, cells in read_table(path, _LAYOUT).rows:
                cells = {column: cell.strip("'").lower() for column, cell in cells.items()}
                sheet[name_of(Path(cells.get("picture", "")))] = cells
    return sheet
