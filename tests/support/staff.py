"""What staff do at a test site, and what they see there, without the review page."""

import csv
import io

from pydicom.uid import ComprehensiveSRStorage

from screening.admin.erase import erase_studies
from screening.admin.outputs import update_outputs
from screening.admin.worklist import Acknowledgement, acknowledge_entries, print_list
from screening.delivery.assessing import sign_study
from screening.outcome.record import Correction
from screening.outcome.signing import draft
from screening.results import StudyOutcome
from screening.store import tables
from screening.store.assessments import load_assessment
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.photographs import load_study
from tests.support.shapes import measures_of
from tests.support.site import pdf_text


def entries(site):
    """The morning list's rows by study UID, in its order."""
    print_list(site.settings, True, stream := io.StringIO())
    return {row["study_uid"]: row for row in csv.DictReader(io.StringIO(stream.getvalue()))}


def acknowledge(site, *numbers, undo=False, follow_up=None, note="", **choice):
    wish = Acknowledgement([*map(int, numbers)], Choice(**choice), False, undo, follow_up, note)
    return acknowledge_entries(site.settings, wish, lambda count: None)


def erase(site, **choice):
    return erase_studies(site.settings, Choice(**choice), lambda count: None)


def open_study(site, study_uid, cups=None, sides=None):
    """A reader's draft, or None. `cups` are corrected vCDRs and `sides` new sides, both by each photograph's eye."""
    ids = [row.id for row in site.table(tables.studies) if row.study_uid == study_uid]
    with Database(site.settings) as database, database.reading() as connection:
        if not (ids and (standing := load_assessment(connection, ids[0]))):
            return None
        record = load_study(connection, ids[0])
    cups, sides = (
        {image.subject: given[image.result.eye] for image in record.images if image.result.eye in (given or {})}
        for given in (cups, sides)
    )
    corrections = {subject: Correction((None, None), measures_of(vcdr)) for subject, vcdr in cups.items()}
    return draft(record, standing, corrections, sides)


def sign(site, opened, outcome, token=""):
    review = opened.review("Test Reader", StudyOutcome(outcome), "Seen.", tables.now(), token=token)
    with Database(site.settings) as database:
        signed = sign_study(database, site.settings, opened, review, "reader1")
        update_outputs(database, site.settings)
    return signed


def report_text(site, study_uid):
    """The words of the study's PDF in reports_dir, or None."""
    ids = {row.id for row in site.table(tables.studies) if row.study_uid == study_uid}
    names = [row.file_name for row in site.table(tables.reports) if row.study_id in ids and row.current]
    return pdf_text(site.settings.reports_dir / names[0]) if names else None


def structured_reports(site, study_uid):
    return [each for each in site.sent(ComprehensiveSRStorage) if each.StudyInstanceUID == study_uid]


def said_by(report):
    """A structured report's outcome and grade, as the export writes them."""
    coded = [item for item in report.ContentSequence[-1].ContentSequence if item.ValueType == "CODE"]
    values = {item.ConceptNameCodeSequence[0].CodeValue: item.ConceptCodeSequence[0].CodeValue for item in coded}
    return values["STUDY_OUTCOME"].lower(), values.get("GRADE", "").lower()
