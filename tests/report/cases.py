"""Study reports of every kind, built on scikit-image's CC0 photograph."""

from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache

import numpy as np
import skimage.data

from screening.analysis.referral import judge_photograph
from screening.analysis.study import judge_study
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import make_pictures
from screening.outcome.record import Review
from screening.outcome.signature import as_signed
from screening.outcome.trend import Trend, Visit
from screening.report.content import Signature, StudyReport
from screening.results import Eye, Identity, Measures, Outcome, PhotographResult, Reason, StudyOutcome, Thresholds
from screening.settings.analysis import ReferralSettings

THRESHOLDS = Thresholds(score=0.5, vcdr=0.7, rim=0.1, asymmetry=0.2, likely=0.8)
PATIENT = Identity("TEST-0001", "TESTSITE", "Test^Patient", date(1958, 3, 9), "F", "2.25.1", date(2026, 5, 4), "A0001")
SIDE, RADIUS = 1411, 100
RIGHT, LEFT = Eye.RIGHT, Eye.LEFT
BLURRED = Reason("blur", "The disc is out of focus. Refocus on the disc's vessels and retake.")
HAZY = Reason("hazy", "The disc is too hazy to be cleared. Clean the lens, and retake.")


@cache
def photograph(eye):
    """The photograph shows a left eye; mirrored, it passes for a right one."""
    pixels = skimage.data.retina()
    return Photograph.from_array(np.ascontiguousarray(pixels[:, ::-1]) if eye == RIGHT else pixels)


def disc_centre(eye):
    return (SIDE - 1 - 222.0 if eye == RIGHT else 222.0, 640.0)


def ellipse(centre, half_width, half_height):
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    return tuple(zip(centre[0] + half_width * np.sin(angles), centre[1] - half_height * np.cos(angles), strict=True))


def measured(eye, vcdr=0.42, score=0.08, notch=0.0, **changes):
    centre = disc_centre(eye)
    hours = np.arange(24) * np.pi / 12
    rim = (1 - vcdr) / 2 * (1 + 0.25 * np.sin(hours) * (1 if eye == RIGHT else -1))
    rim[11:14] -= notch
    disc, cup = ellipse(centre, 0.92 * RADIUS, RADIUS), ellipse(centre, 0.88 * RADIUS * vcdr, RADIUS * vcdr)
    interval = max(vcdr - 0.07, 0), min(vcdr + 0.07, 1)
    measures = Measures(vcdr, interval, 0.95 * vcdr, 0.95 * vcdr**2, tuple(rim.tolist()), score, disc, cup)
    result = PhotographResult(Outcome.UNGRADABLE, (), eye, eye, 1, centre, 2 * RADIUS, 0.87)
    return replace(judge_photograph(result, measures, THRESHOLDS), **changes)


def ungradable(eye, disc=True):
    if not disc:
        return PhotographResult(Outcome.UNGRADABLE, (Reason("no_disc", "No optic disc is in view. Retake."),), eye)
    return PhotographResult(Outcome.UNGRADABLE, (BLURRED,), eye, eye, 1, disc_centre(eye), 2 * RADIUS, 0.13)


def failed(text="The JPEG stream is truncated: part of the picture is missing."):
    return PhotographResult(Outcome.ERROR, (Reason("unreadable", text),))


def skipped():
    return PhotographResult(Outcome.SKIPPED, (Reason("skipped", "An infrared picture, not a colour photograph."),))


@cache
def pictures(result):
    return None if result.outcome in (Outcome.ERROR, Outcome.SKIPPED) else make_pictures(photograph(result.eye), result)


def report(*results, identity=PATIENT, rules=None, **changes):
    study = judge_study(results, rules or ReferralSettings())
    created = datetime(2026, 5, 5, 2, 30, tzinfo=UTC)
    kept = [pictures(result) for result in results]
    return replace(StudyReport(identity, study, results, kept, THRESHOLDS, "test", "ab12" * 16, created), **changes)


def lone(result):
    return report(result, identity=Identity())


def trend(eye, *vcdrs, cameras="AAAAAAAAA"):
    """A visit a year, up to the study's own."""
    days = [PATIENT.study_date.replace(year=2027 + back) for back in range(-len(vcdrs), 0)]
    visits = zip(days, vcdrs, cameras, strict=False)
    return Trend(eye, tuple(Visit(day, vcdr, (vcdr - 0.07, vcdr + 0.07), (camera, "")) for day, vcdr, camera in visits))


def signed(content, outcome=None, note="", **changes):
    outcome = outcome or content.study.outcome
    review = Review("Test Reader", content.created, outcome, outcome != content.study.outcome, note, (), {})
    signature = Signature(review.reader, review.signed_at, content.study.outcome, review.overridden)
    return replace(content, study=as_signed(content.study, review), signature=signature, **changes)


def crowded():
    long = "Test-" + "Wolfeschlegelsteinhausen" * 2
    return report(
        measured(RIGHT, 0.86, 0.97, eye_inferred=LEFT),
        measured(LEFT, 0.99, 0.99, eye_inferred=RIGHT),
        measured(None, 0.83, 0.91),
        *(measured(RIGHT, 0.3 + n / 100) for n in range(3)),
        *(failed(f"Failure number {n}.") for n in range(12)),
        skipped(),
        identity=replace(PATIENT, patient_name=f"{long}^{long}^{long}", patient_id="9" * 64, issuer="ISSUER" * 10),
    )


def outlined_by_a_reader():
    """The model found no disc in the right eye, so it has neither an enlargement nor a score."""
    right, left = measured(RIGHT, 0.75, corrected=True), measured(LEFT, 0.6)
    right = replace(right, measures=replace(right.measures, glaucoma_score=np.nan))
    return signed(report(right, left, pictures=[replace(pictures(right), disc=None), pictures(left)]))


CASES = {
    "no referral": lambda: report(measured(RIGHT), measured(LEFT, 0.38)),
    "refer": lambda: report(measured(RIGHT, 0.82, 0.93), measured(LEFT, 0.55, 0.31)),
    "borderline": lambda: report(
        measured(RIGHT, 0.58, 0.61, notch=0.07),
        measured(LEFT, 0.5, 0.31),
        age=68,
        camera="Test camera 2",
        photographer="Test^Photographer",
        referrer="Test^Referrer^^Dr",
        version=2,
    ),
    "under care": lambda: replace(CASES["refer"](), under_care_since=date(2025, 6, 2)),
    "clear under care": lambda: replace(CASES["no referral"](), under_care_since=date(2025, 6, 2)),
    "hazy": lambda: report(measured(RIGHT), *[replace(ungradable(LEFT), reasons=(HAZY,))] * 2),
    "inferred": lambda: report(replace(measured(LEFT), eye=None), replace(measured(RIGHT), eye=None)),
    "no score": outlined_by_a_reader,
    "borderline agreed": lambda: signed(CASES["borderline"]()),
    "asymmetry": lambda: report(measured(RIGHT, 0.3), measured(LEFT, 0.696)),
    "ungradable": lambda: report(measured(RIGHT), ungradable(LEFT), skipped(), skipped(), failed()),
    "both ungradable": lambda: report(ungradable(RIGHT, disc=False), ungradable(LEFT)),
    "missing": lambda: report(measured(LEFT)),
    "one eye accepted": lambda: report(measured(RIGHT), rules=ReferralSettings(accept_one_eye=True)),
    "conflict": lambda: report(measured(RIGHT, eye_inferred=LEFT), measured(LEFT)),
    "unknown": lambda: report(measured(None), measured(None, 0.5, quality=0.6)),
    "right and unknown": lambda: report(measured(RIGHT), measured(None, 0.75)),
    "nothing": lambda: report(failed(), skipped(), identity=Identity(study_uid="2.25.1")),
    "no pictures": lambda: report(measured(RIGHT), ungradable(LEFT), pictures=[None, None]),
    "crowded": crowded,
    "trend": lambda: report(
        measured(RIGHT),
        measured(LEFT, 0.58),
        trends=[trend(RIGHT, 0.4, 0.42), trend(LEFT, 0.4, 0.44, 0.5, 0.52, 0.58, cameras="AAABB")],
    ),
    "agreed": lambda: signed(CASES["refer"]()),
    "overridden": lambda: signed(
        CASES["refer"](), StudyOutcome.NO_REFERRAL, "A large disc.", automatic_vcdrs={1: 0.61}
    ),
    "lapsed": lambda: replace(CASES["refer"](), signature=replace(CASES["agreed"]().signature, holds=False)),
    "crowded and signed": lambda: signed(
        crowded(), note="Long note. " * 45, automatic_vcdrs={0: 0.5, 1: 0.5, 2: 0.5}, trends=CASES["trend"]().trends
    ),
    "lone": lambda: lone(measured(None, eye_inferred=LEFT)),
    "lone refer": lambda: lone(measured(RIGHT, 0.82, 0.93)),
    "lone borderline": lambda: lone(measured(RIGHT, 0.58, 0.61, notch=0.07)),
    "lone ungradable": lambda: lone(ungradable(None)),
    "lone failed": lambda: lone(failed()),
}
