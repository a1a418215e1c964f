import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset, dcmread, uid
from pydicom.data import get_charset_files
from pydicom.sr.codedict import codes

from screening.errors import SkippedImageError, UsageError
from screening.imaging.decode import eye_of, identity_of, photographs_of, read_dataset, read_photographs
from screening.results import Eye, Identity
from tests.imaging.decode.encodings import baseline, compressed, dataset, file_of, jpeg, saved, small, with_bytes

TINY = np.zeros((2, 2, 3), np.uint8)


def coded(value, scheme="SCT", **attributes):
    item = Dataset()
    item.update({"CodeValue": value, "CodingSchemeDesignator": scheme, **attributes})
    return [item]


def retina_on(side, scheme="SCT"):
    return coded(codes.SCT.Retina.value, AnatomicRegionModifierSequence=coded(side, scheme))


@pytest.mark.parametrize(
    ("attributes", "eye"),
    [
        ({"ImageLaterality": "R"}, Eye.RIGHT),
        ({"ImageLaterality": "L", "Laterality": "L"}, Eye.LEFT),
        ({"ImageLaterality": "", "Laterality": "L"}, Eye.LEFT),
        ({"ImageLaterality": "R", "Laterality": "B"}, Eye.RIGHT),
        ({"Laterality": "OS"}, Eye.LEFT),
        ({"AnatomicRegionSequence": retina_on(codes.SCT.Right.value)}, Eye.RIGHT),
        ({"AnatomicRegionSequence": retina_on("G-A101", "SRT")}, Eye.LEFT),
        ({}, None),
        ({"ImageLaterality": "U"}, None),
        ({"ImageLaterality": "B", "Laterality": "R"}, None),
        ({"ImageLaterality": "R", "Laterality": "L"}, None),
        ({"ImageLaterality": "R", "AnatomicRegionSequence": retina_on(codes.SCT.Left.value)}, None),
        ({"Laterality": "R", "AnatomicRegionSequence": retina_on(codes.SCT.Bilateral.value)}, None),
    ],
)
def test_the_eye_is_never_guessed(attributes, eye):
    data = file_of(dataset(TINY, **attributes))
    assert eye_of(read_dataset(data)) == read_photographs(data)[0].eye == eye


def test_identity():
    attributes = {"PatientBirthDate": "19580309", "PatientSex": "F", "StudyDate": "20260504", "AccessionNumber": "A1"}
    source = read_dataset(file_of(dataset(TINY, IssuerOfPatientID="TESTSITE", **attributes)))
    expected = Identity(
        "TEST-0001", "TESTSITE", "Test^Patient", date(1958, 3, 9), "F", "2.25.1", date(2026, 5, 4), "A1"
    )
    assert identity_of(source) == expected
    assert identity_of(Dataset()) == Identity()


@pytest.mark.parametrize(
    ("value", "expected"),
    [(b"1958.03.09", date(1958, 3, 9)), (b"1958-03-09", date(1958, 3, 9)), (b"00000000", None), (b"19581340", None)],
)
def test_sloppy_dates(value, expected):
    assert identity_of(read_dataset(with_bytes(dataset(TINY), PatientBirthDate=value))).birth_date == expected


def test_ids_that_differ_after_a_backslash_stay_different():
    assert identity_of(read_dataset(with_bytes(dataset(TINY), PatientID=b"TEST\\7"))).patient_id == "TEST\\7"


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["PatientName", "PatientID", "StudyDate", "ImageLaterality", "SpecificCharacterSet", "ImageType"]),
    st.binary(max_size=24),
)
def test_no_bytes_in_a_text_value_cost_the_photograph(keyword, value):
    source = read_dataset(with_bytes(dataset(TINY), **{keyword: value}))
    assert identity_of(source).study_uid == "2.25.1"
    assert photographs_of(source)[0].stored_size == (2, 2)


@pytest.mark.parametrize("path", sorted(get_charset_files("chr*.dcm")), ids=lambda path: Path(path).stem)
def test_declared_character_sets(path):
    assert identity_of(read_dataset(Path(path).read_bytes())).patient_name == str(dcmread(path).get("PatientName", ""))


@pytest.mark.parametrize(
    ("name", "codec", "declared", "site"),
    [
        ("测试^患者", "gbk", None, "GBK"),
        ("Тест^Пациент", "iso8859_5", "ISO_IR 100", "ISO_IR 144"),
        ("Тест^Пациент", "utf8", "ISO_IR 192", "GBK"),
        ("Test^Łęcki", "utf8", None, None),
        ("Test^Müller", "latin1", None, None),
    ],
)
def test_the_sites_character_set_applies_where_the_object_has_none_of_its_own(name, codec, declared, site):
    data = with_bytes(dataset(TINY, SpecificCharacterSet=declared), PatientName=name.encode(codec))
    assert identity_of(read_dataset(data, site)).patient_name == name


def test_a_deflated_object_keeps_its_character_set():
    attributes = {"SpecificCharacterSet": "ISO_IR 144", "PatientName": "Тест^Пациент"}
    data = file_of(dataset(TINY, uid.DeflatedExplicitVRLittleEndian, **attributes))
    assert identity_of(read_dataset(data)).patient_name == "Тест^Пациент"


def test_an_unknown_site_character_set_is_wrong_usage():
    with pytest.raises(UsageError, match="no DICOM character set"):
        read_dataset(file_of(dataset(TINY)), "klingon")


def test_pydicom_tells_nobody_of_malformed_identity(tmp_path):
    """In a process of its own, since pytest replaces the filters and handlers that this is about."""
    for keyword in ("PatientID", "PatientBirthDate", "PatientName", "StudyInstanceUID", "PatientSex"):
        source = dataset(TINY, SpecificCharacterSet="ISO_IR 192")
        (tmp_path / keyword).write_bytes(with_bytes(source, **{keyword: b"secret\xff" * 12}))
    code = """
import logging, pathlib
from screening.imaging.decode import identity_of, read_dataset
from screening.pacs.objects import cut_header, encapsulated_pdf, encode, load_header
logging.basicConfig(level=logging.DEBUG)
for path in pathlib.Path().iterdir():
    source = read_dataset(path.read_bytes())
    print(len(identity_of(source).patient_id) > 0)
    encode(encapsulated_pdf(b"%PDF", [load_header(cut_header(source))], model_hash="0"))
"""
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("True\n" * 5, "")


def kind(value):
    return {"ImageType": ["ORIGINAL", "PRIMARY", "", value]}


CLAIMS = [
    (kind("INFRARED"), "infrared"),
    (kind("REDFREE"), "red-free"),
    (kind("RED FREE"), "red-free"),
    (kind("FA"), "angiogram"),
    (kind("ICG"), "angiogram"),
    (kind("AUTOFLUORESCENCE"), "autofluorescence"),
    ({"ContrastBolusAgent": "Fluorescein 10%"}, "angiogram"),
    ({"ContrastBolusAgentSequence": coded(codes.SCT.Fluorescein.value)}, "angiogram"),
    ({"AcquisitionDeviceTypeCodeSequence": coded(codes.SCT.ExternalCamera.value)}, "front part"),
    ({"AcquisitionDeviceTypeCodeSequence": coded("A-2B201", "SRT")}, "slit lamp"),
    ({"AcquisitionDeviceTypeCodeSequence": coded("392012008"), "Modality": "OPT"}, "OCT"),
    ({"AnatomicRegionSequence": coded(codes.SCT.Cornea.value)}, "front part"),
    ({"AnatomicRegionSequence": coded("T-AA810", "SRT")}, "front part"),
    ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OPT"}, "OCT"),
]
LOOKALIKES = [
    ({"ImageType": ["DERIVED", "PRIMARY", "MONTAGE", "COLOR"]}, "montage"),
    ({"Manufacturer": "Optos plc"}, "wide-field"),
    ({"SamplesPerPixelUsed": 2}, "false-colour"),
    (kind("MULTICOLOR"), "false-colour"),
]


@pytest.mark.parametrize(("attributes", "reason"), CLAIMS + LOOKALIKES)
def test_a_header_skips_other_pictures_but_no_colour_photograph(attributes, reason):
    green = small()[..., 1:2]
    one_sample = dataset(green, SamplesPerPixel=1, PhotometricInterpretation="MONOCHROME2", **attributes)
    tinted = [dataset((green * np.array(tint)).astype(np.uint8), **attributes) for tint in ((1, 1, 1), (0.5, 1, 0.7))]
    for source in (one_sample, *tinted):
        with pytest.raises(SkippedImageError, match=reason):
            read_photographs(file_of(source))
    assert np.array_equal(photographs_of(dataset(small(), **attributes))[0].pixels, small())


@pytest.mark.parametrize(("attributes", "reason"), LOOKALIKES)
def test_kinds_with_a_fundus_colours_are_told_by_their_outline(attributes, reason):
    square, montage = small()[30:110, 40:120], np.hstack([small()[:, :140], small()[:, 30:]])
    for pixels in (square, montage):
        with pytest.raises(SkippedImageError, match=reason):
            photographs_of(dataset(pixels, **attributes))


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"SOPClassUID": uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage}, "wide-field"),
        ({"HorizontalFieldOfView": 133.0}, "wide-field"),
        ({"SOPClassUID": uid.OphthalmicTomographyImageStorage}, "OCT"),
        ({"SOPClassUID": uid.SegmentationStorage}, "Segmentation"),
        ({"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2"}, "grey"),
    ],
)
def test_what_pixels_cannot_refute_is_skipped_by_the_header(attributes, reason):
    with pytest.raises(SkippedImageError, match=reason):
        read_photographs(file_of(dataset(small(), **attributes)))


@pytest.mark.parametrize(
    "attributes",
    [
        kind("COLOR"),
        {"HorizontalFieldOfView": 450.0},
        {"SOPClassUID": uid.VLPhotographicImageStorage, "Modality": "XC"},
        {"HorizontalFieldOfView": 60.0, "ContrastBolusAgent": "NONE", "ContrastBolusAgentSequence": []},
        {"AcquisitionDeviceTypeCodeSequence": coded("A-00E8A", "SRT"), "AnatomicRegionSequence": coded("T-AA610")},
    ],
)
def test_colour_photographs_are_not_skipped(attributes):
    assert len(photographs_of(dataset(small(), **attributes))) == 1


def test_objects_without_an_image_and_videos_are_skipped():
    document = dataset(TINY, SOPClassUID=uid.EncapsulatedPDFStorage)
    del document.PixelData
    with pytest.raises(SkippedImageError, match=r"no image \(Encapsulated PDF"):
        read_photographs(file_of(document))
    with pytest.raises(SkippedImageError, match="video"):
        read_photographs(file_of(compressed(TINY, uid.MPEG4HP41, b"video!")))


def test_grey_is_skipped_however_it_is_stored():
    grey = np.ascontiguousarray(small()[..., 1])
    as_rgb = np.dstack([grey] * 3)
    annotated = as_rgb.copy()
    annotated[70:72] = (0, 200, 0)
    green = small() * np.array([0, 1, 0], np.uint8)
    files = [saved(grey, kind) for kind in ("JPEG", "PNG", "TIFF")]
    files += [jpeg(as_rgb), file_of(baseline(as_rgb, jpeg(grey))), saved(annotated, "PNG"), saved(green, "PNG")]
    for data in [*files, file_of(dataset(as_rgb)), file_of(dataset(as_rgb[40:100, 40:100]))]:
        with pytest.raises(SkippedImageError, match="grey"):
            read_photographs(data)


@pytest.mark.parametrize("level", [0, 6, 128, 255])
def test_a_blank_picture_goes_on_to_be_called_ungradable(level):
    blank = np.full((64, 80, 3), level, np.uint8)
    assert np.array_equal(photographs_of(dataset(blank))[0].pixels, blank)
    assert np.array_equal(read_photographs(jpeg(blank))[0].pixels, blank)
