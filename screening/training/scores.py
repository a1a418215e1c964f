"""A model's figures on a set of cases, with bootstrap intervals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import roc_auc_score

from screening.analysis.measure import vertical_ratio
from screening.imaging.photograph import Floats
from screening.programme.visits import Visit
from screening.results import Grade, Outcome, StudyOutcome, Thresholds
from screening.training.cases import Case

RESAMPLES = 1000

Record = dict[str, float]
"""One case's values. What is unknown or was not measured is NaN or absent."""
Columns = dict[str, Floats]


@dataclass(frozen=True)
class Figure:
    """A statistic with its interval and its counts."""

    value: float
    low: float
    high: float
    """The 95% interval, from resampling patients."""
    cases: int
    ungradable: int
    """Cases that have this figure's label and are ungradable. Only the rates of all cases count them in."""


def record_of(case: Case) -> Record:
    """Compare one picture's result with its labels."""
    labelled, drawn, result = case.labelled, case.seen.drawn, case.seen.result
    measures = result.measures
    truth = np.nan if labelled.vcdr is None else labelled.vcdr
    glaucoma = np.nan if labelled.row.glaucoma is None else float(labelled.row.glaucoma)
    record = {
        "ungradable": float(measures is None),
        "glaucoma": glaucoma,
        "true_vcdr": truth,
        "has_disc": np.nan if labelled.disc is None else 1.0,
        "has_cup": np.nan if labelled.cup is None else 1.0,
        "disc_found": case.disc_found,
        "eye_right": float(result.eye_inferred == labelled.eye) if labelled.eye else np.nan,
        "cleared": float(result.outcome == Outcome.NO_REFERRAL) if glaucoma == 1 else np.nan,
        "ungradable_ill": float(measures is None) if glaucoma == 1 else np.nan,
    }
    if drawn and measures:
        record["disc_dice"], record["cup_dice"] = case.dice(drawn.outlines)
        record["polar_disc_dice"], record["polar_cup_dice"] = case.dice(drawn.polar_outlines)
        low, high = measures.vcdr_interval
        record |= {
            "vcdr": measures.vcdr,
            "score": measures.glaucoma_score,
            "vcdr_error": abs(measures.vcdr - truth),
            "vcdr_bias": measures.vcdr - truth,
            "polar_vcdr_error": abs(vertical_ratio(drawn.polar_outlines) - truth),
            "covered": np.nan if labelled.vcdr is None else float(low <= truth <= high),
            "interval_width": high - low,
            "referred_ill": float(result.outcome == Outcome.REFER) if glaucoma == 1 else np.nan,
            "cleared_healthy": float(result.outcome == Outcome.NO_REFERRAL) if glaucoma == 0 else np.nan,
            "likely_ill": float(result.grade == Grade.LIKELY) if glaucoma == 1 else np.nan,
            "unlikely_healthy": float(result.grade != Grade.LIKELY) if glaucoma == 0 else np.nan,
        }
    return record


def patient_record(visit: Visit, thresholds: Thresholds) -> Record:
    """Compare a patient's pictures, judged as one study, with their diagnosis. An incomplete study is ungradable."""
    study = visit.judged(thresholds)
    record = {"ungradable": float(study.outcome == StudyOutcome.INCOMPLETE)}
    if visit.glaucoma is None:
        return record
    flags = {
        "referred": study.outcome == StudyOutcome.REFER,
        "referred_by_an_eye": visit.judged(replace(thresholds, asymmetry=np.inf)).grade is not None,
        "likely": study.grade == Grade.LIKELY,
        "cleared": study.outcome == StudyOutcome.NO_REFERRAL,
    }
    group = "glaucoma" if visit.glaucoma else "healthy"
    return record | {"glaucoma": visit.glaucoma} | {f"{group}_patients_{name}": flag for name, flag in flags.items()}


def auc(scores: Floats, labels: Floats) -> float:
    """The chance that an eye with glaucoma scores above one without; ties count half."""
    return float(roc_auc_score(labels, scores)) if 0 < labels.sum() < len(labels) else np.nan


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else np.nan


# Each figure: its statistic, the columns that go in, and the column that says whether a case has its label.
_FIGURES: dict[str, tuple[Callable[..., float], tuple[str, ...], str]] = {
    "ungradable": (_mean, ("ungradable",), "ungradable"),
    "disc_found": (_mean, ("disc_found",), "disc_found"),
    "eye_inferred": (_mean, ("eye_right",), "eye_right"),
    "disc_dice": (_mean, ("disc_dice",), "has_disc"),
    "cup_dice": (_mean, ("cup_dice",), "has_cup"),
    "vcdr_error": (_mean, ("vcdr_error",), "true_vcdr"),
    "vcdr_bias": (_mean, ("vcdr_bias",), "true_vcdr"),
    "interval_coverage": (_mean, ("covered",), "true_vcdr"),
    "interval_width": (_mean, ("interval_width",), "ungradable"),
    "auc": (auc, ("score", "glaucoma"), "glaucoma"),
    "auc_of_vcdr": (auc, ("vcdr", "glaucoma"), "glaucoma"),
    "sensitivity": (_mean, ("referred_ill",), "ill"),
    "glaucoma_ungradable": (_mean, ("ungradable_ill",), "ill"),
    "glaucoma_cleared": (_mean, ("cleared",), "ill"),
    "specificity": (_mean, ("cleared_healthy",), "healthy"),
    "sensitivity_likely": (_mean, ("likely_ill",), "ill"),
    "specificity_likely": (_mean, ("unlikely_healthy",), "healthy"),
    "disc_dice_without_level_set": (_mean, ("polar_disc_dice",), "has_disc"),
    "cup_dice_without_level_set": (_mean, ("polar_cup_dice",), "has_cup"),
    "vcdr_error_without_level_set": (_mean, ("polar_vcdr_error",), "true_vcdr"),
    **{f"vcdr_change_{way}": (_mean, (f"change_{way}",), "ungradable") for way in ("mirrored", "dimmed", "shifted")},
}
PATIENT_FIGURES = {
    f"{group}_patients_{flag}": label
    for group, label in (("glaucoma", "ill"), ("healthy", "healthy"))
    for flag in ("referred", "referred_by_an_eye", "likely", "cleared")
}
_FIGURES |= {name: (_mean, (name,), label) for name, label in PATIENT_FIGURES.items()}


def columns_of(records: Sequence[Record]) -> Columns:
    """Turn records into one array for each value."""
    names = {name for _, inputs, label in _FIGURES.values() for name in (*inputs, label)}
    columns: Columns = {name: np.array([record.get(name, np.nan) for record in records]) for name in names}
    glaucoma = columns["glaucoma"]
    return columns | {"ill": np.where(glaucoma == 1, 1, np.nan), "healthy": np.where(glaucoma == 0, 1, np.nan)}


def figures_of(columns: Columns, patients: Sequence[object], names: Iterable[str] = _FIGURES) -> dict[str, Figure]:
    """Compute every figure that the labels allow."""
    return {name: figure for name in names if (figure := _bootstrap(name, [(1, columns)], patients))}


def changes_of(old: Columns, new: Columns, patients: Sequence[object], names: Iterable[str]) -> dict[str, Figure]:
    """Compute each figure's change, new minus old, with both resampled alike."""
    return {name: figure for name in names if (figure := _bootstrap(name, [(-1, old), (1, new)], patients))}


def _bootstrap(name: str, terms: Sequence[tuple[int, Columns]], patients: Sequence[object]) -> Figure | None:
    """A signed sum of one figure under several models, over the cases that have it under all."""
    statistic, inputs, label = _FIGURES[name]
    numbers: dict[object, int] = {}
    owner = np.array([numbers.setdefault(patient, len(numbers)) for patient in patients])
    known = np.all([np.isfinite(columns[column]) for _, columns in terms for column in inputs], axis=0)

    def total(draws: np.ndarray) -> float:
        cases = np.flatnonzero(known).repeat(draws[owner[known]])
        return sum(sign * statistic(*(columns[column][cases] for column in inputs)) for sign, columns in terms)

    if np.isnan(value := total(np.ones(len(numbers), int))):
        return None
    random, count = np.random.default_rng(0), len(numbers)
    resampled = [total(np.bincount(random.integers(count, size=count), minlength=count)) for _ in range(RESAMPLES)]
    low, high = np.nanpercentile(resampled, [2.5, 97.5]).tolist()
    last = terms[-1][1]
    ungradable = int(last["ungradable"][np.isfinite(last[label])].sum())
    return Figure(round(value, 4), round(low, 4), round(high, 4), int(known.sum()), ungradable)
