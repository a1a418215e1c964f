import json
import re
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from io import BytesIO

import highdicom as hd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset, dcmread, uid

from screening.analysis.study import judge_study
from screening.demo.wrap import wrap_photograph
from screening.errors import ScreeningError
from screening.imaging.decode import identity_of, read_dataset
from screening.imaging.outlines import fill_outline
from screening.pacs.dimse.archive import DimseArchive
from screening.pacs.objects import (
    ObjectRef,
    Signer,
    codes,
    cut_header,
    encapsulated_pdf,
    encode,
    load_header,
    measurement_report,
    segmentation,
)
from screening.settings.analysis import ReferralSettings
from screening.settings.pacs import SelectSettings
from tests.imaging.decode.encodings import baseline, dataset, file_of, jpeg, with_bytes
from tests.report.cases import LEFT, PATIENT, RIGHT, THRESHOLDS, ellipse, failed, measured, skipped, ungradable
from tests.support.needs import data_folder, program
from tests.support.orthanc import Orthanc

HASH = "ab12" * 16
PDF = b"%PDF-1.3 odd length"
PIXELS = np.full((45, 61, 3), 90, np.uint8)
KINDS = ("pdf", "sr", "seg")


def result_of(eye, vcdr=0.42, **changes):
    result = measured(eye, vcdr, **changes)
    outlines = {"disc": ellipse((24.3, 20.6), 11, 15), "cup": ellipse((25, 21), 6, 15 * vcdr)}
    return replace(result, measures=replace(result.measures, **outlines))


def kept(source):
    """The header as it comes back from the database."""
    return load_header(cut_header(read_dataset(source if isinstance(source, bytes) else file_of(source))))


def source_of(eye, identity=PATIENT):
    return kept(wrap_photograph(PIXELS, identity, eye))


def sr_of(sources, results, **options):
    study = judge_study(results, ReferralSettings())
    return measurement_report(sources, results, study, thresholds=THRESHOLDS, model_hash=HASH, **options)


def build(kind, source, result, **options):
    if kind == "pdf":
        return encapsulated_pdf(PDF, [source], model_hash=HASH, **options)
    return (
        sr_of([source], [result], **options)
        if kind == "sr"
        else segmentation(source, result, model_hash=HASH, **options)
    )


def again(result_object):
    return dcmread(BytesIO(encode(result_object)))


def assert_valid(result_object, folder):
    path = folder / "object.dcm"
    path.write_bytes(encode(result_object))
    report = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
    assert re.search("^(EncapsulatedPDF|ComprehensiveSR|Segmentation)$", report, re.MULTILINE), report
    assert [line for line in report.splitlines() if "Error" in line] == []
    if result_object.Modality != "SR":
        return ""
    run = subprocess.run([program("dsrdump"), "+Pc", "+Pl", "+Pu", path], capture_output=True, text=True, check=True)
    assert [
        line for line in run.stderr.splitlines() if "does not support this Specific Character Set" not in line
    ] == []
    return run.stdout


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("name", "site"), [("Test Reader", ""), ("Тест^=\\" * 8, "Клиника\\" * 25)])
def test_a_signed_object_is_valid_whatever_the_names(kind, name, site, tmp_path):
    signed = build(kind, source_of(RIGHT), result_of(RIGHT), signer=Signer(name, site, datetime.now(UTC)))
    assert_valid(signed, tmp_path)
    signed = again(signed)
    assert (
        str(signed.ContentCreatorName).startswith(name[:4]) if kind == "seg" else signed.VerificationFlag == "VERIFIED"
    )


def sloppy():
    return with_bytes(
        dataset(PIXELS),
        PatientName=b"Test^a^b^c^d^e^f\x07" + b"x" * 70,
        PatientSex=b"U",
        PatientAge=b"24",
        PatientBirthDate=b"1958.03.09",
        StudyDate=b"00000000",
        StudyTime=b"09:30:05",
        StudyID=b"far too long for a short string",
        AccessionNumber=b"A1\\A2",
        StudyDescription=b"two\r\nlines",
        ReferringPhysicianName=b"Test^One\\Test^Two",
        TimezoneOffsetFromUTC=b"CET",
        PatientOrientation=b"left\\?",
        NumberOfFrames=b"one",
        LossyImageCompression=b"yes",
        LossyImageCompressionRatio=b"ten",
        LossyImageCompressionMethod=b"jpeg, baseline",
    )


def with_issuers():
    universal = {"UniversalEntityID": "2.25.9", "UniversalEntityIDType": "ISO"}
    return dataset(
        PIXELS,
        IssuerOfPatientID="TESTSITE",
        IssuerOfPatientIDQualifiersSequence=[codes.item(**universal)],
        IssuerOfAccessionNumberSequence=[codes.item(LocalNamespaceEntityID="TESTSITE")],
        TimezoneOffsetFromUTC="-0930",
    )


SOURCES = {
    "ophthalmic": lambda: (wrap_photograph(jpeg(PIXELS), PATIENT, RIGHT), result_of(RIGHT)),
    "16 bit": lambda: (wrap_photograph(PIXELS.astype(np.uint16), PATIENT, LEFT), result_of(LEFT, 0.8)),
    "multi-frame": lambda: (dataset(PIXELS, data=PIXELS.tobytes() * 2, NumberOfFrames=2), result_of(LEFT, frame=2)),
    "turned": lambda: (dataset(PIXELS, PatientOrientation="H\\L", PixelSpacing=[1, 2]), result_of(RIGHT)),
    "bare capture": lambda: (dataset(PIXELS, SOPClassUID=uid.SecondaryCaptureImageStorage), result_of(None)),
    "sloppy": lambda: (sloppy(), result_of(RIGHT, eye_inferred=LEFT)),
    "issuers": lambda: (with_issuers(), result_of(RIGHT)),
    "Cyrillic": lambda: (
        dataset(PIXELS, SpecificCharacterSet="ISO_IR 144", PatientName="Тест^Пациент"),
        result_of(LEFT),
    ),
    "real capture": lambda: ((data_folder() / "dicom/fundus_secondary_capture_j2k.dcm").read_bytes(), result_of(None)),
    "real header": lambda: ((data_folder() / "dicom/infrared_op.dcm").read_bytes(), result_of(RIGHT)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SOURCES)
def test_every_object_is_valid_and_in_the_source_study(name, kind, tmp_path):
    source, result = SOURCES[name]()
    header = kept(source)
    result_object = build(kind, header, result)
    assert_valid(result_object, tmp_path)
    assert identity_of(again(result_object)) == identity_of(header)
    assert result_object.Manufacturer == "screening"
    assert HASH in result_object.SoftwareVersions
    assert result_object.SeriesInstanceUID != header.SeriesInstanceUID
    assert header.SOPInstanceUID in [each.value for each in result_object.iterall() if each.tag == 0x00081155]


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_dataset_serves_as_well_as_its_cut_header(kind, tmp_path):
    assert_valid(build(kind, read_dataset(sloppy()), result_of(RIGHT)), tmp_path)


def test_a_cut_header_is_small_and_keeps_the_identity():
    source = wrap_photograph(PIXELS, replace(PATIENT, patient_name="Test^Łęcki=试验"), RIGHT)
    assert len(cut_header(source)) < 700
    assert identity_of(load_header(cut_header(source))) == identity_of(source)


def test_sloppy_values_are_repaired_or_left_out():
    header = kept(sloppy())
    assert (header.PatientBirthDate, header.StudyTime, header.StudyDescription) == ("19580309", "093005", "two  lines")
    assert (header.PatientSex, header.StudyDate, header.StudyID, "PatientAge" in header) == ("", "", "", False)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["PatientName", "PatientID", "StudyTime", "SeriesInstanceUID", "NumberOfFrames", "SOPClassUID"]),
    st.binary(max_size=80),
)
def test_no_bytes_in_a_header_keep_the_report_from_its_study(keyword, value):
    header = kept(with_bytes(dataset(PIXELS, SpecificCharacterSet="ISO_IR 192"), **{keyword: value}))
    assert again(build("pdf", header, None)).StudyInstanceUID == "2.25.1"


def test_times_are_in_the_studys_time_zone():
    document = build("pdf", kept(with_issuers()), None)
    stamp = datetime.strptime(document.ContentDate + document.ContentTime + "-0930", "%Y%m%d%H%M%S%z")
    assert abs(datetime.now(UTC) - stamp) < timedelta(minutes=20)
    assert document.IssuerOfPatientIDQualifiersSequence[0].UniversalEntityID == "2.25.9"


@pytest.mark.parametrize("kind", KINDS)
def test_changed_content_gets_new_uids_and_names_what_it_replaces(kind, tmp_path):
    source = source_of(RIGHT)
    first = ObjectRef.of(build(kind, source, result_of(RIGHT)))
    second = build(kind, source, result_of(RIGHT, 0.8), replaces=first)
    assert_valid(second, tmp_path)
    assert second.SOPInstanceUID != first.instance_uid
    if kind == "seg":
        series, (named,) = second.ReferencedSeriesSequence[1], second.ReferencedImageSequence
    else:
        series = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
        (named,) = series.ReferencedSOPSequence
    assert ObjectRef(named.ReferencedSOPClassUID, series.SeriesInstanceUID, named.ReferencedSOPInstanceUID) == first


def test_the_pdf_comes_out_as_it_went_in():
    document = encapsulated_pdf(PDF, [source_of(RIGHT), source_of(LEFT)], model_hash=HASH)
    assert (document.EncapsulatedDocumentLength, len(document.SourceInstanceSequence)) == (len(PDF), 2)
    assert again(document).EncapsulatedDocument == PDF + b"\0"


def groups_of(report):
    """Read by highdicom, which did not write it."""
    return hd.sr.srread(BytesIO(encode(report))).content.get_image_measurement_groups()


def test_the_report_has_a_coded_vcdr_side_and_outcome_for_each_photograph(tmp_path):
    results = [result_of(RIGHT, 0.31), result_of(LEFT, 0.81234567), result_of(RIGHT, 0.75), result_of(None)]
    sources = [source_of(result.eye) for result in results]
    report = sr_of(sources, results)
    found = [
        (
            group.get_measurements(name=hd.sr.CodedConcept("131257", "DCM", "vCDR"))[0].value,
            getattr(group.finding_sites[0].laterality, "value", None),
            group.get_qualitative_evaluations(name=codes.IMAGE_OUTCOME)[0].value.value,
            group.source_images[0].referenced_sop_instance_uid,
        )
        for group in groups_of(report)
    ]
    assert found == [
        (0.75, "24028007", "REFER", sources[2].SOPInstanceUID),
        (0.8123, "7771000", "REFER", sources[1].SOPInstanceUID),
        (0.42, None, "NO_REFERRAL", sources[3].SOPInstanceUID),
        (0.31, "24028007", "NO_REFERRAL", sources[0].SOPInstanceUID),
    ]
    dump = assert_valid(report, tmp_path)
    assert re.search(r"STUDY_OUTCOME.*=\(REFER,99SCREENING", dump)
    assert all(words in dump for words in (HASH, "vcdr threshold = 0.7", "Left eye: vCDR 0.81"))


def test_the_report_grades_each_referral_and_gives_no_score_where_there_is_none(tmp_path):
    outlined = result_of(LEFT, 0.75, corrected=True)
    outlined = replace(outlined, measures=replace(outlined.measures, glaucoma_score=np.nan))
    results = [result_of(RIGHT, 0.7, score=0.9), outlined, result_of(RIGHT, 0.6)]
    report = sr_of([source_of(result.eye) for result in results], results)
    dump = assert_valid(report, tmp_path)
    assert re.findall(r"\(GRADE.*=\((\w+),", dump) == ["LIKELY", "BORDERLINE", "LIKELY"]
    assert [len(group.get_measurements(name=codes.SCORE)) for group in groups_of(report)] == [1, 0, 1]


def test_a_series_description_tells_a_report_from_the_one_that_it_replaces(tmp_path):
    sources, signer = [source_of(RIGHT), source_of(LEFT)], Signer("Test Reader", "", datetime.now(UTC))
    borderline, clear = ([result_of(RIGHT, vcdr), result_of(LEFT)] for vcdr in (0.65, 0.4))
    study = judge_study(borderline, ReferralSettings())
    objects = {
        "Glaucoma report v1: refer (borderline), unsigned": encapsulated_pdf(
            PDF, sources, model_hash=HASH, study=study
        ),
        "Glaucoma measurements v1000: refer (borderline), unsigned": sr_of(sources, borderline, version=1000),
        "Glaucoma measurements v2: no referral, signed": sr_of(sources, clear, version=2, signer=signer),
    }
    for description, result_object in objects.items():
        assert again(result_object).SeriesDescription == description
        assert_valid(result_object, tmp_path)


def test_an_inferred_side_is_the_objects_side():
    source, result = source_of(None), replace(result_of(LEFT), eye=None)
    assert build("seg", source, result).ImageLaterality == "L"
    assert groups_of(build("sr", source, result))[0].finding_sites[0].laterality.value == codes.SIDES[LEFT].value


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (("01", [12.5, 3], ["ISO_10918_1", "ISO_15444_1"]), ("01", [12.5, 3], ["ISO_10918_1", "ISO_15444_1"])),
        ((None, 10, "ISO_10918_1"), ("01", 10, "ISO_10918_1")),
        (("01", None, None), ("01", None, None)),
        (("00", 1, None), ("00", None, None)),
    ],
)
def test_the_segmentation_repeats_its_sources_lossy_compression(stated, expected, tmp_path):
    keywords = [f"LossyImageCompression{part}" for part in ("", "Ratio", "Method")]
    seg = build("seg", kept(dataset(PIXELS, **dict(zip(keywords, stated, strict=True)))), result_of(RIGHT))
    assert tuple(map(again(seg).get, keywords)) == expected
    assert_valid(seg, tmp_path)
    assert build("seg", kept(baseline(PIXELS, jpeg(PIXELS))), result_of(RIGHT)).LossyImageCompression == "01"


def test_what_was_not_measured_has_no_number(tmp_path):
    broken = dataset(PIXELS, data=b"", PatientID=PATIENT.patient_id, SeriesInstanceUID=None, Rows=None)
    document = dataset(PIXELS, data=b"", SOPClassUID=uid.EncapsulatedPDFStorage, Rows=None, Columns=None)
    private = dataset(PIXELS, SOPClassUID="2.25.7", SOPInstanceUID="2.25.8")
    cut = baseline(PIXELS, jpeg(PIXELS)[:300], SOPInstanceUID="2.25.9")
    sources = [source_of(RIGHT), *map(kept, [document, private, broken, cut]), None]
    report = sr_of(sources, [ungradable(RIGHT), *[skipped()] * 2, *[failed()] * 3])
    dump = assert_valid(report, tmp_path)
    assert "NUM" not in dump
    assert re.findall(r"_OUTCOME.*=\((\w+),", dump) == ["UNGRADABLE", *["SKIPPED"] * 2, *["ERROR"] * 3, "INCOMPLETE"]


@pytest.mark.parametrize("name", ["ophthalmic", "multi-frame", "turned"])
def test_both_masks_lie_on_the_sources_grid(name):
    """61 by 45 is no multiple of 8, so the cup's bits start within a byte."""
    source, result = SOURCES[name]()
    header = kept(source)
    seg = again(build("seg", header, result))
    masks = [fill_outline(outline, (61, 45)) for outline in (result.measures.disc, result.measures.cup)]
    assert np.array_equal(seg.pixel_array, masks)
    assert seg.PatientOrientation == source.get("PatientOrientation", ["L", "F"])
    image = seg.PerFrameFunctionalGroupsSequence[1].DerivationImageSequence[0].SourceImageSequence[0]
    assert image.get("ReferencedFrameNumber") == (2 if name == "multi-frame" else None)
    if name != "multi-frame":
        read = hd.seg.segread(BytesIO(encode(seg))).get_pixels_by_source_instance([header.SOPInstanceUID])
        assert np.array_equal(np.moveaxis(read[0], -1, 0), masks)


def test_the_masks_follow_the_stream_where_the_header_swaps_rows_and_columns():
    header = kept(baseline(PIXELS, jpeg(PIXELS), Rows=61, Columns=45))
    assert build("seg", header, result_of(RIGHT)).pixel_array.shape == (2, 45, 61)


def test_what_cannot_be_filed_is_refused():
    other = source_of(LEFT, replace(PATIENT, patient_id="TEST-0002"))
    for sources, message in (([source_of(RIGHT), other], "different"), ([Dataset()], "No image"), ([], "No image")):
        with pytest.raises(ScreeningError, match=message):
            encapsulated_pdf(PDF, sources, model_hash=HASH)
    with pytest.raises(ScreeningError, match="lacks a UID"):
        build("seg", kept(dataset(PIXELS, SeriesInstanceUID=None)), result_of(RIGHT))
    with pytest.raises(ValueError, match="measured"):
        build("seg", other, ungradable(LEFT))


def test_orthanc_files_objects_and_their_replacements_with_the_photograph():
    photograph = wrap_photograph(jpeg(PIXELS), PATIENT, RIGHT)
    header, result = kept(photograph), result_of(RIGHT)
    first = [build(kind, header, result) for kind in KINDS]
    second = [build(kind, header, result, replaces=ObjectRef.of(old)) for kind, old in zip(KINDS, first, strict=True)]
    with Orthanc([photograph]) as orthanc, closing(DimseArchive(orthanc.settings, SelectSettings())) as archive:
        for result_object in first + first + second:
            archive.send(encode(result_object))
        counts = json.loads(orthanc.request("GET", "/statistics"))
        assert [counts[f"Count{level}"] for level in ("Patients", "Studies", "Series", "Instances")] == [1, 1, 7, 7]
        (key,) = (each["ID"] for each in json.loads(orthanc.request("POST", "/tools/lookup", first[0].SOPInstanceUID)))
        assert orthanc.request("GET", f"/instances/{key}/pdf").rstrip(b"\0") == PDF
