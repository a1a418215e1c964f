"""The SOP classes and transfer syntaxes that are negotiated."""

from pydicom import uid

VERIFICATION = uid.UID("1.2.840.10008.1.1")
# Of the Study Root model.
FIND = uid.UID("1.2.840.10008.5.1.4.1.2.2.1")
MOVE = uid.UID("1.2.840.10008.5.1.4.1.2.2.2")
GET = uid.UID("1.2.840.10008.5.1.4.1.2.2.3")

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

# Where an archive does not tell an instance's class, a camera's own PDF can hide among its photographs. Receiving
# it lets it be skipped; otherwise it would fail every night and keep its study incomplete.
RECEIVED = {**dict.fromkeys(PHOTOGRAPHS, SYNTAXES), uid.EncapsulatedPDFStorage: PLAIN_SYNTAXES}
