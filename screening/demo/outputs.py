"""What the demo shows beside the night's reports: a clinic's diagnoses, and the audit that they allow."""

from datetime import date
from pathlib import Path

from screening.demo.cases import DIAGNOSES
from screening.files import write_file
from screening.programme.audit import audit_site
from screening.programme.importing import import_sheet
from screening.programme.pdf import write_audit
from screening.programme.sheet import read_sheet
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
