"""`screening manifest`."""

import re
from pathlib import Path
from typing import Annotated

import typer


def manifest(
    images: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Pictures, or the unpacked REFUGE or Drishti-GS1.")
    ],
    out: Annotated[Path, typer.Option(metavar="CSV", dir_okay=False, help="The new manifest.")],
    masks: Annotated[
        Path | None, typer.Argument(exists=True, file_okay=False, help="Masks that are named as their pictures.")
    ] = None,
    levels: Annotated[
        str | None, typer.Option(metavar="CUP,RIM,BACKGROUND", help="The masks' values, if they are not 0,128,255.")
    ] = None,
    patient_folders: Annotated[
        bool, typer.Option("--patient-folders", help="Each folder below IMAGES is one patient.")
    ] = False,
    experts: Annotated[int, typer.Option(min=1, max=4, help="How many of Drishti-GS1's four must agree.")] = 3,
) -> None:
    """List pictures and their masks in a manifest."""
    from screening.training.listing.downloads import list_download
    from screening.training.listing.site import list_site
    from screening.training.listing.write import ListingError, write_manifest

    if masks is None and (levels or patient_folders):
        raise typer.BadParameter("--levels and --patient-folders need a folder of masks.")
    if masks and masks.samefile(images):
        raise typer.BadParameter("Pictures and masks must be in two folders.")
    listing = list_site(images, masks, _levels(levels), patient_folders) if masks else list_download(images, experts)
    try:
        counts = write_manifest(listing, out)
    except ListingError as error:
        for path, problem in error.problems:
            print(f"{typer.format_filename(path)}: {problem}")
        raise
    print(f"Wrote {out}:", *(f"{count:7} {kind}" for kind, count in counts.items()), sep="\n")


def _levels(text: str | None) -> tuple[int, int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,5}),([0-9]{1,5}),([0-9]{1,5})", text.replace(" ", ""))
    if not found or len(set(map(int, found.groups()))) < 3:
        raise typer.BadParameter("Give three different values, such as 2,1,0.", param_hint="--levels")
    return int(found[1]), int(found[2]), int(found[3])
