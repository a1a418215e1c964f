"""The demo's studies, made of one public-domain photograph or of the user's own files."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.uid import generate_uid
from skimage import data

from screening.analysis.files import find_images
from screening.demo.wrap import wrap_photograph
from screening.errors import SkippedImageError, UnreadableImageError, UsageError
from screening.imaging.decode import read_photographs
from screening.imaging.photograph import Pixels
from screening.results import Eye, Identity

logger = logging.getLogger(__name__)

EARLIER_VISIT = timedelta(days=365)
DIAGNOSES = {"DEMO-1": "Normal", "DEMO-2": "POAG", "DEMO-3": "Normal", "DEMO-5": "Normal"}
"""Made up, for the sample patients who have been examined."""
_SAMPLE_DISC = (218, 643, 112)
"""Centre and radius, in pixels."""


def sample_photograph() -> Pixels:
    """Return a healthy left eye (Mikael Häggström, CC0), which scikit-image ships."""
    return np.ascontiguousarray(data.retina())


def sample_studies() -> list[Dataset]:
    left = sample_photograph()
    right = np.ascontiguousarray(left[:, ::-1])
    cases: dict[str, dict[Eye, np.ndarray]] = {
        "Both eyes": {Eye.RIGHT: right, Eye.LEFT: left},
        "Cup enlarged digitally": {Eye.RIGHT: right, Eye.LEFT: _with_larger_cup(left, 3.3)},
        "Blurred left eye": {Eye.RIGHT: right, Eye.LEFT: cv2.GaussianBlur(left, (0, 0), 25)},
        "No left eye": {Eye.RIGHT: right},
        "Cup slightly enlarged": {Eye.RIGHT: right, Eye.LEFT: _with_larger_cup(left, 1.7)},
    }
    visits = [(_demo_patient(number, name), eyes) for number, (name, eyes) in enumerate(cases.items(), start=1)]
    # The patient with the larger cup has been here before, which gives their report a trend.
    earlier = replace(visits[1][0], study_uid=generate_uid(None), study_date=date.today() - EARLIER_VISIT)
    visits.append((replace(earlier, accession_number="DEMO-0"), cases["Both eyes"]))
    return [_instance(pixels, identity, eye) for identity, eyes in visits for eye, pixels in eyes.items()]


def studies_of(folder: Path) -> Iterator[Dataset]:
    """Yield a study for each photograph. Only its pixels and eye are kept, so no real identity enters the demo."""
    number = 0
    for file in find_images([folder]):
        try:
            photographs = read_photographs(file.path)
        except (SkippedImageError, UnreadableImageError) as error:
            logger.warning("%s is left out. %s", file.place, error)
            continue
        for photograph in photographs:
            number += 1
            identity = _demo_patient(number, file.place.stem[:40])
            yield _instance(photograph.pixels, identity, photograph.eye)
    if not number:
        raise UsageError(f"{folder} holds no colour photograph that can be read.")


def _with_larger_cup(pixels: Pixels, times: float) -> np.ndarray:
    """Magnify the middle of the sample's disc, and less and less of it towards its margin."""
    rows, columns = np.indices(pixels.shape[:2], dtype=np.float32)
    x, y, radius = _SAMPLE_DISC
    reach = np.hypot(columns - x, rows - y) / radius
    scale = np.minimum((1 + (times - 1) * reach**6) / times, 1)
    return cv2.remap(pixels, x + (columns - x) * scale, y + (rows - y) * scale, cv2.INTER_CUBIC)


def _demo_patient(number: int, name: str) -> Identity:
    label = f"DEMO-{number}"
    return Identity(label, "", f"Demo^{name}", date(1960, 1, 1), "O", generate_uid(None), date.today(), label)


def _instance(pixels: np.ndarray, identity: Identity, eye: Eye | None) -> Dataset:
    buffer = BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=95)
    instance = wrap_photograph(buffer.getvalue(), identity, eye)
    instance.OperatorsName, instance.ReferringPhysicianName = "Demo^Photographer", "Demo^Referrer"
    return instance
