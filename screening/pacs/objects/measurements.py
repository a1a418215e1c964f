"""Outcomes and ratios as a structured report after TID 1500 (PS3.16)."""

import math
from collections.abc import Sequence
from dataclasses import asdict

from pydicom import Dataset, config
from pydicom.sr.coding import Code
from pydicom.uid import UID, ComprehensiveSRStorage
from pydicom.valuerep import format_number_as_ds

from screening.pacs.objects import codes
from screening.pacs.objects.codes import coded, item
from screening.pacs.objects.instance import (
    MANUFACTURER,
    ObjectRef,
    Signer,
    frame_of,
    in_study,
    name_predecessor,
    new_instance,
    new_uid,
    references,
    series_description,
)
from screening.results import Eye, PhotographResult, StudyResult, Thresholds

DEVICE_UID = "2.25.113213483292265702585378559684855447170"
"""Names this software as the observer."""
LIMITS = (
    "A screening result, not a diagnosis, from software that is not an approved medical device. "
    "Eye pressure, visual fields and other diseases were not assessed."
)
_CONTAINS, _MODIFIER, _CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"


def measurement_report(
    sources: Sequence[Dataset | None],
    results: Sequence[PhotographResult],
    study: StudyResult,
    *,
    thresholds: Thresholds,
    model_hash: str,
    replaces: ObjectRef | None = None,
    signer: Signer | None = None,
    version: int = 1,
) -> Dataset:
    """Build a measurement group for each result, and the study's outcome.

    `sources[i]` is the header behind `results[i]`: the same one for the frames of an instance, and None for an
    instance that could not be parsed.
    """
    known = [source for source in sources if source is not None]
    description = series_description("measurements", study, version, signer)
    report = new_instance(ComprehensiveSRStorage, "SR", description, 9002, known, model_hash)
    report.CodingSchemeIdentificationSequence = codes.private_scheme()
    report.CompletionFlag, report.VerificationFlag = "COMPLETE", "VERIFIED" if signer else "UNVERIFIED"
    if signer:
        report.VerifyingObserverSequence = [signer.observer()]
    report.ReferencedPerformedProcedureStepSequence, report.PerformedProcedureCodeSequence = [], []
    if refs := references(known):
        report.CurrentRequestedProcedureEvidenceSequence = in_study(report, refs)
    name_predecessor(report, replaces)

    # Receivers that take the first vCDR of each eye then get the photograph that stands for it.
    chosen = [place for place in (study.right, study.left, study.unknown) if place is not None]
    pairs = list(zip(sources, results, strict=True))
    order = chosen + [place for place in range(len(pairs)) if place not in chosen]
    groups = [_group(f"Photograph {n}", *pairs[place]) for n, place in enumerate(order, start=1)]
    content = [
        *_context(),
        _container(_dcm("126010", "Imaging Measurements"), [*_algorithm(model_hash, thresholds), *groups]),
        _container(
            codes.EVALUATIONS,
            [*_outcome(codes.STUDY_OUTCOME, study), _text(_CONTAINS, codes.LIMITS, LIMITS)],
        ),
    ]
    report.update(_container(_dcm("126000", "Imaging Measurement Report"), content, template="1500"))
    del report.RelationshipType
    return report


def _context() -> list[Dataset]:
    """Return the language (TID 1204), observer (TID 1002) and procedure."""
    return [
        _code(_MODIFIER, _dcm("121049", "Language of Content Item and Descendants"), Code("en", "RFC5646", "English")),
        _code(_CONTEXT, _dcm("121005", "Observer Type"), _dcm("121007", "Device")),
        _content(_CONTEXT, "UIDREF", _dcm("121012", "Device Observer UID"), UID=DEVICE_UID),
        _text(_CONTEXT, _dcm("121013", "Device Observer Name"), MANUFACTURER),
        _code(_MODIFIER, _dcm("121058", "Procedure reported"), codes.FUNDUS_PHOTOGRAPHY),
    ]


def _algorithm(model_hash: str, thresholds: Thresholds) -> list[Dataset]:
    """Return the algorithm's identification (TID 4019)."""
    parameters = [f"{name} threshold = {value:g}" for name, value in asdict(thresholds).items() if value is not None]
    return [
        _text(_MODIFIER, _dcm("111001", "Algorithm Name"), MANUFACTURER),
        _text(_MODIFIER, _dcm("111003", "Algorithm Version"), model_hash or "unknown"),
        *(_text(_MODIFIER, _dcm("111002", "Algorithm Parameters"), parameter) for parameter in parameters),
    ]


def _group(name: str, source: Dataset | None, result: PhotographResult) -> Dataset:
    """Return one image's group (TID 1501). What was not measured has no item: a filler could pass for healthy."""
    content = [
        _text(_CONTEXT, _dcm("112039", "Tracking Identifier"), name),
        _content(_CONTEXT, "UIDREF", _dcm("112040", "Tracking Unique Identifier"), UID=new_uid()),
        _site(result.side),
    ]
    if measures := result.measures:
        ratios = {
            codes.VCDR: measures.vcdr,
            codes.VCDR_LOW: measures.vcdr_interval[0],
            codes.VCDR_HIGH: measures.vcdr_interval[1],
            codes.HCDR: measures.hcdr,
            codes.AREA_RATIO: measures.area_ratio,
            codes.POLE_RIM: measures.pole_rim,
        }
        content += [_number(concept, value, codes.RATIO) for concept, value in ratios.items()]
        if not math.isnan(measures.glaucoma_score):
            content.append(_number(codes.SCORE, measures.glaucoma_score, codes.NO_UNITS))
        if result.quality is not None:
            content.append(_number(codes.QUALITY, result.quality, codes.NO_UNITS))
    if source is not None and (ref := ObjectRef.of(source)).complete:
        content.append(_source(ref, frame_of(source, result)))
    content += _outcome(codes.IMAGE_OUTCOME, result)
    if result.eye_conflict:
        content.append(_text(_CONTAINS, codes.REASON, "The photograph looks like the other eye. Check its label."))
    return _container(_dcm("125007", "Measurement Group"), content, template="1501")


def _site(eye: Eye | None) -> Dataset:
    site = _code(_MODIFIER, Code("363698007", "SCT", "Finding Site"), codes.EYE)
    if eye:
        site.ContentSequence = [_code(_MODIFIER, Code("272741003", "SCT", "Laterality"), codes.SIDES[eye])]
    return site


def _source(ref: ObjectRef, frame: int | None) -> Dataset:
    reference = ref.item(**({"ReferencedFrameNumber": frame} if frame else {}))
    kind = "IMAGE" if "Image Storage" in UID(ref.sop_class_uid, config.IGNORE).name else "COMPOSITE"
    return _content(_CONTAINS, kind, Code("260753009", "SCT", "Source"), ReferencedSOPSequence=[reference])


def _outcome(concept: Code, result: StudyResult | PhotographResult) -> list[Dataset]:
    grade = [_code(_CONTAINS, codes.GRADE, codes.GRADES[result.grade])] if result.grade else []
    texts = [_text(_CONTAINS, codes.REASON, reason.text or reason.code) for reason in result.reasons]
    return [_code(_CONTAINS, concept, codes.OUTCOMES[result.outcome]), *grade, *texts]


def _dcm(value: str, meaning: str) -> Code:
    return Code(value, "DCM", meaning)


def _content(relationship: str, kind: str, concept: Code, **value: object) -> Dataset:
    return item(RelationshipType=relationship, ValueType=kind, ConceptNameCodeSequence=coded(concept), **value)


def _text(relationship: str, concept: Code, value: str) -> Dataset:
    return _content(relationship, "TEXT", concept, TextValue=" ".join(value.split()))


def _code(relationship: str, concept: Code, value: Code) -> Dataset:
    return _content(relationship, "CODE", concept, ConceptCodeSequence=coded(value))


def _number(concept: Code, value: float, unit: Code) -> Dataset:
    number = format_number_as_ds(round(float(value), 4))
    measured = item(NumericValue=number, MeasurementUnitsCodeSequence=coded(unit))
    return _content(_CONTAINS, "NUM", concept, MeasuredValueSequence=[measured])


def _container(concept: Code, content: list[Dataset], template: str | None = None) -> Dataset:
    container = _content(_CONTAINS, "CONTAINER", concept, ContinuityOfContent="SEPARATE", ContentSequence=content)
    if template:
        container.ContentTemplateSequence = [item(MappingResource="DCMR", TemplateIdentifier=template)]
    return container
