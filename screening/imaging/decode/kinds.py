"""Which DICOM objects are not colour fundus photographs: what their headers claim, and when the pixels refute it."""

from enum import StrEnum

from pydicom import Dataset, uid

from screening.errors import SkippedImageError
from screening.imaging.decode.appearance import has_fundus_colours, has_round_field
from screening.imaging.decode.header import codes, integer, text, texts
from screening.imaging.photograph import Pixels


class Kind(StrEnum):
    """Another kind of picture. The value is the reason that is given for skipping it."""

    GREY = "A grey picture (such as infrared, red-free or angiography), not a colour photograph."
    INFRARED = "An infrared picture, not a colour photograph."
    RED_FREE = "A red-free or single-colour picture, not a colour one."
    AUTOFLUORESCENCE = "An autofluorescence picture, not a colour photograph."
    ANGIOGRAM = "An angiogram, not a colour photograph."
    OCT = "An OCT scan, not a colour photograph."
    EXTERNAL = "A picture of the outer or front part of the eye, not of the fundus."
    SLIT_LAMP = "A slit lamp picture, not a fundus camera's."
    FALSE_COLOUR = "A false-colour laser picture, not a colour photograph."
    WIDE_FIELD = "A wide-field picture or montage, for which the model is not validated."
    VIDEO = "A cine (video), not a photograph."


_COLOURED_ALIKE = {Kind.FALSE_COLOUR, Kind.WIDE_FIELD}
_WIDE_FIELD_DEGREES = range(90, 270)
"""A larger field of view is a mistake."""

_PHOTOGRAPH_CLASSES = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
_CLASSES: dict[str, str] = {
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage: Kind.WIDE_FIELD,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage: Kind.WIDE_FIELD,
    uid.OphthalmicTomographyImageStorage: Kind.OCT,
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage: Kind.OCT,
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage: Kind.OCT,
}
_IMAGE_TYPES = {
    **dict.fromkeys(("INFRARED", "IR"), Kind.INFRARED),
    **dict.fromkeys(("REDFREE", "RED", "GREEN", "BLUE"), Kind.RED_FREE),
    **dict.fromkeys(("AUTOFLUORESCENCE", "FAF"), Kind.AUTOFLUORESCENCE),
    **dict.fromkeys(("FA", "ICG"), Kind.ANGIOGRAM),
    "MULTICOLOR": Kind.FALSE_COLOUR,
    "MONTAGE": Kind.WIDE_FIELD,
}
# Each concept is given by its SCT and its retired SRT value.
_DEVICES = {
    **dict.fromkeys(("392012008", "A-00FBE"), Kind.OCT),
    **dict.fromkeys(("409903006", "R-1021B"), Kind.EXTERNAL),  # external camera
    **dict.fromkeys(("397522002", "A-00FCA"), Kind.EXTERNAL),  # keratoscope
    **dict.fromkeys(("420827006", "A-00FF4"), Kind.EXTERNAL),  # pupillograph
    **dict.fromkeys(("409899004", "R-1021C"), Kind.EXTERNAL),  # specular microscope
    **dict.fromkeys(("397247004", "A-2B201"), Kind.SLIT_LAMP),
}
_OUTER_ANATOMY = {
    *("31636006", "T-AA050"),  # anterior chamber
    *("29445007", "T-AA860"),  # conjunctiva
    *("28726007", "T-AA200"),  # cornea
    *("80243003", "T-AA810", "38934000", "T-AA820", "62736007", "T-AA830"),  # eyelids
    *("43045000", "T-AA862", "13561001", "T-AA910", "3954005", "T-AA940"),  # lacrimal caruncle, gland and sac
    *("41296002", "T-AA500"),  # iris
    *("78076003", "T-AA700"),  # lens
    *("18619003", "T-AA110"),  # sclera
}


def check_kind(dataset: Dataset) -> None:
    """Raise SkippedImageError for what no look at the pixels could refute: another class, video or a wide field."""
    if reason := _other_class(dataset):
        raise SkippedImageError(reason)
    if transfer_syntax(dataset) in uid.MPEGTransferSyntaxes:
        raise SkippedImageError(Kind.VIDEO)
    if integer(dataset, "HorizontalFieldOfView") in _WIDE_FIELD_DEGREES:
        raise SkippedImageError(Kind.WIDE_FIELD)


def claimed_kinds(dataset: Dataset) -> list[Kind]:
    """Return the other kinds that header values name. Devices that take several kinds write such values on all."""
    types = ("".join(filter(str.isalpha, value.upper())) for value in texts(dataset, "ImageType")[2:])
    devices = sorted(codes(dataset, "AcquisitionDeviceTypeCodeSequence"))
    agent = text(dataset, "ContrastBolusAgent").upper()
    signs = {
        Kind.OCT: text(dataset, "Modality") in ("OPT", "OCT"),
        Kind.ANGIOGRAM: codes(dataset, "ContrastBolusAgentSequence") or "FLUORESC" in agent or "INDOCYAN" in agent,
        Kind.EXTERNAL: codes(dataset, "AnatomicRegionSequence") & _OUTER_ANATOMY,
        Kind.WIDE_FIELD: text(dataset, "Manufacturer").upper().startswith("OPTOS"),
        Kind.FALSE_COLOUR: integer(dataset, "SamplesPerPixelUsed") == 2,
    }
    named = filter(None, [*map(_IMAGE_TYPES.get, types), *map(_DEVICES.get, devices)])
    return [*named, *(kind for kind, sign in signs.items() if sign)]


def refutes(pixels: Pixels, kinds: list[Kind]) -> bool:
    """Whether the pixels are a colour fundus photograph's, and so of none of these kinds."""
    return has_fundus_colours(pixels) and (_COLOURED_ALIKE.isdisjoint(kinds) or has_round_field(pixels))


def transfer_syntax(dataset: Dataset) -> uid.UID:
    return uid.UID(_meta(dataset, "TransferSyntaxUID"))


def sop_classes(dataset: Dataset) -> list[str]:
    """Return the class that the dataset names and the one that its file does, as far as they name one."""
    return list(filter(None, [text(dataset, "SOPClassUID"), _meta(dataset, "MediaStorageSOPClassUID")]))


def _meta(dataset: Dataset, keyword: str) -> str:
    return text(getattr(dataset, "file_meta", Dataset()), keyword)


def _other_class(dataset: Dataset) -> str | None:
    named = sop_classes(dataset)
    if not named or _PHOTOGRAPH_CLASSES.intersection(named):
        return None
    sop_class = uid.UID(named[0])
    name = sop_class.name if sop_class.keyword else "a private class"
    if "PixelData" not in dataset:
        return _CLASSES.get(sop_class, f"An object that holds no image ({name}).")
    return _CLASSES.get(sop_class, f"An image that is no fundus photograph ({name}).")
