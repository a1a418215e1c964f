"""Readers' corrections as a manifest for `screening train site`. No file or cell names a patient."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from PIL import Image
from sqlalchemy import Connection

from screening.errors import ScreeningError, UsageError
from screening.imaging.outlines import draw_mask
from screening.imaging.pictures import Picture, Pictures
from screening.outcome.patient import names_several_patients
from screening.outcome.record import StudyImage
from screening.results import Measures, Outline, View
from screening.settings.site import Settings
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.photographs import load_study
from screening.store.reviews import reviewed_studies
from screening.store.watermark import site_digests

MANIFEST = "corrections.csv"


def export_corrections(settings: Settings, choice: Choice, folder: Path) -> int:
    """Each corrected photograph's disc enlargement and mask. Returns how many there were."""
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Name a new folder, so that no erased patient's picture stays in it.")
    rows = []
    with Database(settings) as database:
        database.require_current()
        with database.reading() as connection:
            for image, patient, picture, measures in _corrected(connection, choice):
                name, pseudonym = (digest[:16] for digest in site_digests(connection, image.subject, patient))
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (folder / f"{name}.jpg").write_bytes(picture.jpeg)
                drawn = replace(measures, disc=_on(picture, measures.disc), cup=_on(picture, measures.cup))
                Image.fromarray(draw_mask(drawn, picture.size)).save(folder / f"{name}_mask.png")
                eye = None if image.finding.result.eye_conflict else image.finding.result.eye
                rows.append([f"{name}.jpg", f"{name}_mask.png", View.CROP, pseudonym, eye, measures.vcdr])
    if not rows:
        raise ScreeningError(
            "No reader has corrected an outline in those studies. `screening review` is where they do."
        )
    # Last, so that an export that was cut short cannot pass for a whole one.
    with (folder / MANIFEST).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["image", "mask", "view", "patient", "eye", "vcdr"], *sorted(rows)])
    return len(rows)


def _corrected(connection: Connection, choice: Choice) -> Iterator[tuple[StudyImage, str, Picture, Measures]]:
    """From each study's newest review. An outline stays true of its photograph even where the review has lapsed."""
    for study_id in reviewed_studies(connection, choice.condition()):
        record = load_study(connection, study_id)
        if not (record and record.review) or names_several_patients([i.identity for i in record.images if i.identity]):
            continue
        for image in record.images:
            correction, who, stored = (
                record.review.corrections.get(image.subject),
                image.identity,
                image.finding.pictures,
            )
            if (
                correction
                and who
                and stored
                and image.finding.result.measures
                and (disc := Pictures.from_bytes(stored).disc)
            ):
                yield image, f"pseudonym\n{who.patient_id or who.study_uid}\n{who.issuer}", disc, correction.measures


def _on(picture: Picture, outline: Outline) -> Outline:
    return tuple((x, y) for x, y in picture.points(outline).tolist())
