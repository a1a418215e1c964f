"""The coded concepts of the result objects. docs/result-objects.md lists them for receivers."""

from pydicom import Dataset
from pydicom.sr.coding import Code

from screening.results import Eye, Grade

PRIVATE = "99SCREENING"
"""For concepts that no standard scheme has."""

EYE = Code("81745001", "SCT", "Eye")
SIDES = {Eye.RIGHT: Code("24028007", "SCT", "Right"), Eye.LEFT: Code("7771000", "SCT", "Left")}
ANATOMICAL_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
DISC = Code("81016008", "SCT", "Optic nerve head")
CUP = Code("CUP", PRIVATE, "Optic cup")

IMAGING_REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
FUNDUS_PHOTOGRAPHY = Code("20067007", "SCT", "Ocular fundus photography")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
SOURCE_IMAGE = Code("121324", "DCM", "Source image")
SOURCE_FOR_PROCESSING = Code("121322", "DCM", "Source image for image processing operation")
SEGMENTATION = Code("113076", "DCM", "Segmentation")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
REPLACED_REPORT = Code("121360", "DCM", "Replaced report")
REPLACED_SEGMENTATION = Code("REPLACED_SEG", PRIVATE, "Replaced segmentation")

RATIO = Code("{ratio}", "UCUM", "ratio")
NO_UNITS = Code("1", "UCUM", "no units")
VCDR = Code("131257", "DCM", "Cup to disc ratio vertical")
HCDR = Code("131258", "DCM", "Cup to disc ratio horizontal")
AREA_RATIO = Code("131256", "DCM", "Cup to disc area ratio")
VCDR_LOW = Code("VCDR_LOW", PRIVATE, "Lower end of the vertical ratio's interval")
VCDR_HIGH = Code("VCDR_HIGH", PRIVATE, "Upper end of the vertical ratio's interval")
POLE_RIM = Code("POLE_RIM", PRIVATE, "Thinnest rim at the poles over the disc's height")
SCORE = Code("SCORE", PRIVATE, "Glaucoma score")
QUALITY = Code("QUALITY", PRIVATE, "Image quality at the disc")

STUDY_OUTCOME = Code("STUDY_OUTCOME", PRIVATE, "Glaucoma screening outcome of the study")
IMAGE_OUTCOME = Code("IMAGE_OUTCOME", PRIVATE, "Glaucoma screening outcome of the image")
GRADE = Code("GRADE", PRIVATE, "Grade of the referral")
GRADES = {
    Grade.LIKELY: Code("LIKELY", PRIVATE, "Likely: to be booked"),
    Grade.BORDERLINE: Code("BORDERLINE", PRIVATE, "Borderline: a reader looks first"),
}
REASON = Code("REASON", PRIVATE, "Reason")
LIMITS = Code("LIMITS", PRIVATE, "Limits of this report")
OUTCOMES = {
    outcome: Code(outcome.upper(), PRIVATE, meaning)
    for outcome, meaning in {
        "refer": "Refer for glaucoma assessment",
        "no_referral": "No glaucoma referral",
        "incomplete": "Incomplete",
        "ungradable": "Ungradable",
        "skipped": "Skipped",
        "error": "Could not be read",
    }.items()
}
"""By the value of an Outcome or a StudyOutcome."""


def item(**attributes: object) -> Dataset:
    """A sequence item."""
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def coded(code: Code) -> list[Dataset]:
    """A code sequence of one item."""
    return [item(CodeValue=code.value, CodingSchemeDesignator=code.scheme_designator, CodeMeaning=code.meaning)]


def private_scheme() -> list[Dataset]:
    return [item(CodingSchemeDesignator=PRIVATE, CodingSchemeName="Concepts of the screening glaucoma tool")]
