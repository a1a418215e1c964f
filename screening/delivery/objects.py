"""Which result objects a verdict calls for, and building them."""

from collections.abc import Collection

from pydicom import Dataset

from screening.delivery.verdict import Verdict, digest_of
from screening.pacs.objects import ObjectRef, Signer, encapsulated_pdf, load_header, measurement_report, segmentation
from screening.results import Outcome, PhotographResult
from screening.store.outbox import Slot
from screening.store.photographs import StudyRecord

PDF: Slot = ("pdf", "")
SR: Slot = ("sr", "")


def wanted_objects(verdict: Verdict, kinds: Collection[str], already_sent: Collection[Slot]) -> dict[Slot, str]:
    """Each object with a digest of its content.

    A study with nothing to say of one patient's photographs gets an object only to overrule one that it has.
    """
    has_news = any(image.header and image.finding.result.outcome != Outcome.SKIPPED for image in verdict.images)
    wanted = {slot: verdict.digest for slot in (PDF, SR) if has_news or slot in already_sent}
    for image in verdict.images:
        if image.finding.result.measures:
            wanted["seg", image.subject] = digest_of(image.identity, image.finding.result, image.finding.judge)
    return {slot: digest for slot, digest in wanted.items() if slot[0] in kinds}


def build_object(
    slot: Slot, record: StudyRecord, verdict: Verdict, pdf: bytes, replaces: ObjectRef | None, site_name: str
) -> Dataset:
    signer = Signer(verdict.review.reader, site_name, verdict.review.signed_at) if verdict.review else None
    model_hash = verdict.judge.model_hash
    sources = [load_header(image.header) if image.header else None for image in verdict.images]
    results = verdict.results
    # A verdict that shows no image is filed by any one of the study's headers.
    known = [source for source in sources if source is not None]
    known = known or [load_header(image.header) for image in record.images if image.header][:1]
    if slot == PDF:
        return encapsulated_pdf(pdf, known, model_hash=model_hash, replaces=replaces, signer=signer)
    if slot == SR:
        if verdict.mixed:
            sources, results = [*known], [PhotographResult(Outcome.ERROR, verdict.study.reasons)]
        thresholds = verdict.judge.thresholds
        return measurement_report(
            sources,
            results,
            verdict.study,
            thresholds=thresholds,
            model_hash=model_hash,
            replaces=replaces,
            signer=signer,
        )
    image = next(image for image in verdict.images if image.finding.result.measures and image.subject == slot[1])
    model_hash = (image.finding.judge or verdict.judge).model_hash
    source = load_header(image.header or b"")
    signer = None if image.automatic_vcdr is None else signer
    return segmentation(source, image.finding.result, model_hash=model_hash, replaces=replaces, signer=signer)
