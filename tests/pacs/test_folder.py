import os
import shutil
from datetime import timedelta

import pytest
from pydicom import uid

from screening.errors import ArchiveError
from screening.settings.pacs import PacsSettings
from tests.pacs import studies
from tests.pacs.studies import PIXELS, WEEK, check, found, photograph, result, retrieved, send, uids
from tests.support.servers import file_bytes


def folder_of(path, datasets, **changes):
    for index, dataset in enumerate(datasets):
        (path / str(index % 2)).mkdir(parents=True, exist_ok=True)
        (path / str(index % 2) / f"Doe_Jane_{index}").write_bytes(file_bytes(dataset))
    return PacsSettings(protocol="folder", folder=path, **changes)


def test_files_are_selected_as_on_a_pacs_and_read_byte_for_byte(tmp_path):
    deflated = photograph(4, picture=PIXELS)
    deflated.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    past_midnight = [photograph(1, 1, day=WEEK[0] - timedelta(1)), photograph(1, 2, day=WEEK[0])]
    wanted = [*past_midnight, photograph(2, day=None), deflated]
    others = [result(), photograph(5, PatientBirthDate="20200101"), photograph(6, day=WEEK[0] - timedelta(1))]
    pacs = folder_of(tmp_path, [*wanted, *others, wanted[0]])
    check(pacs)
    assert found(pacs) == uids(wanted)
    assert [answer.data for answer in retrieved(pacs, wanted)] == [file_bytes(dataset) for dataset in wanted]


def test_damaged_files_are_counted_but_never_named(tmp_path, caplog):
    pacs = folder_of(tmp_path, [photograph()])
    (tmp_path / "Doe_John.dcm").write_bytes(file_bytes(photograph(2))[:400])
    (tmp_path / "notes.txt").write_text("No DICOM.")
    os.mkfifo(tmp_path / "pipe")
    assert found(pacs) == uids([photograph()])
    assert "lack their UIDs: 1." in caplog.text
    assert "Doe" not in caplog.text


def test_studies_that_share_uids_get_their_own_files(tmp_path):
    datasets = studies.reusing_uids()
    pacs = folder_of(tmp_path, [*datasets, photograph(1), photograph(1, PatientID="ANOTHER")])
    *answers, ambiguous = retrieved(pacs, [*datasets, photograph(1)])
    studies.assert_as_stored(answers, datasets)
    assert "under the same UIDs" in ambiguous.failure


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:400],
        lambda data: data[: data.index(b"MRN00002") + 8],
        lambda data: data[: data.index(b"2.25.2 \0") + 4],
        lambda data: bytes(140) + data[140:],
        lambda data: data[:300] + b"\xff" * 200 + data[500:],
    ],
)
def test_a_damaged_file_fails_as_an_instance_of_its_study(tmp_path, damage):
    for study in (1, 2, 3):
        for number in (1, 2, 3):
            data = file_bytes(photograph(study, number))
            (tmp_path / f"{study}-{number}.dcm").write_bytes(damage(data) if (study, number) == (2, 2) else data)
    with studies.archive(PacsSettings(protocol="folder", folder=tmp_path)) as archive:
        answers = archive.retrieve([ref for study in studies.found_in(archive) for ref in study.instances])
        ((study_uid, failure),) = [(answer.ref.study_uid, answer.failure) for answer in answers if answer.failure]
    assert (study_uid, "damaged header" in failure) == ("2.25.2", True)


def test_gone_and_large_files_fail_alone(tmp_path):
    pacs = folder_of(tmp_path, [photograph(1), studies.large_photograph(2)], max_object_mb=1)
    good, large, gone = retrieved(pacs, [photograph(1), photograph(2), photograph(3)])
    assert good.data
    assert "max_object_mb" in large.failure
    assert "no longer holds" in gone.failure


def test_a_reused_file_name_never_gives_another_patients_photograph(tmp_path):
    with studies.archive(folder_of(tmp_path, [photograph(1)])) as archive:
        (study,) = studies.found_in(archive)
        folder_of(tmp_path, [photograph(2)])
        (answer,) = archive.retrieve(study.instances)
    assert answer.data is None


@pytest.mark.parametrize("ask", [check, found, lambda pacs: retrieved(pacs, [photograph()])])
def test_a_missing_folder_is_no_quiet_night(tmp_path, ask):
    with pytest.raises(ArchiveError, match="mounted"):
        ask(PacsSettings(protocol="folder", folder=tmp_path / "share"))


def test_a_folder_that_vanishes_is_not_blamed_on_the_instances(tmp_path):
    with studies.archive(folder_of(tmp_path / "share", [photograph()])) as archive:
        (study,) = studies.found_in(archive)
        shutil.rmtree(tmp_path / "share")
        with pytest.raises(ArchiveError, match="mounted"):
            list(archive.retrieve(study.instances))


def test_results_go_to_their_own_folder_under_their_uid(tmp_path):
    data = file_bytes(result())
    with pytest.raises(ArchiveError, match="send_folder"):
        send(folder_of(tmp_path, []), data)
    for _ in range(2):
        send(folder_of(tmp_path / "in", [], send_folder=tmp_path), data)
    (path,) = tmp_path.iterdir()
    assert (path.name, path.read_bytes()) == (f"{result().SOPInstanceUID}.dcm", data)
    assert not path.stat().st_mode & 0o007
