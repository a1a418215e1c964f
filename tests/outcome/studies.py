"""Records and assessments without a database."""

from datetime import UTC, date, datetime

from screening.outcome.assess import assess
from screening.outcome.record import Correction, Finding, ModelProvenance, StudyImage, StudyRecord
from screening.outcome.signing import draft
from screening.results import Identity, Outcome, PhotographResult, Reason
from screening.settings.analysis import ReferralSettings
from tests.support.shapes import THRESHOLDS, measures_of

RULES, MODEL = ReferralSettings(), ModelProvenance("model", "hash", THRESHOLDS)
MOMENT, DAY = datetime(2026, 1, 1, tzinfo=UTC), date(2026, 1, 1)


def ungradable(eye, code="blur"):
    return PhotographResult(Outcome.UNGRADABLE, (Reason(code, "Spoiled."),), eye)


def record_of(results, review=None, day=DAY):
    """`results` are by instance UID."""
    who = Identity("7", study_date=day)
    images = (StudyImage(uid, who, b"", Finding(result, None, MODEL)) for uid, result in sorted(results.items()))
    return StudyRecord(1, 0, False, Identity(), tuple(images), review)


def assessed(results, review=None, day=DAY, **options):
    return assess(record_of(results, review, day), RULES, MODEL, MOMENT, **options)


def drafted(results, cups=(), sides=None):
    """`cups` are the reader's vCDRs by instance UID."""
    corrections = {f"{uid}/None": Correction((None, None), measures_of(vcdr)) for uid, vcdr in dict(cups).items()}
    return draft(record_of(results), assessed(results), corrections, sides)
