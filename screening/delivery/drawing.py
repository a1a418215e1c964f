"""Drawing the PDFs of stored assessments. One that cannot be drawn waits, and nothing else does."""

from screening.imaging.pictures import Pictures
from screening.outcome.assessment import StudyAssessment
from screening.report.content import Signature, StudyReport
from screening.report.study import render_study_report
from screening.settings.site import Settings
from screening.store import reports
from screening.store.assessments import load_assessment
from screening.store.database import Database


def draw_report(database: Database, settings: Settings, study_id: int) -> None:
    """Draw and store the study's PDF, if it is waiting for one. A wrong file under `[report]` raises."""
    with database.reading() as connection:
        waits = reports.undrawn_studies(connection, study_id)
        assessment = load_assessment(connection, study_id, pictures=True) if waits else None
    if assessment:
        pdf = render_study_report(report_of(assessment), settings.report)
        with database.writing() as connection:
            reports.save_report(connection, study_id, assessment, pdf)


def draw_waiting_reports(database: Database, settings: Settings) -> None:
    with database.reading() as connection:
        waiting = reports.undrawn_studies(connection)
    for study_id in waiting:
        draw_report(database, settings, study_id)


def report_of(assessment: StudyAssessment) -> StudyReport:
    """What the PDF says of an assessment that was loaded with its pictures."""
    signature, identity, images = None, assessment.identity, assessment.images
    if review := assessment.review or assessment.lapsed:
        signed_at, holds = review.signed_at.astimezone(), assessment.review is not None
        signature = Signature(review.reader, signed_at, assessment.automatic, review.overridden, holds)
    return StudyReport(
        identity=identity,
        study=assessment.study,
        results=assessment.results,
        pictures=[Pictures.from_bytes(data) if (data := image.finding.pictures) else None for image in images],
        thresholds=assessment.provenance.thresholds,
        model_name=assessment.provenance.model_name,
        model_hash=assessment.provenance.model_hash,
        created=assessment.assessed_at.astimezone(),
        source="" if identity.patient_id else f"Study {identity.study_uid}",
        trends=assessment.trends,
        signature=signature,
        automatic_vcdrs={n: each.automatic_vcdr for n, each in enumerate(images) if each.automatic_vcdr is not None},
        age=assessment.age,
        camera=assessment.camera,
        photographer=assessment.photographer,
        referrer=assessment.referrer,
        under_care_since=assessment.under_care_since,
        version=assessment.version,
    )
