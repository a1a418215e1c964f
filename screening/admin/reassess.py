"""Applying the thresholds in force to stored results. Nothing is retrieved or analysed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Connection

from screening.admin.outputs import WAIT_S, update_outputs
from screening.delivery.assessing import decide
from screening.networks.metadata import read_metadata
from screening.outcome.assess import assess
from screening.outcome.assessment import PatientHistory, StudyAssessment
from screening.outcome.record import ModelProvenance
from screening.outcome.thresholds import NewThresholds, decides_otherwise
from screening.outcome.worklist import Heading, Occasion
from screening.progress import progress_bar
from screening.settings.site import Settings
from screening.store import audit
from screening.store.assessments import load_assessment, lock_study
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.photographs import load_study, save_rejudged
from screening.store.tables import now
from screening.store.worklist import count_headings


@dataclass
class Changes:
    """What new thresholds would do to the chosen studies."""

    studies: list[int] = field(default_factory=list)
    """Those that would change."""
    moves: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many would go from each result to each other one."""
    unchanged: int = 0
    other_model: int = 0
    """How many were scored by a model that these thresholds do not fit."""

    def describe(self) -> list[str]:
        lines = [f"Studies that stay as they are: {self.unchanged}."]
        for (old, new), count in sorted(self.moves.items()):
            lines.append(
                f"From {old} to {new}: {count}." if old != new else f"Still {old}, with an eye changed: {count}."
            )
        if self.other_model:
            lines.append(
                f"Scored by another model, and left alone: {self.other_model}. `run --redo` analyses them again."
            )
        return lines


def reassess_studies(settings: Settings, choice: Choice, confirm: Callable[[Changes], object]) -> tuple[int, int]:
    """Apply the thresholds, and return how many studies changed and how many cleared referrals are now listed.

    `confirm` is shown the changes first, and raises to prevent them.
    """
    model = read_metadata(settings.model.dir)
    thresholds = NewThresholds(partial(model.thresholds, settings.referral), model.scoring_hashes)
    active = ModelProvenance(model.name, model.hash, model.thresholds(settings.referral))
    with Database(settings) as database:
        database.require_writable()
        with database.reading() as connection:
            changes = _preview(connection, settings, choice, thresholds, active)
        confirm(changes)
        with database.exclusively(WAIT_S), progress_bar("Applying", len(changes.studies)) as advance:
            for study_id in changes.studies:
                with database.writing() as connection:
                    _apply(connection, settings, study_id, thresholds, active)
                advance(1)
            update_outputs(database, settings)
        with database.reading() as connection:
            return len(changes.studies), count_headings(connection)[Heading.CLEARED]


def _preview(
    connection: Connection, settings: Settings, choice: Choice, thresholds: NewThresholds, active: ModelProvenance
) -> Changes:
    changes, study_ids = Changes(), choice.study_ids(connection)
    with progress_bar("Comparing", len(study_ids)) as advance:
        for study_id in study_ids:
            advance(1)
            record, old = load_study(connection, study_id, pictures=False), load_assessment(connection, study_id)
            if not (record and old) or record.due:
                changes.unchanged += 1
            elif not thresholds.can_judge(record):
                changes.other_model += 1
            else:
                history = PatientHistory(hazy=old.hazy_before)
                new = assess(thresholds.applied_to(record), settings.referral, active, now(), old, history)
                if decides_otherwise(new, old):
                    changes.studies.append(study_id)
                    changes.moves[_result(old), _result(new)] += 1
                else:
                    changes.unchanged += 1
    return changes


def _apply(
    connection: Connection, settings: Settings, study_id: int, thresholds: NewThresholds, active: ModelProvenance
) -> None:
    lock_study(connection, study_id)
    record = load_study(connection, study_id, pictures=False)
    if record and not record.due and thresholds.can_judge(record):
        judged = thresholds.applied_to(record)
        save_rejudged(connection, record, judged)
        decide(connection, settings, judged, settings.referral, active, Occasion.NEW_THRESHOLDS)
        audit.record(connection, "thresholds_applied", study_id)


def _result(assessment: StudyAssessment) -> str:
    study = assessment.study
    return f"{study.grade} referral" if study.grade else study.outcome.replace("_", " ")
