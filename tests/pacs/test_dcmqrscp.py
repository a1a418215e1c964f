"""DCMTK's archive, which knows few optional keys and converts nothing."""

import pytest

from screening.errors import ArchiveError
from tests.pacs.studies import PIXELS, assert_as_stored, check, found, photograph, result, retrieved, send, uids
from tests.support.dcmqrscp import Dcmqrscp
from tests.support.servers import file_bytes

PLAIN = [photograph(study, number, picture=PIXELS) for study in (1, 2, 3) for number in (1, 2)]
UNDATED = photograph(4, day=None, picture=PIXELS)
JPEGS = [photograph(1, 3), photograph(5)]
both = pytest.mark.parametrize("protocol", ["c-get", "c-move"])


@pytest.fixture(scope="module")
def pacs():
    with Dcmqrscp([*PLAIN, UNDATED, *JPEGS]) as server:
        yield server


def test_finds_without_the_optional_keys(pacs):
    assert found(pacs.settings_for("c-get"), stations=["left to the header"]) == uids([*PLAIN, UNDATED, *JPEGS])


@both
def test_photographs_arrive_as_stored(pacs, protocol):
    check(pacs.settings_for(protocol))
    assert_as_stored(retrieved(pacs.settings_for(protocol), PLAIN), PLAIN)


@pytest.mark.parametrize(("protocol", "option"), [("c-get", "--prefer-jpeg8"), ("c-move", "--propose-jpeg8")])
def test_jpeg_arrives_as_stored(protocol, option):
    with Dcmqrscp([*JPEGS, PLAIN[0]], option) as pacs:
        assert_as_stored(retrieved(pacs.settings_for(protocol), JPEGS), JPEGS)


@both
def test_what_the_archive_cannot_convert_fails_alone(pacs, protocol):
    refused, *answers = retrieved(pacs.settings_for(protocol), [JPEGS[0], *PLAIN[:2]])
    assert "did not send" in refused.failure
    assert_as_stored(answers, PLAIN[:2])


def test_stores_a_result(pacs):
    send(pacs.settings_for("c-get"), file_bytes(result()))
    assert_as_stored(retrieved(pacs.settings_for("c-get"), [result()]), [result()])
    assert result().SOPInstanceUID not in found(pacs.settings_for("c-get"))


def test_an_unknown_caller_is_told_what_to_ask_for(pacs):
    with pytest.raises(ArchiveError, match=r"rejects the association.*AE title STRANGER"):
        found(pacs.settings_for("c-get", calling_ae="STRANGER"))


def test_without_c_get_another_protocol_is_suggested():
    with Dcmqrscp(PLAIN, "--disable-get") as pacs, pytest.raises(ArchiveError, match=r"another \[pacs\] protocol"):
        check(pacs.settings_for("c-get"))
