"""Which result objects an assessment calls for, and building them."""

from collections.abc import Collection

from pydicom import Dataset

from screening.outcome.assessment import StudyAssessment
from screening.pacs.objects import ObjectRef, Signer, encapsulated_pdf, load_header, measurement_report, segmentation
from screening.results import Outcome, PhotographResult
from screening.store.outbox import Slot

PDF: Slot = ("pdf", "")
SR: Slot = ("sr", "")


def wanted_objects(
    assessment: StudyAssessment, kinds: Collection[str], already_sent: Collection[Slot]
) -> dict[Slot, str]:
    """Each object that the archive should hold, with a digest that changes when its content does.

    A study with nothing to say of one patient's photographs gets an object only to overrule one that it has.
    """
    if not assessment.has_report:
        return {}
    has_news = any(image.header and image.result.outcome != Outcome.SKIPPED for image in assessment.images)
    wanted = {slot: str(assessment.version) for slot in (PDF, SR) if has_news or slot in already_sent}
    wanted |= {("seg", image.subject): image.outline_digest for image in assessment.images if image.result.measures}
    return {slot: digest for slot, digest in wanted.items() if slot[0] in kinds}


def build_object(
    slot: Slot, assessment: StudyAssessment, any_header: bytes, pdf: bytes, replaces: ObjectRef | None, site_name: str
) -> Dataset:
    """Build one object. An assessment that shows no image is filed by `any_header` of its study."""
    review, study, model_hash = assessment.review, assessment.study, assessment.provenance.model_hash
    signer = Signer(review.reader, site_name, review.signed_at) if review else None
    sources = [load_header(image.header) if image.header else None for image in assessment.images]
    known = [source for source in sources if source is not None] or [load_header(any_header)]
    if slot == PDF:
        return encapsulated_pdf(
            pdf, known, study=study, version=assessment.version, model_hash=model_hash, replaces=replaces, signer=signer
        )
    if slot == SR:
        results = assessment.results
        if assessment.mixed:
            sources, results = [*known], [PhotographResult(Outcome.ERROR, study.reasons)]
        return measurement_report(
            sources,
            results,
            study,
            version=assessment.version,
            thresholds=assessment.provenance.thresholds,
            model_hash=model_hash,
            replaces=replaces,
            signer=signer,
        )
    image = next(image for image in assessment.images if image.result.measures and image.subject == slot[1])
    return segmentation(
        load_header(image.header or b""),
        image.result,
        model_hash=(image.finding.provenance or assessment.provenance).model_hash,
        replaces=replaces,
        signer=signer if image.result.corrected else None,
    )
