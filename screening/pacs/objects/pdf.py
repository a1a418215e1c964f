"""The study report as an Encapsulated PDF (PS3.3 A.45.1)."""

from collections.abc import Sequence

from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage

from screening.pacs.objects import codes
from screening.pacs.objects.instance import (
    ObjectRef,
    Signer,
    name_predecessor,
    new_instance,
    references,
    series_description,
)
from screening.results import StudyResult

TITLE = "Glaucoma screening report"


def encapsulated_pdf(
    pdf: bytes,
    sources: Sequence[Dataset],
    *,
    model_hash: str,
    replaces: ObjectRef | None = None,
    signer: Signer | None = None,
    study: StudyResult | None = None,
    version: int = 1,
) -> Dataset:
    """Wrap a PDF. `sources` are the headers of the instances that it reports on; at least one is needed.

    With `study`, the series' description gives its outcome and the report's `version`.
    """
    description = series_description("report", study, version, signer) if study else TITLE
    document = new_instance(EncapsulatedPDFStorage, "DOC", description, 9001, sources, model_hash)
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = ""
    document.BurnedInAnnotation = "YES"
    document.DocumentTitle = TITLE
    document.ConceptNameCodeSequence = codes.coded(codes.IMAGING_REPORT)
    document.VerificationFlag = "VERIFIED" if signer else "UNVERIFIED"
    if refs := references(sources):
        purpose = codes.coded(codes.SOURCE_IMAGE)
        document.SourceInstanceSequence = [ref.item(PurposeOfReferenceCodeSequence=purpose) for ref in refs]
    name_predecessor(document, replaces)
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    document.EncapsulatedDocumentLength = len(pdf)
    return document
