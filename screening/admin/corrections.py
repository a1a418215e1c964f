"""Readers' corrections as a manifest for `screening train site`. No file or cell names a patient."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from sqlalchemy import Connection

from screening.errors import ScreeningError, UsageError
from screening.files import replacing, write_file
from screening.imaging.outlines import draw_mask
from screening.imaging.pictures import Picture, Pictures
from screening.outcome.patient import names_several_patients
from screening.results import Eye, Measures, Outline, View
from screening.settings.site import Settings
from screening.store import audit
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.photographs import load_study
from screening.store.reviews import reviewed_studies
from screening.store.watermark import site_digests

MANIFEST = "corrections.csv"


class _Corrected(NamedTuple):
    """A photograph whose outlines a reader has redrawn."""

    subject: str
    patient: str
    eye: Eye | None
    picture: Picture
    measures: Measures


def export_corrections(settings: Settings, choice: Choice, folder: Path) -> int:
    """Write each corrected photograph's disc enlargement and mask, and return how many there were."""
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Name a new folder, so that no erased patient's picture stays in it.")
    rows = []
    with Database(settings) as database:
        database.require_writable()
        with database.writing() as connection:
            study_ids = list(reviewed_studies(connection, choice.condition()))
            audit.record(connection, "exported", studies=study_ids, what="corrections")
        with database.reading() as connection:
            for each in (each for study_id in study_ids for each in _corrected(connection, study_id)):
                name, pseudonym = (digest[:16] for digest in site_digests(connection, each.subject, each.patient))
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_file(folder / f"{name}.jpg", each.picture.jpeg)
                disc, cup = (_on(each.picture, outline) for outline in (each.measures.disc, each.measures.cup))
                with replacing(folder / f"{name}_mask.png") as file:
                    mask = draw_mask(replace(each.measures, disc=disc, cup=cup), each.picture.size)
                    Image.fromarray(mask).save(file, "PNG")
                rows.append([f"{name}.jpg", f"{name}_mask.png", View.CROP, pseudonym, each.eye, each.measures.vcdr])
    if not rows:
        raise ScreeningError(
            "No reader has corrected an outline in those studies. `screening review` is where they do."
        )
    # Last, so that an export that was cut short cannot pass for a whole one.
    text = io.StringIO()
    csv.writer(text).writerows([["image", "mask", "view", "patient", "eye", "vcdr"], *sorted(rows)])
    write_file(folder / MANIFEST, text.getvalue().encode())
    return len(rows)


def _corrected(connection: Connection, study_id: int) -> Iterator[_Corrected]:
    """The corrections of a study's newest review. An outline stays true even where the review has lapsed."""
    record = load_study(connection, study_id)
    if not (record and record.review) or names_several_patients([i.identity for i in record.images if i.identity]):
        return
    for image in record.images:
        correction, who, result = record.review.corrections.get(image.subject), image.identity, image.result
        # Only a measured photograph has a stored enlargement that surely holds the reader's disc.
        if not (correction and who and result.measures and image.finding.pictures):
            continue
        if picture := Pictures.from_bytes(image.finding.pictures).disc:
            eye = record.review.sides.get(image.subject) or (None if result.eye_conflict else result.eye)
            patient = f"pseudonym\n{who.patient_id or who.study_uid}\n{who.issuer}"
            yield _Corrected(image.subject, patient, eye, picture, correction.measures)


def _on(picture: Picture, outline: Outline) -> Outline:
    return tuple((x, y) for x, y in picture.points(outline).tolist())
