"""Which DICOM objects are not colour fundus photographs, as far as their headers tell."""

from pydicom import Dataset, uid

from screening.errors import SkippedImageError
from screening.imaging.decode.header import codes, integer, text, texts

GREY = "A grey picture (such as infrared, red-free or angiography), not a colour photograph."
_WIDE_FIELD = "A wide-field picture or montage, for which the model is not validated."
_EXTERNAL = "A picture of the outer or front part of the eye, not of the fundus."
_ANGIOGRAM = "An angiogram, not a colour photograph."
_FALSE_COLOUR = "A false-colour laser picture, not a colour photograph."
_OCT = "An OCT scan, not a colour photograph."
_WIDE_FIELD_DEGREES = 90

_PHOTOGRAPH_CLASSES = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
_CLASSES = {
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage: _WIDE_FIELD,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage: _WIDE_FIELD,
    uid.OphthalmicTomographyImageStorage: _OCT,
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage: _OCT,
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage: _OCT,
}
_IMAGE_TYPES = {
    **dict.fromkeys(("INFRARED", "IR"), "An infrared picture, not a colour photograph."),
    **dict.fromkeys(("REDFREE", "RED", "GREEN", "BLUE"), "A red-free or single-colour picture, not a colour one."),
    **dict.fromkeys(("AUTOFLUORESCENCE", "FAF"), "An autofluorescence picture, not a colour photograph."),
    **dict.fromkeys(("FA", "ICG"), _ANGIOGRAM),
    "MULTICOLOR": _FALSE_COLOUR,
    "MONTAGE": _WIDE_FIELD,
}
# Each concept is given by its SCT and its retired SRT value.
_DEVICES = {
    **dict.fromkeys(("392012008", "A-00FBE"), _OCT),
    **dict.fromkeys(("409903006", "R-1021B"), _EXTERNAL),  # external camera
    **dict.fromkeys(("397522002", "A-00FCA"), _EXTERNAL),  # keratoscope
    **dict.fromkeys(("420827006", "A-00FF4"), _EXTERNAL),  # pupillograph
    **dict.fromkeys(("409899004", "R-1021C"), _EXTERNAL),  # specular microscope
    **dict.fromkeys(("397247004", "A-2B201"), "A slit lamp picture, not a fundus camera's."),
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
    """Raise SkippedImageError if the header says that this is something else."""
    if reason := _other_class(dataset) or _other_technique(dataset):
        raise SkippedImageError(reason)


def transfer_syntax(dataset: Dataset) -> uid.UID:
    return uid.UID(_meta(dataset, "TransferSyntaxUID"))


def sop_classes(dataset: Dataset) -> list[str]:
    """The class that the dataset names and the one that its file does, as far as they name one."""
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


def _other_technique(dataset: Dataset) -> str | None:
    for value in texts(dataset, "ImageType")[2:]:
        if reason := _IMAGE_TYPES.get("".join(filter(str.isalpha, value.upper()))):
            return reason
    for code in sorted(codes(dataset, "AcquisitionDeviceTypeCodeSequence") & _DEVICES.keys()):
        return _DEVICES[code]
    agent = text(dataset, "ContrastBolusAgent").upper()
    signs = (
        (transfer_syntax(dataset) in uid.MPEGTransferSyntaxes, "A cine (video), not a photograph."),
        (text(dataset, "Modality") in ("OPT", "OCT"), _OCT),
        (codes(dataset, "ContrastBolusAgentSequence") or "FLUORESC" in agent or "INDOCYAN" in agent, _ANGIOGRAM),
        (codes(dataset, "AnatomicRegionSequence") & _OUTER_ANATOMY, _EXTERNAL),
        (integer(dataset, "HorizontalFieldOfView") >= _WIDE_FIELD_DEGREES, _WIDE_FIELD),
        (text(dataset, "Manufacturer").upper().startswith("OPTOS"), _WIDE_FIELD),
        (integer(dataset, "SamplesPerPixelUsed") == 2, _FALSE_COLOUR),
    )
    return next((reason for sign, reason in signs if sign), None)
