"""Storing a study's assessment, with its place on the list and in the outbox, as one change.

Nothing is drawn or sent here, so no fault in a report or an archive can keep a referral off the list.
"""

from sqlalchemy import Connection

from screening.delivery.sending import plan_sending
from screening.errors import ScreeningError
from screening.outcome.assess import assess, identity_of_study, is_erased, with_history
from screening.outcome.assessment import StudyAssessment
from screening.outcome.patient import is_someone_else
from screening.outcome.record import ModelProvenance, Review, StudyRecord
from screening.outcome.signing import Draft
from screening.outcome.trend import lacks_a_visit
from screening.outcome.worklist import Occasion
from screening.results import Identity
from screening.settings.analysis import ReferralSettings
from screening.settings.site import Settings
from screening.store import audit, patients, reports, reviews, search, worklist
from screening.store.assessments import load_assessment, lock_study, note_assessed, save_assessment
from screening.store.database import Database
from screening.store.diagnoses import forget_imported
from screening.store.erasure import drop_study
from screening.store.photographs import load_study
from screening.store.tables import now

_AT_ONCE = 50


class StudyChangedError(ScreeningError):
    """What a reader has before them is out of date."""

    def __init__(self) -> None:
        super().__init__("Another reader or a run has changed this study since you opened it. Nothing was saved.")


def assess_study(database: Database, settings: Settings, active: ModelProvenance, study_id: int) -> None:
    """Assess a study by the site's present rules, if its ledger has changed."""
    with database.writing() as connection:
        state = lock_study(connection, study_id)
        if not (state and state.due and (record := load_study(connection, study_id, pictures=False))):
            return
        if is_erased(record):
            drop_study(connection, study_id, record.identity.study_uid)
        else:
            decide(connection, settings, record, settings.referral, active, Occasion.RUN)


def sign_study(
    database: Database, settings: Settings, draft: Draft, review: Review, login: str, acknowledge: bool = False
) -> bool:
    """Store a review and the assessment that follows from it. Returns False if its form was submitted before."""
    study_id, standing = draft.record.id, draft.standing
    with database.writing() as connection:
        lock_study(connection, study_id)
        if reviews.was_signed(connection, study_id, review.token):
            return False
        saved = reviews.save_review(connection, study_id, draft.record.version, review, login)
        if not (saved and (record := load_study(connection, study_id, pictures=False))):
            raise StudyChangedError
        decide(connection, settings, record, standing.rules, standing.provenance, Occasion.SIGNATURE)
        if acknowledge:
            worklist.acknowledge(connection, worklist.of_study(study_id), login)
    return True


def refresh_histories(database: Database, settings: Settings) -> None:
    """Bring trends and retakes up to date in the studies whose patient's other visits have changed.

    No outcome changes. A report is issued again only if it shows a new change, or a visit that no longer holds.
    """
    while True:
        with database.writing() as connection:
            if not (doubted := patients.doubted_studies(connection, _AT_ONCE)):
                return
            for study_id in doubted:
                state = lock_study(connection, study_id)
                if state and (last := load_assessment(connection, study_id)):
                    history = patients.load_history(connection, study_id, state.patient_key, last.identity.study_date)
                    assessment = with_history(last, history, now())
                    _store(connection, settings, study_id, assessment, last, Occasion.RUN, state.trial)


def decide(
    connection: Connection,
    settings: Settings,
    record: StudyRecord,
    rules: ReferralSettings,
    active: ModelProvenance,
    occasion: Occasion,
) -> None:
    """Assess a study and store the result."""
    state, last = lock_study(connection, record.id), load_assessment(connection, record.id)
    identity = identity_of_study(record, last)
    key = patients.assign_patient(connection, record.id, identity, last.identity if last else None)
    history = patients.load_history(connection, record.id, key, identity.study_date)
    assessment = assess(record, rules, active, now(), last, history)
    _store(
        connection, settings, record.id, assessment, last, occasion, _is_trial(settings, state.trial, assessment, last)
    )
    note_assessed(connection, record.id)
    if not assessment.withdrawn:
        search.index_study(connection, record.id)
    if last is None or last.version != assessment.version:
        patients.doubt_histories(connection, key, identity.study_date)
    if last and last.identity != identity:
        patients.doubt_histories(connection, state.patient_key, last.identity.study_date)


def _is_trial(settings: Settings, was_trial: bool, assessment: StudyAssessment, last: StudyAssessment | None) -> bool:
    """Whether the study is a trial one. It stays one unless it gets a further image after the site has gone live."""
    if last is None or (was_trial and settings.run.trial):
        return settings.run.trial
    seen = {image.instance_uid for image in last.images}
    return was_trial and (last.mixed or all(image.instance_uid in seen for image in assessment.images))


def _store(
    connection: Connection,
    settings: Settings,
    study_id: int,
    assessment: StudyAssessment,
    last: StudyAssessment | None,
    occasion: Occasion,
    trial: bool,
) -> None:
    """Store an assessment with all that follows from it: its report, its entry on the list, and what is to be sent."""
    identity_changed = last is not None and last.identity != assessment.identity
    if last and last.version != assessment.version:
        reports.retire_reports(connection, [study_id])
        if identity_changed or lacks_a_visit(assessment.trends, last.trends):
            reports.destroy_old_pdfs(connection, study_id)
    if last and identity_changed:
        _note_new_identity(connection, study_id, last.identity, assessment.identity)
    undrawn = assessment.has_report and not trial and not (last and reports.has_report(connection, study_id))
    save_assessment(connection, study_id, assessment, trial=trial, undrawn=undrawn, trend_doubted=False)
    if trial:
        return
    worklist.save_listing(connection, study_id, assessment, occasion, identity_changed)
    worklist.settle_retake(connection, study_id, assessment)
    plan_sending(connection, settings, study_id, assessment)


def _note_new_identity(connection: Connection, study_id: int, old: Identity, new: Identity) -> None:
    """Audit a change of identity. What was recorded of a person does not follow their study to someone else."""
    audit.record(connection, "identity_changed", study_id)
    if old.patient_id != new.patient_id:
        forget_imported(connection, study_id)
    if is_someone_else(old, new):
        worklist.forget_follow_ups(connection, study_id)
