"""Fitting the glaucoma score and the vCDR interval to pictures that a model has not learned from."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from screening.analysis.measure import vertical_ratio
from screening.analysis.signs import spread
from screening.imaging.photograph import Floats
from screening.networks.metadata import Calibration, ScoreCalibration
from screening.training.cases import Case
from screening.training.manifest import Row
from screening.training.recipe import ThresholdRecipe

logger = logging.getLogger(__name__)

MIN_CASES = 10
"""Of each diagnosis for the score; twice as many vCDRs for the interval."""
FULL_GROUP = 25
"""A group with fewer cases than this counts for less."""
MIN_SCREENED = 100
"""So many screening-like eyes without glaucoma are needed to place the thresholds among them."""
THRESHOLD, LIKELY = 0.25, 0.75
"""The thresholds without such eyes. At the first, a missed eye costs as much as three false referrals."""
VCDR_SHARE = 1 / 3
"""The least weight of the scaled vCDR beside the appearance, whose level drifts more from camera to camera."""
COVERAGE = 0.9


@dataclass(frozen=True)
class Finding:
    """A gradable picture's raw values. Its group is one data set under one model."""

    group: str
    vcdr: float
    appearance: float
    spread: float
    glaucoma: bool | None
    true_vcdr: float | None


def findings_of(cases: Iterable[Case], model: str) -> dict[Row, Finding]:
    return {
        case.labelled.row: Finding(
            f"{model} {case.labelled.row.data_set}",
            vertical_ratio(drawn.outlines),
            case.seen.appearance,
            spread(drawn),
            case.labelled.row.glaucoma,
            case.labelled.vcdr,
        )
        for case in cases
        if (drawn := case.seen.drawn) and case.seen.appearance is not None
    }


def calibrate(findings: Sequence[Finding], screened: Sequence[Finding], aim: ThresholdRecipe) -> Calibration:
    """Fit the score and the interval, and set the thresholds on the findings of `screened` eyes.

    What there are too few cases for keeps its default.
    """
    fallback = Calibration()
    diagnosed = [finding for finding in findings if finding.glaucoma is not None]
    ill = sum(bool(finding.glaucoma) for finding in diagnosed)
    score = fallback.score
    if min(ill, len(diagnosed) - ill) >= MIN_CASES:
        score = _with_thresholds(_fit_score(diagnosed), screened, aim)
    else:
        logger.warning(
            "The score is not fitted: that needs %d validation eyes with glaucoma and as many without.", MIN_CASES
        )

    if not (interval := _fit_interval(findings)):
        logger.warning("The vCDR interval is not fitted: that needs %d validation eyes with a vCDR.", 2 * MIN_CASES)
    return Calibration(score=score, interval=interval or fallback.interval)


def carry_over(old: Calibration, pairs: Sequence[tuple[Finding, Finding]], held_out: Sequence[Finding]) -> Calibration:
    """Keep the threshold's meaning after fine-tuning. `pairs` are the same pictures under the old and the new model.

    The logits keep their mean and their spread. A model that has learned larger cups would otherwise score every eye
    higher, and one with smaller cups miss eyes.
    """
    if not pairs:
        return old
    before, after = np.array([[old.score.logit(each.vcdr, each.appearance) for each in pair] for pair in pairs]).T
    scale = float(np.clip(before.std() / after.std(), 0.5, 2)) if len(pairs) >= MIN_CASES and after.std() else 1.0
    terms = {name: scale * getattr(old.score, name) for name in ("intercept", "vcdr", "appearance")}
    terms["intercept"] += float(before.mean() - scale * after.mean())
    score = old.score.model_copy(update={name: round(term, 3) for name, term in terms.items()})
    as_wide = round(old.interval * float(np.mean([a.spread / b.spread for a, b in pairs])), 3)
    return old.model_copy(update={"score": score, "interval": _fit_interval(held_out) or as_wide})


def _fit_interval(findings: Sequence[Finding]) -> float | None:
    errors = [(f.group, abs(f.vcdr - f.true_vcdr) / f.spread) for f in findings if f.true_vcdr is not None]
    if len(errors) < 2 * MIN_CASES:
        return None
    groups, ratios = zip(*errors, strict=True)
    return max(0.1, round(_quantile(ratios, COVERAGE, _group_weights(groups)), 3))


def _fit_score(findings: Sequence[Finding]) -> ScoreCalibration:
    """Logistic regression with the diagnoses and the groups weighted alike. Neither slope can be negative."""
    ill = np.array([finding.glaucoma for finding in findings], bool)
    weights = _group_weights([(finding.group, finding.glaucoma) for finding in findings])
    weights *= weights.sum() / 2 / np.where(ill, weights[ill].sum(), weights[~ill].sum())
    # The vCDR is scaled to spread about as widely as the appearance logit, so that one penalty suits both.
    scaled, seen = np.array([(15 * (finding.vcdr - 0.5), finding.appearance) for finding in findings]).T
    inputs = np.column_stack([np.ones(len(findings)), scaled, seen + VCDR_SHARE * scaled])

    def loss(terms: Floats) -> float:
        return float(weights @ np.logaddexp(0, np.where(ill, -1, 1) * (inputs @ terms)) + terms[1:] @ terms[1:])

    intercept, vcdr, appearance = minimize(loss, [0, 0.5, 0.5], bounds=[(None, None), (0, None), (0, None)]).x.tolist()
    vcdr += VCDR_SHARE * appearance
    terms = {"intercept": intercept - 7.5 * vcdr, "vcdr": 15 * vcdr, "appearance": appearance}
    return ScoreCalibration(
        **{name: round(term, 3) for name, term in terms.items()}, threshold=THRESHOLD, likely=LIKELY
    )


def _with_thresholds(score: ScoreCalibration, screened: Sequence[Finding], aim: ThresholdRecipe) -> ScoreCalibration:
    healthy = [score.score(finding.vcdr, finding.appearance) for finding in screened if finding.glaucoma is False]
    if len(healthy) < MIN_SCREENED:
        logger.warning(
            "The thresholds are %s and %s: setting them needs %d validation eyes without glaucoma in the recipe's "
            "[thresholds] data_sets. `screening calibrate` can set them later.",
            THRESHOLD,
            LIKELY,
            MIN_SCREENED,
        )
        return score
    threshold, likely = np.percentile(healthy, [aim.refer, aim.likely]).round(3).clip(0.001, 0.999).tolist()
    return score.model_copy(update={"threshold": threshold, "likely": likely})


def _group_weights(groups: Sequence[object]) -> Floats:
    sizes = Counter(groups)
    return np.array([min(1.0, FULL_GROUP / sizes[group]) for group in groups])


def _quantile(values: Sequence[float], share: float, weights: Floats) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
