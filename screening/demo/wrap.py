"""Ordinary pictures as Ophthalmic Photography instances, for the demo and for tests."""

from collections.abc import Mapping
from datetime import date, time
from io import BytesIO

import numpy as np
from PIL import Image, JpegImagePlugin
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from pydicom.tag import Tag

from screening.results import Eye, Identity

_UTC = "1.2.840.10008.15.1.1"
"""The well-known frame of reference, for which pydicom has no constant."""
_EMPTY = (
    "ReferringPhysicianName",
    "AcquisitionContextSequence",
    "PatientEyeMovementCommanded",
    "HorizontalFieldOfView",
    "RefractiveStateSequence",
    "EmmetropicMagnification",
    "IntraOcularPressure",
    "PupilDilated",
    "IlluminationTypeCodeSequence",
    "LightPathFilterTypeStackCodeSequence",
    "ImagePathFilterTypeStackCodeSequence",
    "LensesCodeSequence",
    "DetectorType",
)


def wrap_photograph(
    jpeg_or_pixels: bytes | np.ndarray,
    identity: Identity,
    eye: Eye | None,
    *,
    series_uid: str | None = None,
    instance_uid: str | None = None,
    instance_number: int = 1,
    study_time: time | None = time(9),
    station: str = "FUNDUS",
) -> Dataset:
    """Wrap a picture file's bytes, or RGB pixels (rows, columns, 3) of 8 or 16 bits.

    A baseline colour JPEG is kept as it is; any other file is stored uncompressed. UIDs that are not given are new.
    The class cannot say that the eye is unknown, so None is written as B, which readers take for unknown.
    """
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    _fill(dataset, dict.fromkeys(_EMPTY))
    taken = _day(identity.study_date or date.today())
    _fill(
        dataset,
        {
            "SpecificCharacterSet": "ISO_IR 192",
            "PatientName": identity.patient_name,
            "PatientID": identity.patient_id,
            "PatientBirthDate": _day(identity.birth_date),
            "PatientSex": identity.sex,
            "StudyInstanceUID": identity.study_uid or uid.generate_uid(None),
            "StudyDate": _day(identity.study_date),
            "StudyTime": "" if study_time is None else f"{study_time:%H%M%S}",
            "StudyID": "1",
            "StudyDescription": "Fundus photography",
            "AccessionNumber": identity.accession_number,
            "SeriesInstanceUID": series_uid or uid.generate_uid(None),
            "SeriesNumber": 1,
            "Modality": "OP",
            "Manufacturer": "Demonstration camera",
            "StationName": station,
            "SynchronizationFrameOfReferenceUID": _UTC,
            "SynchronizationTrigger": "NO TRIGGER",
            "AcquisitionTimeSynchronized": "N",
            "SOPInstanceUID": instance_uid or uid.generate_uid(None),
            "InstanceNumber": instance_number,
            "ImageType": ["ORIGINAL", "PRIMARY", "", "COLOR"],
            "ContentDate": taken,
            "ContentTime": "090000",
            "AcquisitionDateTime": f"{taken}090000",
            "ImageLaterality": eye.value if eye else "B",
            "PatientOrientation": ["L", "F"],
            "BurnedInAnnotation": "NO",
            "AnatomicRegionSequence": [_snomed("5665001", "Retina")],
            "AcquisitionDeviceTypeCodeSequence": [_snomed("409898007", "Fundus Camera")],
            "PixelSpacing": [0.01, 0.01],  # Required of a fundus camera, and nominal by definition.
            "NumberOfFrames": 1,
            "FrameIncrementPointer": Tag("FrameTime"),
            "FrameTime": 0,
        },
    )
    if identity.issuer:
        dataset.IssuerOfPatientID = identity.issuer
    _set_picture(dataset, jpeg_or_pixels)
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = (
        uid.OphthalmicPhotography8BitImageStorage
        if dataset.BitsAllocated == 8
        else uid.OphthalmicPhotography16BitImageStorage
    )
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.preamble = bytes(128)
    return dataset


def _set_picture(dataset: Dataset, picture: bytes | np.ndarray) -> None:
    if isinstance(picture, bytes):
        with Image.open(BytesIO(picture)) as image:
            if _is_baseline_ycbcr(image):
                _set_jpeg(dataset, picture, *image.size)
                return
            picture = np.asarray(image.convert("RGB"))
    if picture.ndim != 3 or picture.shape[2] != 3 or picture.dtype not in (np.uint8, np.uint16):
        raise ValueError("Pixels must be RGB, (rows, columns, 3), as uint8 or uint16.")
    dataset.set_pixel_data(picture, "RGB", picture.itemsize * 8, generate_instance_uid=False)
    dataset.NumberOfFrames = 1
    dataset.LossyImageCompression = "00"


def _is_baseline_ycbcr(image: Image.Image) -> bool:
    return (
        isinstance(image, JpegImagePlugin.JpegImageFile)
        and image.mode == "RGB"
        and not image.info.get("progressive")
        and image.info.get("adobe_transform") != 0
    )


def _set_jpeg(dataset: Dataset, jpeg: bytes, columns: int, rows: int) -> None:
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    _fill(
        dataset,
        {
            "Rows": rows,
            "Columns": columns,
            "SamplesPerPixel": 3,
            "PhotometricInterpretation": "YBR_FULL_422",
            "PlanarConfiguration": 0,
            "BitsAllocated": 8,
            "BitsStored": 8,
            "HighBit": 7,
            "PixelRepresentation": 0,
            "LossyImageCompression": "01",
            "LossyImageCompressionRatio": f"{rows * columns * 3 / len(jpeg):.2f}",
            "LossyImageCompressionMethod": "ISO_10918_1",
        },
    )
    dataset.add_new("PixelData", "OB", encapsulate([jpeg]))
    dataset["PixelData"].is_undefined_length = True  # Without it, sending from memory breaks the association.


def _fill(dataset: Dataset, values: Mapping[str, object]) -> None:
    for keyword, value in values.items():
        setattr(dataset, keyword, value)


def _day(day: date | None) -> str:
    return f"{day:%Y%m%d}" if day else ""


def _snomed(value: str, meaning: str) -> Dataset:
    code = Dataset()
    _fill(code, {"CodeValue": value, "CodingSchemeDesignator": "SCT", "CodeMeaning": meaning})
    return code
