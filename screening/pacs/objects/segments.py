"""Disc and cup as a binary Segmentation (PS3.3 A.51) of one photograph.

It is written by hand because highdicom's class asks ophthalmic photographs for a geometry that they do not have.
"""

import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.tag import Tag
from pydicom.uid import SegmentationStorage

from screening.errors import ScreeningError
from screening.imaging.decode import header
from screening.imaging.decode.geometry import Turn
from screening.imaging.decode.pixel_data import stored_size_of
from screening.imaging.outlines import fill_outline
from screening.pacs.objects import codes
from screening.pacs.objects.codes import coded, item
from screening.pacs.objects.instance import MANUFACTURER, ObjectRef, Signer, by_series, frame_of, new_instance, new_uid
from screening.pacs.objects.source import lossy_history
from screening.results import Eye, PhotographResult

# Green and blue, as CIELab scaled to 16 bits.
_SEGMENTS = ((codes.DISC, "Optic disc", [52428, 16191, 46260]), (codes.CUP, "Optic cup", [39321, 35466, 17476]))


def segmentation(
    source: Dataset,
    result: PhotographResult,
    *,
    model_hash: str,
    replaces: ObjectRef | None = None,
    signer: Signer | None = None,
) -> Dataset:
    """Build two overlapping segments on the source's own pixel grid. The result must be a measured one.

    `signer` is given where a reader has corrected the outlines.
    """
    if result.measures is None:
        raise ValueError("Only a measured photograph has a segmentation.")
    ref, size = ObjectRef.of(source), stored_size_of(source)
    if not ref.complete or not all(size):
        raise ScreeningError("The image's header lacks a UID or its size, so no segmentation can refer to it.")

    description = f"Optic disc and cup, {result.side.name.lower() if result.side else 'unknown'} eye"
    seg = new_instance(SegmentationStorage, "SEG", description, 9003, [source], model_hash)
    seg.CodingSchemeIdentificationSequence = codes.private_scheme()
    seg.ImageType = ["DERIVED", "PRIMARY"]
    seg.ContentLabel, seg.ContentDescription, seg.ContentCreatorName = "DISC_AND_CUP", description, ""
    seg.SegmentationType, seg.SegmentsOverlap = "BINARY", "YES"
    seg.SegmentSequence = [_segment(n, *entry, result.side, model_hash) for n, entry in enumerate(_SEGMENTS, start=1)]
    if signer:
        seg.ContentCreatorName = signer.person_name
        for segment in seg.SegmentSequence:
            segment.SegmentAlgorithmType = "SEMIAUTOMATIC"
    seg.update(lossy_history(source))
    directions = header.texts(source, "PatientOrientation")
    turned = Turn.from_patient_orientation(directions) != Turn()
    seg.PatientOrientation = [direction[0].upper() for direction in directions] if turned else ["L", "F"]
    if result.side:
        seg.ImageLaterality = result.side.value

    _describe_frames(seg, ref, frame_of(source, result))
    seg.ReferencedSeriesSequence = by_series([ref, replaces] if replaces else [ref], "ReferencedInstanceSequence")
    if replaces:
        seg.ReferencedImageSequence = [replaces.item(PurposeOfReferenceCodeSequence=coded(codes.REPLACED_SEGMENTATION))]
    _add_masks(seg, np.stack([fill_outline(outline, size) for outline in (result.measures.disc, result.measures.cup)]))
    return seg


def _segment(number: int, kind: Code, label: str, colour: list[int], eye: Eye | None, model_hash: str) -> Dataset:
    region = coded(codes.EYE)
    if eye:
        region[0].AnatomicRegionModifierSequence = coded(codes.SIDES[eye])
    algorithm = item(
        AlgorithmFamilyCodeSequence=coded(codes.ARTIFICIAL_INTELLIGENCE),
        AlgorithmName=MANUFACTURER,
        AlgorithmVersion=model_hash[:64],
    )
    return item(
        SegmentNumber=number,
        SegmentLabel=label,
        SegmentedPropertyCategoryCodeSequence=coded(codes.ANATOMICAL_STRUCTURE),
        SegmentedPropertyTypeCodeSequence=coded(kind),
        AnatomicRegionSequence=region,
        SegmentAlgorithmType="AUTOMATIC",
        SegmentAlgorithmName=MANUFACTURER,
        SegmentationAlgorithmIdentificationSequence=[algorithm],
        RecommendedDisplayCIELabValue=colour,
    )


def _describe_frames(seg: Dataset, source: ObjectRef, frame: int | None) -> None:
    """Describe a frame for each segment, placed by reference to the source and by no invented geometry."""
    organization = new_uid()
    seg.DimensionOrganizationSequence = [item(DimensionOrganizationUID=organization)]
    seg.DimensionIndexSequence = [
        item(
            DimensionOrganizationUID=organization,
            DimensionIndexPointer=Tag("ReferencedSegmentNumber"),
            FunctionalGroupPointer=Tag("SegmentIdentificationSequence"),
        )
    ]
    image = source.item(
        PurposeOfReferenceCodeSequence=coded(codes.SOURCE_FOR_PROCESSING),
        SpatialLocationsPreserved="YES",
        **({"ReferencedFrameNumber": frame} if frame else {}),
    )
    derivation = item(DerivationCodeSequence=coded(codes.SEGMENTATION), SourceImageSequence=[image])
    seg.SharedFunctionalGroupsSequence = [item()]
    seg.PerFrameFunctionalGroupsSequence = [
        item(
            DerivationImageSequence=[derivation],
            FrameContentSequence=[item(DimensionIndexValues=segment.SegmentNumber)],
            SegmentIdentificationSequence=[item(ReferencedSegmentNumber=segment.SegmentNumber)],
        )
        for segment in seg.SegmentSequence
    ]


def _add_masks(seg: Dataset, masks: np.ndarray) -> None:
    seg.NumberOfFrames, seg.Rows, seg.Columns = masks.shape
    seg.SamplesPerPixel, seg.PhotometricInterpretation = 1, "MONOCHROME2"
    seg.BitsAllocated, seg.BitsStored, seg.HighBit, seg.PixelRepresentation = 1, 1, 0, 0
    # Bits run on from one frame into the next; only the very end is padded.
    packed = np.packbits(masks, bitorder="little").tobytes()
    seg.add_new("PixelData", "OB", packed + b"\0" * (len(packed) % 2))
