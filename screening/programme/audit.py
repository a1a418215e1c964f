"""A programme's figures for a period, from stored results alone."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection

from screening.diagnosis import Diagnosis
from screening.networks.metadata import Metadata, read_metadata
from screening.programme.accuracy import Accuracy, Tally
from screening.programme.cohort import REFERRED, Cohort, Result, automatic, diagnosis_of, load_cohort, load_visits
from screening.programme.shares import Share
from screening.programme.visits import Visit, referred_up_to, score_alone, with_score
from screening.results import Eye, StudyOutcome, Thresholds
from screening.settings.site import Settings
from screening.store import audit as trail
from screening.store import programme as stored
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.programme import ScreenedStudy

UNKNOWN = "unknown"
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MOST_REJUDGED = 5000
"""The table of thresholds judges studies again, so it takes only the newest. These give a rate to about 1%."""
MOST_CHECKED = 1000
"""So many of them are checked for having been judged by the limits in use."""
AGE_BANDS = ("under 40", "40 to 49", "50 to 59", "60 to 69", "70 to 79", "80 and over")
FEW_PATIENTS = 30
"""With fewer patients with glaucoma, the interval of a sensitivity is some 25 points wide or more."""

Key = TypeVar("Key", bound=str)
Summary = TypeVar("Summary")


class ReferralState(StrEnum):
    """Where a referral stands if staff have recorded no follow-up."""

    WAITING = "waiting"
    ACKNOWLEDGED = "acknowledged"
    NOT_LISTED = "not_listed"


@dataclass(frozen=True)
class ThresholdEffect:
    """What one threshold for the score would have done."""

    threshold: float
    in_use: bool
    referred: Share
    """Of the studies."""
    glaucoma_referred: Share
    glaucoma_missed: Share
    """The patients with glaucoma who would have got no referral. The rest would have had a retake."""


@dataclass(frozen=True)
class Audit:
    """The figures. Results are the automatic ones, before any reader, unless a field says otherwise."""

    made_at: datetime
    since: date | None
    until: date | None
    models: list[tuple[str, str, int]]
    """Each one's name, hash and number of photographs."""
    active: Metadata
    rules: Thresholds
    """Those in use, for a camera that has none of its own."""
    cohort: Cohort
    total: Tally
    by: dict[str, dict[str, Tally]]
    """Studies by month, camera, photographer and age."""
    patients: Accuracy
    patients_after_reading: Accuracy
    patients_by_camera: dict[str, Accuracy]
    eyes: Accuracy
    missed: list[ScreenedStudy]
    thresholds: list[ThresholdEffect]
    outdated: bool
    """Whether some results were judged by other limits than those in use."""
    readers: dict[Result, Counter[str]]
    """For each automatic result, the outcomes that readers signed while they could see it."""
    blind: Counter[str]
    """The outcomes that readers gave to studies whose result was hidden from them."""
    follow_up: dict[Result, Counter[str]]
    """What became of the studies that stand referred, by their grade."""

    @property
    def agreement(self) -> Share:
        """How often a reader who could see the automatic outcome signed the same."""
        same = sum(
            count
            for result, signed in self.readers.items()
            for outcome, count in signed.items()
            if Result.of(outcome, grade=result) == result
        )
        return Share(same, sum(signed.total() for signed in self.readers.values()))

    @property
    def warnings(self) -> list[str]:
        """Why the figures against diagnoses may mislead."""
        found = [self.cohort.bias]
        if self.cohort.diagnosed and (ill := self.patients.glaucoma.total()) < FEW_PATIENTS:
            found.append(
                f"Sensitivity is uncertain with fewer than {FEW_PATIENTS} patients with glaucoma. There are {ill}."
            )
        if others := sum(count for _, model_hash, count in self.models if model_hash not in self.active.scoring_hashes):
            found.append(f"Photographs analysed by a model other than the one in use: {others:,}.")
        if self.outdated:
            found.append(
                "Some results were judged by earlier thresholds or rules than those in use, and are counted as they "
                "were judged. The command 'screening reassess' judges them again."
            )
        return [warning for warning in found if warning]


def audit_site(settings: Settings, since: date | None = None, until: date | None = None) -> Audit:
    """Make the audit for a command. It names the missed patients, so the audit trail records them as seen."""
    with Database(settings) as database:
        database.require_writable()
        with database.reading() as connection:
            audit = make_audit(connection, settings, since, until)
        if audit.missed:
            with database.writing() as connection:
                trail.record(connection, "audit_viewed", studies=[study.id for study in audit.missed])
    return audit


def make_audit(
    connection: Connection, settings: Settings, since: date | None = None, until: date | None = None
) -> Audit:
    """Work out the figures for the studies dated in a period, ends included."""
    choice, active = Choice(since, until), read_metadata(settings.model.dir)
    cohort = load_cohort(connection, choice)
    results = [automatic(study) for study in cohort.studies]
    blind = stored.blind_readings(connection, choice.condition())

    def by(name: Callable[[ScreenedStudy], str]) -> dict[str, Tally]:
        return _grouped(zip(map(name, cohort.studies), results, strict=True), Tally)

    rules_for, scored = partial(active.thresholds, settings.referral), cohort.scored_by(active.scoring_hashes)
    visits = load_visits(connection, scored, MOST_REJUDGED, settings.referral.accept_one_eye, [True])
    ages = by(_age_band)
    read = ((automatic(s), s.outcome) for s in cohort.studies if s.review_id and s.id not in blind)
    return Audit(
        made_at=datetime.now().astimezone(),
        since=since,
        until=until,
        models=stored.count_models(connection, choice.condition()),
        active=active,
        rules=rules_for(None),
        cohort=cohort,
        total=Tally(results),
        by={
            "month": by(lambda study: study.study_date.isoformat()[:7] if study.study_date else UNKNOWN),
            "camera": by(lambda study: study.camera or UNKNOWN),
            "photographer": by(lambda study: " ".join((study.photographer or UNKNOWN).replace("^", " ").split())),
            "age": {band: ages[band] for band in (*AGE_BANDS, UNKNOWN) if band in ages},
        },
        patients=Accuracy((diagnosis, automatic(study)) for study, diagnosis in cohort.diagnosed),
        patients_after_reading=Accuracy((found, Result.of(s.outcome, s.grade)) for s, found in cohort.diagnosed),
        patients_by_camera=_grouped(
            ((study.camera or UNKNOWN, (found, automatic(study))) for study, found in cohort.diagnosed), Accuracy
        ),
        eyes=Accuracy(_diagnosed_eyes(cohort)),
        missed=[s for s, found in cohort.diagnosed if found.glaucoma and automatic(s) == Result.NO_REFERRAL],
        thresholds=_threshold_effects(visits, rules_for(None)),
        outdated=_is_outdated(visits, scored, rules_for),
        readers=_grouped(read, Counter),
        blind=Counter(blind.values()),
        follow_up=_follow_up(connection, choice, cohort.studies),
    )


def _grouped(pairs: Iterable[tuple[Key, Any]], summary: Callable[[list[Any]], Summary]) -> dict[Key, Summary]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return {key: summary(groups[key]) for key in sorted(groups, key=lambda key: (key == UNKNOWN, key))}


def _age_band(study: ScreenedStudy) -> str:
    return UNKNOWN if study.age is None else AGE_BANDS[min(max(study.age // 10 - 3, 0), len(AGE_BANDS) - 1)]


def _diagnosed_eyes(cohort: Cohort) -> Iterable[tuple[Diagnosis, Result]]:
    """Each photographed eye that has a diagnosis, at the study by which its patient counts."""
    for study, _ in cohort.diagnosed:
        eyes = {Eye.RIGHT: (study.right_outcome, study.right_grade), Eye.LEFT: (study.left_outcome, study.left_grade)}
        for eye, (outcome, grade) in eyes.items():
            if outcome and (diagnosis := diagnosis_of(eye, cohort.diagnoses[study.id])):
                yield diagnosis, Result.of(outcome, grade)


def _is_outdated(visits: Sequence[Visit], cohort: Cohort, rules_for: Callable[[str], Thresholds]) -> bool:
    """Whether the limits in use would refer or grade some of the studies otherwise than is stored."""
    grades: dict[int | None, str | None] = {study.id: study.automatic_grade for study in cohort.studies}
    some = visits[:: len(visits) // MOST_CHECKED + 1]
    return any(visit.judged(rules_for(visit.camera)).grade != grades[visit.study_id] for visit in some)


def _threshold_effects(visits: Sequence[Visit], rules: Thresholds) -> list[ThresholdEffect]:
    no_rules = with_score(score_alone(rules), math.inf)
    limits = [(visit, referred_up_to(visit.results, rules)) for visit in visits]
    sample = [limit for visit, limit in limits if visit.sampled]
    ill = [
        (limit, visit.judged(no_rules).outcome == StudyOutcome.NO_REFERRAL) for visit, limit in limits if visit.glaucoma
    ]
    return [
        ThresholdEffect(
            threshold,
            threshold == rules.score,
            Share.of(limit >= threshold for limit in sample),
            Share.of(limit >= threshold for limit, _ in ill),
            Share.of(limit < threshold and complete for limit, complete in ill),
        )
        for threshold in (sorted({*THRESHOLDS, rules.score}) if sample else ())
    ]


def _follow_up(connection: Connection, choice: Choice, studies: Sequence[ScreenedStudy]) -> dict[Result, Counter[str]]:
    entries = stored.list_entries(connection, choice.condition())
    found: dict[Result, Counter[str]] = {grade: Counter() for grade in REFERRED}
    for study in studies:
        if study.outcome == StudyOutcome.REFER:
            entry = entries.get(study.id)
            fate: str = ReferralState.NOT_LISTED
            if entry:
                fate = ReferralState.WAITING if entry.waiting else entry.follow_up or ReferralState.ACKNOWLEDGED
            found[Result.of(study.outcome, study.grade)][fate] += 1
    return found
