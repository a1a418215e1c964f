"""What the demo shows beside the night's reports: a clinic's diagnoses, an audit and an HL7 message."""

from datetime import date
from pathlib import Path

from screening.demo.cases import DIAGNOSES
from screening.files import write_file
from screening.hl7.message import encode_message, result_of
from screening.outcome.assessment import StudyAssessment
from screening.programme.audit import audit_site
from screening.programme.importing import import_sheet
from screening.programme.pdf import write_audit
from screening.programme.sheet import read_sheet
from screening.settings.hl7 import Hl7Settings
from screening.settings.site import Settings


def import_sample_diagnoses(settings: Settings) -> Path:
    """Write the sample patients' made-up diagnoses as a clinic's sheet, import it, and return its path."""
    path, today = settings.reports_dir / "diagnoses.csv", date.today()
    rows = [f"{patient_id},{diagnosis},{today}" for patient_id, diagnosis in DIAGNOSES.items()]
    write_file(path, "\n".join(["Patient ID,Diagnosis,Date", *rows, ""]).encode())
    import_sheet(settings, read_sheet(path, today), within_days=0)
    return path


def write_sample_audit(settings: Settings) -> Path:
    path = settings.reports_dir / "audit.pdf"
    write_audit(audit_site(settings), settings.report, path)
    return path


def write_sample_message(settings: Settings, assessment: StudyAssessment) -> Path:
    """Write the message that a record system would get for a study. It is sent nowhere."""
    path, unused = settings.reports_dir / "message.hl7", Hl7Settings(host="127.0.0.1", port=1)
    write_file(path, encode_message(result_of(assessment), unused, "DEMO", assessment.assessed_at))
    return path
