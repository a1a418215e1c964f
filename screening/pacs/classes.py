"""The SOP classes and transfer syntaxes that are negotiated."""

import re

from pydicom import uid
from pynetdicom import AllStoragePresentationContexts, sop_class

VERIFICATION = sop_class.Verification  # type: ignore[attr-defined]
FIND = sop_class.StudyRootQueryRetrieveInformationModelFind  # type: ignore[attr-defined]
MOVE = sop_class.StudyRootQueryRetrieveInformationModelMove  # type: ignore[attr-defined]
GET = sop_class.StudyRootQueryRetrieveInformationModelGet  # type: ignore[attr-defined]

OPHTHALMIC = (uid.OphthalmicPhotography8BitImageStorage, uid.OphthalmicPhotography16BitImageStorage)
VL_PHOTOGRAPHIC = (uid.VLPhotographicImageStorage,)
SECONDARY_CAPTURE = (uid.SecondaryCaptureImageStorage, uid.MultiFrameTrueColorSecondaryCaptureImageStorage)
WIDE_FIELD = (
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage,
)
PHOTOGRAPHS = (*OPHTHALMIC, *VL_PHOTOGRAPHIC, *SECONDARY_CAPTURE, *WIDE_FIELD)
RESULTS = (
    uid.EncapsulatedPDFStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    uid.SegmentationStorage,
)

PLAIN_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
# Lossless first, so that an archive which converts to the first syntax offered loses nothing.
SYNTAXES = (
    *PLAIN_SYNTAXES,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.RLELossless,
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
)


_EYE_CLINIC_WORDS = re.compile(
    "Ophthalm|Measurements|Raw Data|Encapsulated|SR |Report|Key Object|Softcopy|Segmentation|Capture|VL |Video|Map "
)
COMPANIONS = tuple(
    each
    for each in (uid.UID(context.abstract_syntax or "") for context in AllStoragePresentationContexts)
    if _EYE_CLINIC_WORDS.search(each.name) and each not in PHOTOGRAPHS
)
"""What else an eye clinic's series may hold. Where an archive does not tell an instance's class, it is received so that
it can be skipped. Otherwise it would fail every night and keep its study incomplete."""
