"""`screening calibrate`: a site's own score threshold, from diagnoses alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from screening.analysis.analyzer import Analyzer, conclude
from screening.analysis.referral import judge_eye
from screening.errors import UsageError
from screening.networks.metadata import model_folder, read_metadata, weight_files
from screening.results import Measures, Outcome, Thresholds
from screening.training.cases import run_cases
from screening.training.check import checked_rows, fingerprint
from screening.training.manifest import Row
from screening.training.model_writing import CARD_FILE, write_model

MIN_PATIENTS = 20
MIN_BEYOND = 3
"""So many patients must be expected on the wrong side of the threshold, or the data cannot place it."""
STEP = 0.0001
"""Scores are kept to this precision."""


@dataclass(frozen=True)
class Aim:
    """The share of eyes with glaucoma to refer, or of healthy eyes to clear."""

    glaucoma: bool
    share: float

    @property
    def words(self) -> str:
        return f"a {'sensitivity' if self.glaucoma else 'specificity'} of {self.share:g}"


def calibrate_threshold(analyzer: Analyzer, model: Path | None, manifests: Sequence[Path], aim: Aim, out: Path) -> str:
    """Write a copy of the model with a new threshold, and return what it does on these eyes."""
    if out.exists() and any(out.iterdir()):
        raise UsageError(f"{out} is not empty. Give --out a new folder, so that no model in use is changed.")
    metadata, rows = read_metadata(model), checked_rows(manifests)
    if any(row.split == "val" for row in rows):
        rows = [row for row in rows if row.split == "val"]
    elif fingerprint(rows) == metadata.data_fingerprint:
        raise UsageError("The model was trained on these pictures. Calibrate it on other patients.")
    rows = [row for row in rows if row.glaucoma is not None]
    _need_enough(rows, aim)

    eyes = []
    for case in run_cases(analyzer.networks, rows, "Scoring"):
        result = conclude(case.labelled.photograph, case.seen, analyzer.calibration, analyzer.thresholds)
        eyes += [(case.labelled.row, result.measures)] if result.measures else []
    _need_enough([row for row, _ in eyes], aim)
    old = analyzer.thresholds
    new = replace(old, score=fit_threshold([m for row, m in eyes if row.glaucoma == aim.glaucoma], old, aim))

    score = metadata.calibration.score.model_copy(update={"threshold": new.score})
    calibration = metadata.calibration.model_copy(update={"score": score})
    name = f"{metadata.name.removesuffix(', calibrated')}, calibrated"
    write_model(out, name, metadata.shapes, weight_files(model), calibration, metadata.data_fingerprint)
    report = "\n".join(
        [
            f"Fitted to {aim.words} on {len(eyes)} measured eyes; {len(rows) - len(eyes)} more were ungradable.",
            "The flag on those same eyes, by all its rules, with 95% intervals:\n",
            *(f"- {title} threshold {t.score:g}: {_flag(eyes, t)}" for title, t in (("Old", old), ("New", new))),
        ]
    )
    earlier = model_folder(model) / CARD_FILE
    card = f"# Model `{name}`\n\n{report}\n\nIts weights are those of `{metadata.name}` (`{metadata.hash[:12]}`).\n"
    (out / CARD_FILE).write_bytes(card.encode() + (b"\n" + earlier.read_bytes() if earlier.exists() else b""))
    return report


def fit_threshold(eyes: Sequence[Measures], rules: Thresholds, aim: Aim) -> float:
    """`eyes` all have the aim's diagnosis.

    The score must reach a sensitivity alone, since the other rules are settings and may change. A specificity has to
    allow for the eyes that they refer.
    """
    needed = math.ceil(round(aim.share * len(eyes), 6))
    if aim.glaucoma:
        threshold = sorted((eye.glaucoma_score for eye in eyes), reverse=True)[needed - 1]
    else:
        clear = sorted(eye.glaucoma_score for eye in eyes if not _refers(eye, replace(rules, score=math.inf)))
        if len(clear) < needed:
            raise UsageError(
                f"No threshold gives {aim.words}: the vCDR and rim rules under [referral] alone refer "
                f"{len(eyes) - len(clear)} of the {len(eyes)} healthy eyes."
            )
        threshold = clear[needed - 1] + STEP
    if not 0 < round(threshold, 4) < 1 + STEP * aim.glaucoma:
        raise UsageError(f"No threshold gives {aim.words}: the score does not tell these eyes apart.")
    return round(min(threshold, 1 - STEP), 4)


def _need_enough(rows: Sequence[Row], aim: Aim) -> None:
    patients = len({row.person for row in rows if row.glaucoma == aim.glaucoma})
    needed = max(MIN_PATIENTS, math.ceil(round(MIN_BEYOND / (1 - aim.share), 6)))
    if patients < needed:
        raise UsageError(
            f"There are too few cases: {aim.words} needs gradable pictures of {needed} patients "
            f"{'with' if aim.glaucoma else 'without'} glaucoma, and there are {patients}. "
            "Rows marked `test` are never used, and where some are marked `val`, only those are."
        )


def _refers(eye: Measures, thresholds: Thresholds) -> bool:
    return judge_eye(eye, thresholds)[0] == Outcome.REFER


def _flag(eyes: Sequence[tuple[Row, Measures]], thresholds: Thresholds) -> str:
    parts = []
    for name, ill in (("sensitivity", True), ("specificity", False)):
        right = [_refers(eye, thresholds) == ill for row, eye in eyes if row.glaucoma == ill]
        if right:
            low, high = binomtest(sum(right), len(right)).proportion_ci()
            parts.append(f"{name} {np.mean(right):.3f} ({low:.3f} to {high:.3f}, {len(right)} eyes)")
    return ", ".join(parts)
