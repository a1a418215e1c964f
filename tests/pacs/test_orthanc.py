"""Every protocol against a real Orthanc."""

from datetime import timedelta

import pytest
from pydicom import dcmread, uid

from screening.errors import ArchiveError
from screening.pacs.faults import ObjectRefusedError
from tests.pacs import studies
from tests.pacs.studies import DAY, PIXELS, assert_as_stored, check, found, photograph, result, retrieved, send, uids
from tests.support.certificates import Authority
from tests.support.needs import data_folder
from tests.support.orthanc import Orthanc
from tests.support.servers import file_bytes, free_ports

every_protocol = pytest.mark.parametrize("protocol", ["c-get", "c-move", "dicomweb"])
both_queries = pytest.mark.parametrize("protocol", ["c-get", "dicomweb"])


def in_syntax(number, syntax):
    dataset = photograph(2, number, picture=PIXELS)
    if syntax.is_compressed:
        dataset.compress(syntax, generate_instance_uid=False)
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


SYNTAXES = (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless)
WANTED = [
    photograph(1, 1),
    photograph(1, 2, picture=PIXELS.astype("uint16")),
    *(in_syntax(number, syntax) for number, syntax in enumerate(SYNTAXES, 1)),
    photograph(3, day=None),
    photograph(4, StudyTime="", Modality="XC"),
    photograph(5, day=studies.WEEK[1], StudyTime="235959.9", StationName="Łódź", PatientBirthDate=""),
]
VL = photograph(6, SOPClassUID=uid.VLPhotographicImageStorage, Modality="XC")
SECONDARY = photograph(7, SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="OT")
OCT = photograph(1, series=2, picture=PIXELS, SOPClassUID=uid.OphthalmicTomographyImageStorage, Modality="OPT")
RAW = photograph(1, 3, picture=PIXELS, SOPClassUID=uid.RawDataStorage)
OTHERS = [VL, SECONDARY, OCT, RAW, photograph(8, PatientBirthDate="20150101"), photograph(9, day=DAY - timedelta(4))]


@pytest.fixture(scope="module")
def orthanc():
    with Orthanc([*WANTED, *OTHERS]) as server:
        yield server


@every_protocol
def test_photographs_arrive_as_stored(orthanc, protocol):
    check(orthanc.settings_for(protocol))
    assert_as_stored(retrieved(orthanc.settings_for(protocol), WANTED), WANTED)


@both_queries
def test_finds_adults_photographs_with_or_without_a_date(orthanc, protocol):
    assert found(orthanc.settings_for(protocol)) == uids(WANTED)


@both_queries
def test_other_classes_are_found_by_choice(orthanc, protocol):
    pacs = orthanc.settings_for(protocol)
    assert found(pacs, vl_photographic=True, secondary_capture=["fundus"]) == uids([*WANTED, VL, SECONDARY])


@both_queries
def test_a_station_whose_name_the_query_mangles_is_not_lost(orthanc, protocol):
    assert WANTED[-1].SOPInstanceUID in found(orthanc.settings_for(protocol), stations=["Łódź"])
    assert found(orthanc.settings_for(protocol), stations=["elsewhere"]) == []


@every_protocol
def test_an_instance_that_is_gone_fails_alone(orthanc, protocol):
    answers = retrieved(orthanc.settings_for(protocol), [WANTED[0], photograph(1, 77), WANTED[1]])
    assert "no longer holds" in answers.pop(1).failure
    assert_as_stored(answers, WANTED[:2])


@every_protocol
def test_an_object_whose_class_the_query_left_open_is_received(orthanc, protocol):
    assert_as_stored(retrieved(orthanc.settings_for(protocol), [RAW, OCT, *WANTED[:2]]), [RAW, OCT, *WANTED[:2]])


def test_a_class_that_is_not_offered_does_not_end_the_retrieve(orthanc):
    plan = photograph(1, 4, picture=PIXELS, SOPClassUID=uid.RTPlanStorage)
    orthanc.upload(plan)
    refused, *answers = retrieved(orthanc.settings, [plan, *WANTED[:2]])
    orthanc.delete(plan.SOPInstanceUID)
    assert "did not send" in refused.failure
    assert_as_stored(answers, WANTED[:2])


@both_queries
def test_a_result_is_stored_once_and_never_found(orthanc, protocol):
    document = result()
    for _ in range(2):
        send(orthanc.settings_for(protocol), file_bytes(document))
    assert uids(orthanc.datasets) == uids([*WANTED, *OTHERS, document])
    assert found(orthanc.settings_for(protocol), modalities=[]) == uids(WANTED)
    orthanc.delete(document.SOPInstanceUID)


def test_an_unknown_class_is_a_refusal_of_that_object(orthanc):
    with pytest.raises(ObjectRefusedError, match="does not accept"):
        send(orthanc.settings, file_bytes(result(sop_class=uid.UID("1.2.840.10008.5.1.4.1.1.66.7"))))


def test_stow_refuses_an_object_without_a_study(orthanc):
    document = result()
    del document.StudyInstanceUID
    with pytest.raises(ObjectRefusedError):
        send(orthanc.settings_for("dicomweb"), file_bytes(document))


@pytest.mark.parametrize("ask", [check, found])
@pytest.mark.parametrize(
    ("changes", "advice"),
    [({"calling_ae": "STRANGER"}, "allow .* for the AE title STRANGER"), ({"called_ae": "WRONG"}, "called_ae")],
)
def test_a_wrong_ae_title_is_no_quiet_night(orthanc, ask, changes, advice):
    with pytest.raises(ArchiveError, match=advice):
        ask(orthanc.settings_for("c-get", **changes))


def test_a_listener_on_the_wrong_port_is_not_blamed_on_the_instances(orthanc):
    (port,) = free_ports(1)
    with pytest.raises(ArchiveError, match=f"register the AE title SCREENING as a destination at 127.0.0.1:{port}"):
        retrieved(orthanc.settings_for("c-move", listener={"port": port}), WANTED)


def test_a_wrong_path_is_no_quiet_night(orthanc):
    with pytest.raises(ArchiveError, match="root of the service"):
        found(orthanc.settings_for("dicomweb", url=f"http://127.0.0.1:{orthanc.http_port}/wrong"))


@every_protocol
def test_an_object_over_the_limit_fails_alone(orthanc, protocol):
    large = studies.large_photograph(1, 0)
    orthanc.upload(large)
    refused, *answers = retrieved(orthanc.settings_for(protocol, max_object_mb=1), [large, *WANTED[:2]])
    orthanc.delete(large.SOPInstanceUID)
    assert "max_object_mb" in refused.failure
    assert_as_stored(answers, WANTED[:2])


def test_the_same_archives_work_again_after_a_restart(orthanc):
    refs = [studies.ref(WANTED[0])]
    with studies.archive(orthanc.settings) as dimse, studies.archive(orthanc.settings_for("dicomweb")) as web:
        orthanc.stop()
        try:
            for archive in (dimse, web):
                with pytest.raises(ArchiveError, match="Connection refused"):
                    list(archive.retrieve(refs))
        finally:
            orthanc.start()
        for archive in (dimse, web):
            assert_as_stored(archive.retrieve(refs), WANTED[:1])


@every_protocol
def test_real_devices_objects_arrive_as_stored(orthanc, protocol):
    paths = [data_folder() / "dicom" / name for name in ("fundus_secondary_capture_j2k.dcm", "infrared_op.dcm")]
    datasets = [dcmread(path) for path in paths]
    orthanc.upload(*(path.read_bytes() for path in paths))
    answers = retrieved(orthanc.settings_for(protocol), datasets)
    for dataset in datasets:
        orthanc.delete(dataset.SOPInstanceUID)
    assert_as_stored(answers, datasets)


@pytest.mark.parametrize("synchronous", [True, False])
def test_studies_that_share_uids_get_their_own_photographs(synchronous):
    datasets = studies.reusing_uids()
    with Orthanc([*datasets, *WANTED], SynchronousCMove=synchronous) as orthanc:
        for protocol in ("c-get", "c-move", "dicomweb"):
            assert_as_stored(retrieved(orthanc.settings_for(protocol), datasets), datasets)


def test_a_c_move_that_is_confirmed_before_it_is_delivered():
    with Orthanc(WANTED, SynchronousCMove=False) as orthanc:
        check(orthanc.settings_for("c-move"))
        gone, *answers = retrieved(orthanc.settings_for("c-move"), [photograph(1, 77), *WANTED])
        assert "no longer holds" in gone.failure
        assert_as_stored(answers, WANTED)
        (port,) = free_ports(1)
        with pytest.raises(ArchiveError, match=r"delivered nothing.*register the AE title"):
            retrieved(orthanc.settings_for("c-move", listener={"port": port}, timeout_s=1), WANTED[:2])


CROWDED = [
    *(photograph(study, StudyTime="090000") for study in range(1, 9)),
    *(photograph(study, StudyTime="") for study in range(11, 17)),
    *(photograph(study, StudyTime=f"1{study % 10}0000.5", PatientID="") for study in range(21, 24)),
    *(photograph(study, day=DAY + timedelta(study % 3)) for study in range(31, 35)),
    *(photograph(40, number) for number in range(1, 9)),
    *(photograph(41, series=series) for series in range(1, 8)),
    photograph(50, day=None),
]


@pytest.fixture(scope="module")
def capped():
    with Orthanc(CROWDED, LimitFindResults=5, LimitFindInstances=5) as server:
        yield server


@both_queries
def test_capped_answers_are_split_until_complete(capped, protocol):
    """C-FIND ends these with Cancel. QIDO gives one match more than the cap, and says nothing."""
    assert found(capped.settings_for(protocol), modalities=["OP"]) == uids(CROWDED)


def test_tls_with_client_certificates_and_a_password(tmp_path):
    authority = Authority(tmp_path)
    certificate, key = authority.issue("orthanc")
    options = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": str(certificate),
        "DicomTlsPrivateKey": str(key),
        "DicomTlsTrustedCertificates": str(authority.ca_file),
        "RegisteredUsers": {"night": "right-secret"},
    }
    tls = authority.settings()
    with Orthanc(WANTED[:1], modality={"UseDicomTls": True}, **options) as orthanc:
        for pacs in (
            orthanc.settings_for("c-get", tls=tls),
            orthanc.settings_for("c-move", tls=tls),
            orthanc.settings_for("dicomweb", username="night", password="right-secret"),
        ):
            assert found(pacs) == uids(WANTED[:1])
            assert_as_stored(retrieved(pacs, WANTED[:1]), WANTED[:1])
        for pacs, advice in (
            (orthanc.settings_for("c-get"), r"may need TLS"),
            (orthanc.settings_for("c-get", tls={"ca_file": authority.ca_file}), "client certificate"),
            (orthanc.settings_for("dicomweb", username="night", password="wrong-secret"), "username and password"),
        ):
            with pytest.raises(ArchiveError, match=advice) as caught:
                check(pacs)
            assert "secret" not in str(caught.value)
