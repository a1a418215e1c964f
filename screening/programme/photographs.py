"""The diagnosed photographs, fetched from the archive for as long as training needs them."""

import csv
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from sqlalchemy import Connection

from screening.errors import ScreeningError, SkippedImageError, UnreadableImageError, UsageError
from screening.imaging.decode import identity_of, photographs_of, read_dataset
from screening.imaging.photograph import Photograph
from screening.pacs.archive import InstanceRef, Retrieved
from screening.pacs.connect import open_archive
from screening.programme.cohort import diagnosed_eyes, load_cohort
from screening.programme.training_folder import training_folder
from screening.programme.visits import scores_of
from screening.progress import progress_bar
from screening.results import Eye
from screening.settings.site import Settings
from screening.store import audit
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.programme import ScreenedStudy, instance_uids, stored_photographs
from screening.store.watermark import site_digests

logger = logging.getLogger(__name__)

MOST_PATIENTS = 1000
"""The newest so many are taken with glaucoma, and as many without."""
HELD_OUT = 5
"""One patient in so many is held out, and is the same one in every later training."""
_AT_ONCE = 32


@dataclass(frozen=True)
class _Wanted:
    """One frame that has a diagnosis."""

    study: ScreenedStudy
    pseudonym: str
    frame: int | None
    eye: Eye | None
    glaucoma: bool


@contextmanager
def site_manifests(settings: Settings) -> Iterator[list[Path]]:
    """Fetch the diagnosed photographs, and yield a manifest for each camera.

    They are kept as plain pixels under numbers, in a private folder that is removed afterwards.
    """
    with Database(settings) as database:
        database.require_writable()
        with database.reading() as connection:
            wanted = _wanted(connection)
        if not wanted:
            raise UsageError(
                "No measured eye in the site's database has a diagnosis. "
                "Add some with `screening diagnoses import`, or give a manifest with --data."
            )
        with database.writing() as connection:
            studies = {frame.study.id for frames in wanted.values() for frame in frames}
            audit.record(connection, "fetched_for_training", studies=sorted(studies))
    with training_folder(settings.data_dir) as folder:
        yield _fetch(settings, wanted, folder)


def _wanted(connection: Connection) -> dict[InstanceRef, list[_Wanted]]:
    cohort = load_cohort(connection, Choice())
    if cohort.bias:
        logger.warning("Warning: %s", cohort.bias)
    studies = [*cohort.newest_diagnosed(True, MOST_PATIENTS), *cohort.newest_diagnosed(False, MOST_PATIENTS)]
    stored = stored_photographs(connection, [study.id for study in studies])
    pseudonyms = site_digests(connection, *(f"training\n{study.patient_id or study.id}" for study in studies))
    wanted = defaultdict(list)
    for study, pseudonym in zip(studies, pseudonyms, strict=True):
        own = stored.get(study.id, [])
        for eye in diagnosed_eyes([each.result for each in own], cohort.diagnoses[study.id]):
            for each in own:
                if scores_of([each.result]) and each.result in eye.results:
                    frame = _Wanted(study, pseudonym[:16], each.result.frame, each.result.side, eye.glaucoma)
                    wanted[InstanceRef(*instance_uids(connection, each.instance_id))].append(frame)
    return wanted


def _fetch(settings: Settings, wanted: dict[InstanceRef, list[_Wanted]], folder: Path) -> list[Path]:
    refs, rows, missing = list(wanted), defaultdict(list), 0
    numbers = {ref: number for number, ref in enumerate(refs)}
    logger.info("Fetching %d diagnosed photographs from the archive.", len(refs))
    with closing(open_archive(settings.pacs, settings.select)) as archive, progress_bar("Fetching", len(refs)) as done:
        for first in range(0, len(refs), _AT_ONCE):
            for answer in archive.retrieve(refs[first : first + _AT_ONCE]):
                found = list(_frames(settings, answer, wanted[answer.ref]))
                missing += not found
                for frame, photograph in found:
                    name = f"{numbers[answer.ref]:06}-{frame.frame or 1}.png"
                    Image.fromarray(photograph.pixels).save(folder / name, compress_level=1)
                    split = "train" if int(frame.pseudonym, 16) % HELD_OUT else "val"
                    rows[frame.study.camera or ""].append(
                        (name, frame.pseudonym, frame.eye, int(frame.glaucoma), split)
                    )
                done(1)
    if not rows:
        raise ScreeningError("The archive no longer has any of the diagnosed photographs.")
    if missing:
        logger.warning("Warning: %d photographs are left out: the archive no longer has them as they were.", missing)
    manifests = {folder / f"camera-{number}.csv": rows[camera] for number, camera in enumerate(sorted(rows), 1)}
    for path, own in manifests.items():
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("image", "patient", "eye", "glaucoma", "split"), *sorted(own)])
    return list(manifests)


def _frames(settings: Settings, answer: Retrieved, wanted: Sequence[_Wanted]) -> Iterator[tuple[_Wanted, Photograph]]:
    """The wanted frames of an instance. None if it is gone, is damaged, or has become another patient's."""
    if answer.data is None:
        return
    try:
        dataset = read_dataset(answer.data, settings.run.charset)
        if identity_of(dataset).patient_id != (wanted[0].study.patient_id or ""):
            return
        photographs = {photograph.frame: photograph for photograph in photographs_of(dataset)}
    except (UnreadableImageError, SkippedImageError):
        return
    yield from ((frame, photographs[frame.frame]) for frame in wanted if frame.frame in photographs)
