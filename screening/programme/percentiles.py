"""`screening calibrate --percentile`: a site's vCDR limits, from results without diagnoses."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import quantile_test

from screening.errors import UsageError
from screening.networks.metadata import read_metadata
from screening.programme.cohort import load_cohort
from screening.programme.stored import MOST_STUDIES
from screening.settings.site import Settings
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.programme import stored_photographs

MIN_BEYOND = 5
"""So many patients must be expected above the percentile."""
HIGHEST = {"vcdr": 0.8, "asymmetry": 0.3}
"""A healthy population's percentiles lie below these; a glaucoma clinic's would clear its own patients."""


class MeasuredEye(NamedTuple):
    """One photograph's vCDR, and whose it is."""

    patient: object
    visit: object
    eye: str | None
    """None where the side is unknown or in doubt."""
    vcdr: float


def eyes_in_database(settings: Settings, choice: Choice) -> Iterator[MeasuredEye]:
    """Read the newest eyes that the active model has measured. Another model may draw its cups differently."""
    hashes = read_metadata(settings.model.dir).scoring_hashes
    with Database(settings) as database:
        database.require_current()
        with database.reading() as connection:
            studies = load_cohort(connection, choice).scored_by(hashes).studies[-MOST_STUDIES:]
            stored = stored_photographs(connection, [study.id for study in studies])
    for study in studies:
        for result, _ in stored.get(study.id, []):
            if result.measures:
                yield MeasuredEye(
                    study.patient, study.id, None if result.eye_conflict else result.side, result.measures.vcdr
                )


def fit_percentiles(eyes: Iterable[MeasuredEye], percentile: float) -> str:
    """Work out lines for the settings. Each patient counts with their first visit, so recalls weigh nothing."""
    first: dict[object, object] = {}
    patients: dict[object, dict[str | None, float]] = defaultdict(dict)
    for eye in eyes:
        if first.setdefault(eye.patient, eye.visit) == eye.visit:
            patients[eye.patient].setdefault(eye.eye, eye.vcdr)
    needed = math.ceil(round(MIN_BEYOND * 100 / (100 - percentile), 6))
    if len(patients) < needed:
        raise UsageError(
            f"There are too few cases: percentile {percentile:g} needs {needed} patients measured by this model, "
            f"and there are {len(patients)}."
        )
    pairs = [abs(own["R"] - own["L"]) for own in patients.values() if {"R", "L"} <= set(own)]
    lines = ["[referral]", _setting("vcdr", [v for own in patients.values() for v in own.values()], percentile)]
    if len(pairs) < needed:
        return "\n".join([*lines, f"# asymmetry: too few cases; {len(pairs)} of {needed} patients with both eyes."])
    return "\n".join([*lines, _setting("asymmetry", pairs, percentile)])


def _setting(name: str, values: Sequence[float], percentile: float) -> str:
    value = float(np.percentile(values, percentile))
    if value > HIGHEST[name]:
        raise UsageError(
            f"Percentile {percentile:g} of {name} is {value:.2f} here, above {HIGHEST[name]}. These are not the eyes "
            "of a mostly healthy population, and a limit fitted to them would miss glaucoma."
        )
    low, high = quantile_test(values, p=percentile / 100).confidence_interval()
    method = f"percentile {percentile:g} of {len(values)}; 95% interval {low:.2f} to {high:.2f}"
    return f"{name} = {max(value, 0.01):.2f}  # {method}"
