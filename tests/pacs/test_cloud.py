"""Paging, throttling and tokens, as DICOMweb services in the cloud have them."""

import base64
import sys
import time
from copy import deepcopy
from email.utils import formatdate
from functools import cache
from urllib.parse import parse_qs

import pytest

from screening.errors import ArchiveError
from screening.pacs.web import endpoint
from tests.pacs import studies
from tests.pacs.studies import WEEK, assert_as_stored, check, found, photograph, result, retrieved, send, uids
from tests.support.scripted_cloud import AZURE, ScriptedCloud
from tests.support.scripted_web import ScriptedWeb
from tests.support.servers import file_bytes

THREE = [photograph(study) for study in (1, 2, 3)]


@cache
def one_day(count):
    template = photograph()
    copies = [deepcopy(template) for _ in range(count)]
    for number, dataset in enumerate(copies):
        dataset.update({"StudyInstanceUID": f"2.25.{number}", "PatientID": f"P{number}"})
    return copies


def listing(server):
    with studies.archive(server.settings()) as archive, archive.survey() as survey:
        return survey.studies(WEEK)


@pytest.mark.parametrize(
    ("habits", "count"),
    [
        *((AZURE, count) for count in (3, 100, 200, 201)),
        ({**AZURE, "refused_keys": ("StudyTime", "PatientID")}, 201),
        ({**AZURE, "longest_page": 50, "beyond": "shortens"}, 100),
        ({**AZURE, "longest_page": 50, "beyond": "warns"}, 101),
        ({"longest_page": 50, "beyond": "shortens", "offsets": "ignores"}, 60),
        ({"longest_page": 50, "offsets": "refuses"}, 60),
        ({**AZURE, "offsets": "refuses"}, 60),
    ],
)
def test_a_crowded_day_is_listed_whole(habits, count):
    with ScriptedCloud(one_day(201)[:count], **habits) as server:
        listed = listing(server)
    assert (len(listed.studies), listed.gap) == (count, None)


def test_a_full_page_that_nothing_gets_beyond_is_a_gap():
    with ScriptedCloud(one_day(201), **AZURE, offsets="ignores") as server:
        listed = listing(server)
    assert (len(listed.studies), "caps" in listed.gap) == (200, True)


def test_a_night_with_an_object_that_was_stored_before():
    with ScriptedCloud(THREE, **AZURE) as server:
        assert found(server.settings()) == uids(THREE)
        assert_as_stored(retrieved(server.settings(), THREE), THREE)
        for _ in range(2):
            send(server.settings(), file_bytes(result()))
    assert len(server.held) == 4


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(endpoint, "sleep", seconds.append)
    return seconds


@pytest.mark.parametrize(
    ("status", "retry_after", "wait"),
    [(429, "7", 7), (503, "2", 2), (503, "a date", 30), (429, None, 0.25), (502, None, 0.25), (429, "soon", 0.25)],
)
def test_every_kind_of_request_waits_for_a_busy_server(waits, status, retry_after, wait):
    def every_other(request):
        told = formatdate(time.time() + 30, usegmt=True) if retry_after == "a date" else retry_after
        return (status, {"Retry-After": told} if told else {}, b"") if len(server.requests) % 2 else None

    with ScriptedCloud(THREE[:1], before=every_other) as server:
        assert found(server.settings()) == uids(THREE[:1])
        assert_as_stored(retrieved(server.settings(), THREE[:1]), THREE[:1])
        send(server.settings(), file_bytes(result()))
    assert waits == [pytest.approx(wait, rel=0.1)] * (len(server.requests) // 2)


@pytest.mark.parametrize(("headers", "count"), [({}, 8), ({"Retry-After": "1"}, 20), ({"Retry-After": "9000"}, 0)])
def test_a_server_that_stays_busy_is_given_up(waits, headers, count):
    with ScriptedWeb(lambda _: (429, headers, b"")) as server, pytest.raises(ArchiveError, match="HTTP 429"):
        check(server.settings())
    assert len(waits) == count


def two_uses_a_token():
    def before(request):
        tokens = [each.headers["Authorization"] for each in server.requests]
        return (401, {}, b"") if tokens.count(tokens[-1]) > 2 or not tokens[-1].startswith("Bearer t") else None

    server = ScriptedCloud(THREE, before=before)
    return server


@pytest.mark.parametrize(("life", "in_body"), [(3600, False), (1e-9, True)])
def test_a_token_is_renewed_by_client_credentials(life, in_body):
    issuer = ScriptedWeb(lambda _: (200, {}, {"access_token": f"t{len(issuer.requests)}", "expires_in": life}))
    oauth = {
        "token_url": issuer.url,
        "client_id": "a b",
        "client_secret": "s&:",
        "scope": "x",
        "secret_in_body": in_body,
    }
    with issuer, two_uses_a_token() as server:
        assert_as_stored(retrieved(server.settings(oauth=oauth), THREE), THREE)
    assert (len(issuer.requests), len(server.requests)) == ((3, 3) if life < 1 else (2, 4))
    request = issuer.requests[0]
    credentials = {"client_id": ["a b"], "client_secret": ["s&:"]} if in_body else {}
    assert parse_qs(request.body.decode()) == {"grant_type": ["client_credentials"], "scope": ["x"], **credentials}
    assert request.headers["Authorization"] == (
        None if in_body else f"Basic {base64.b64encode(b'a+b:s%26%3A').decode()}"
    )


def test_a_token_is_renewed_by_a_command():
    with two_uses_a_token() as server:
        assert_as_stored(retrieved(server.settings(token_command=["sh", "-c", "echo t$$"]), THREE), THREE)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no-such-program"], "cannot be started"),
        (["sh", "-c", "echo secret; exit 3"], "exit status 3"),
        (["sh", "-c", "echo Signed in.; echo secret"], "nothing else"),
        (["echo", "secret"], "does not accept us"),
        ([sys.executable, "-c", "import time; time.sleep(9)"], "timeout_s"),
    ],
)
def test_a_command_that_gives_no_good_token_is_named(command, message):
    with two_uses_a_token() as server, pytest.raises(ArchiveError, match=message) as caught:
        check(server.settings(token_command=command, timeout_s=1))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("response", [(401, {}, {"error": "invalid_client"}), (200, {}, b"<html>"), (200, {}, [1])])
def test_a_token_service_that_gives_none_is_named(response):
    with ScriptedWeb(lambda _: response) as issuer, pytest.raises(ArchiveError, match="gave no token"):
        check(issuer.settings(oauth={"token_url": issuer.url, "client_id": "a", "client_secret": "b"}))
