"""The audit for programs."""

from collections import Counter
from typing import Any

from screening.diagnosis import Diagnosis
from screening.programme.accuracy import Accuracy, Tally
from screening.programme.audit import Audit
from screening.programme.cohort import Result
from screening.results import StudyOutcome


def as_json(audit: Audit) -> dict[str, Any]:
    """Give the audit as plain values. Each share has its value, interval, count and total."""
    referred, others = audit.cohort.coverage
    return {
        "made_at": audit.made_at.isoformat(timespec="seconds"),
        "since": audit.since and audit.since.isoformat(),
        "until": audit.until and audit.until.isoformat(),
        "models": [{"name": name, "hash": digest, "photographs": count} for name, digest, count in audit.models],
        "warnings": audit.warnings,
        "patients": referred.total + others.total,
        **_studies(audit.total),
        **{
            f"by_{by}": [{by: name, **_studies(own)} for name, own in groups.items()] for by, groups in audit.by.items()
        },
        "diagnosed": _accuracy(audit.patients),
        "diagnosed_eyes": _accuracy(audit.eyes),
        "diagnosed_after_reading": _accuracy(audit.patients_after_reading),
        "diagnosed_by_camera": [{"camera": name, **_accuracy(own)} for name, own in audit.patients_by_camera.items()],
        "with_diagnosis": {"referred": referred.as_json(), "others": others.as_json()},
        "missed": [
            {"patient_id": s.patient_id, "study_uid": s.study_uid, "study_date": s.study_date and str(s.study_date)}
            for s in audit.missed
        ],
        "thresholds": [
            {
                "threshold": effect.threshold,
                "in_use": effect.in_use,
                "referrals_per_1000": round(1000 * (effect.referred.value or 0)),
                "referred": effect.referred.as_json(),
                "glaucoma_referred": effect.glaucoma_referred.as_json(),
                "glaucoma_missed": effect.glaucoma_missed.as_json(),
            }
            for effect in audit.thresholds
        ],
        "readers": {
            "agreement": audit.agreement.as_json(),
            "by_result": {result: _outcomes(audit.readers.get(result, Counter())) for result in Result},
            "blind": _outcomes(audit.blind),
        },
        "follow_up": audit.follow_up,
    }


def _studies(tally: Tally) -> dict[str, Any]:
    return {
        "studies": tally.total(),
        "referred": tally.referred.count,
        **{result.value: tally[result] for result in Result},
        "referral_rate": tally.referred.as_json(),
        "retake_rate": tally.share(Result.RETAKE).as_json(),
    }


def _accuracy(accuracy: Accuracy) -> dict[str, Any]:
    counts: dict[str, Any] = {}
    groups = {"glaucoma": accuracy.glaucoma, "healthy": accuracy.healthy}
    for name, tally in (groups | {"suspect": accuracy.by_diagnosis[Diagnosis.SUSPECT]}).items():
        counts |= {name: tally.total(), f"{name}_referred": tally.referred.count}
        counts |= {f"{name}_{result}": tally[result] for result in Result}
    return counts | {name: share.as_json() for name, share in accuracy.figures.items()}


def _outcomes(counts: Counter[str]) -> dict[str, int]:
    return {outcome.value: counts[outcome] for outcome in StudyOutcome}
