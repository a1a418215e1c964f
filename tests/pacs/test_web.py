"""Faults of a DICOMweb server."""

import base64
import itertools
import logging
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.errors import ArchiveError
from screening.pacs.faults import ObjectRefusedError
from screening.pacs.search.rows import Query
from screening.pacs.web import multipart
from screening.pacs.web.archive import WebArchive
from screening.settings.pacs import SelectSettings
from tests.pacs.studies import check, found, photograph, retrieved, send
from tests.support.certificates import Authority
from tests.support.scripted_web import ScriptedWeb
from tests.support.servers import file_bytes

PHOTOGRAPH = photograph()
DATA = file_bytes(PHOTOGRAPH)
NOTHING = (204, {}, b"")
STORED = {"00081199": {"vr": "SQ", "Value": [{}]}}


def always(*response):
    return ScriptedWeb(lambda request: response)


def wado(script):
    """Lists the photograph, and leaves retrieves to the script."""
    listed = [{"00080018": {"vr": "UI", "Value": [PHOTOGRAPH.SOPInstanceUID]}}]
    return ScriptedWeb(lambda request: (200, {}, listed) if "?" in request.path else script(request))


def packed(data):
    content_type, body = multipart.pack(data)
    return 200, {"Content-Type": content_type}, body


def failed(reason):
    return {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}}


@given(st.binary(), st.sampled_from([b"", b"\r\n", b"preamble\r\n"]), st.integers(5, 60))
def test_multipart_returns_the_bytes_or_nothing_if_cut_short(data, preamble, cut):
    content_type, body = multipart.pack(data)
    assert multipart.unpack(content_type, preamble + body) == [data]
    assert multipart.unpack(content_type, body[:-cut]) == []


@pytest.mark.parametrize("response", [packed(DATA), (200, {"Content-Type": "application/dicom"}, DATA)])
def test_instances_are_asked_for_as_stored_and_kept_byte_for_byte(response):
    with wado(lambda _: response) as server:
        assert retrieved(server.settings(), [PHOTOGRAPH])[0].data == DATA
    headers = server.requests[0].headers
    assert headers["Accept"].endswith("transfer-syntax=*")
    assert headers["Accept-Encoding"] == "identity"


@pytest.mark.parametrize(
    ("response", "failure"),
    [
        (packed(file_bytes(photograph(2))), "another instance"),
        (packed(file_bytes(photograph(StudyInstanceUID="2.25.2"))), "another instance"),
        (packed(file_bytes(photograph(SeriesInstanceUID="2.25.2"))), "another instance"),
        (packed(b"no DICOM"), "another instance"),
        ((500, {}, b"MRN00001"), "HTTP 500"),
        ((200, {}, itertools.repeat(bytes(2**16))), "max_object_mb"),
    ],
)
def test_a_bad_answer_for_one_instance_is_its_failure(response, failure):
    with wado(lambda _: response) as server:
        (answer,) = retrieved(server.settings(max_object_mb=1), [PHOTOGRAPH])
    assert failure in answer.failure
    assert "MRN" not in answer.failure


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((503, {}, b""), "HTTP 503"),
        ((403, {}, b""), "allow WADO-RS"),
        ((200, packed(DATA)[1], b"--cut short"), "without a whole DICOM file"),
        ((200, {"Content-Type": "application/dicom", "Content-Length": len(DATA)}, DATA[:-9]), "broke off"),
    ],
)
def test_a_server_that_delivers_nothing_is_an_archive_error(response, message):
    with wado(lambda _: response) as server, pytest.raises(ArchiveError, match=message):
        retrieved(server.settings(), [PHOTOGRAPH])


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((401, {}, b""), "token"),
        ((400, {}, b""), "refuses a search"),
        ((500, {}, b""), "HTTP 500"),
        ((200, {}, b"<html>Sign in</html>"), "DICOM JSON"),
        ((200, {}, {}), "DICOM JSON"),
        ((200, {}, [1]), "DICOM JSON"),
        ((200, {}, [{}]), "without its StudyInstanceUID"),
    ],
)
def test_a_failed_query_is_no_quiet_night(response, message):
    with always(*response) as server, pytest.raises(ArchiveError, match=message):
        found(server.settings())


def test_no_content_is_a_quiet_night():
    with always(*NOTHING) as server:
        assert found(server.settings()) == []


@pytest.mark.parametrize(
    ("warning", "cut"),
    [
        ("299 pacs: There are 7 additional results that can be requested", True),
        ('299 pacs: "The number of results exceeded the maximum supported by the server."', True),
        ('299 pacs: "The fuzzymatching parameter is not supported."', False),
    ],
)
def test_a_warning_of_more_results_is_heard(warning, cut):
    with always(200, {"Warning": warning}, []) as server:
        assert bool(WebArchive(server.settings(), SelectSettings()).search(Query("STUDY", {})).cut) == cut


def test_text_stays_text_in_a_query_and_a_path():
    with always(*NOTHING) as server:
        archive = WebArchive(server.settings(), SelectSettings())
        archive.search(Query("STUDY", {"PatientID": "*a&limit=1 #+"}))
        assert archive.search(Query("SERIES", {"StudyInstanceUID": "../../tools"})).cut
    (request,) = server.requests
    assert parse_qs(urlsplit(request.path).query)["PatientID"] == ["*a&limit=1 #+"]


@pytest.mark.parametrize(("pause", "limits"), [(None, {"timeout_s": 0.3}), (0.02, {"request_timeout_s": 0.3})])
def test_a_stalled_or_trickling_answer_ends(pause, limits):
    def body():
        while not server.finished.wait(pause):
            yield b" "

    with always(200, {}, body()) as server, pytest.raises(ArchiveError, match="in time"):
        check(server.settings(**limits))


@pytest.mark.parametrize(
    ("credentials", "header"),
    [
        ({"token": "abc.def"}, "Bearer abc.def"),
        (
            {"username": "night", "password": "pąss:word"},
            f"Basic {base64.b64encode('night:pąss:word'.encode()).decode()}",
        ),
        ({}, None),
    ],
)
def test_only_the_configured_server_gets_only_the_configured_credentials(
    credentials, header, monkeypatch, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "netrc").write_text("default login other password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with always(*NOTHING) as elsewhere, always(307, {"Location": elsewhere.url}, b"") as server:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "" if name.lower() == "no_proxy" else elsewhere.url)
        with pytest.raises(ArchiveError, match="redirects"):
            check(server.settings(**credentials))
    assert [request.headers["Authorization"] for request in server.requests] == [header]
    assert not elsewhere.requests
    assert not caplog.text


def test_https_verifies_the_server_and_presents_our_certificate(tmp_path):
    authority = Authority(tmp_path)
    with ScriptedWeb(lambda _: NOTHING, authority.server_context("DNS:pacs.test")) as server:
        check(server.settings(tls=authority.settings(server_name="pacs.test")))
        for tls, message in (
            (None, "not trusted"),
            (authority.settings(), "not trusted"),
            ({"ca_file": authority.ca_file, "server_name": "pacs.test"}, "client certificate"),
        ):
            with pytest.raises(ArchiveError, match=message):
                check(server.settings(tls=tls))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "body"), [(200, {**STORED, "00081198": {"vr": "SQ"}}), (202, STORED), (200, b""), (409, failed(0x0111))]
)
def test_stow_sends_the_same_bytes_and_accepts_a_confirmation(status, body):
    with always(status, {}, body) as server:
        send(server.settings(), DATA)
    (request,) = server.requests
    assert multipart.unpack(request.headers["Content-Type"], request.body) == [DATA]


@pytest.mark.parametrize(
    ("status", "body", "refusal"),
    [
        (200, failed(0x0122), True),
        (202, failed(0xC000), True),
        (415, b"", True),
        (200, b"<html>Sign in</html>", False),
        (202, b"", False),
        (503, b"", False),
    ],
)
def test_stow_without_a_confirmation_fails(status, body, refusal):
    def script(request):
        return NOTHING if request.command == "GET" and refusal else (status, {}, body)

    with ScriptedWeb(script) as server, pytest.raises(ArchiveError) as caught:
        send(server.settings(), DATA)
    assert isinstance(caught.value, ObjectRefusedError) == refusal
