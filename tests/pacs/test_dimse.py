"""Faults of a DIMSE peer."""

import logging
import socket
import time
from contextlib import closing

import pytest
from pydicom import uid
from pynetdicom import AE, build_context

from screening.errors import ArchiveError, UsageError
from screening.pacs.dimse.listener import Listener
from screening.pacs.faults import ObjectRefusedError
from screening.pacs.search import splitting
from screening.settings.tls import tls_context
from tests.pacs import studies
from tests.pacs.studies import PIXELS, assert_as_stored, check, found, photograph, result, retrieved, send, uids
from tests.support.certificates import Authority
from tests.support.scripted_pacs import ScriptedPacs, abort, answer, stall, stall_inside_a_pdu, trickle
from tests.support.servers import HOST, file_bytes, free_ports

SERIES = [photograph(1, number) for number in (1, 2, 3)]
STUDIES = [photograph(study) for study in range(1, 8)]
both = pytest.mark.parametrize("protocol", ["c-get", "c-move"])


@pytest.mark.parametrize("status", [0x0000, 0xFE00, 0xA700, 0xB001, 0xC000])
def test_a_cap_is_overcome_however_the_answer_ends(status):
    with ScriptedPacs(STUDIES, cap=4, cap_status=status) as pacs:
        assert found(pacs.settings_for("c-get", undated_search_limit=0), modalities=["OP"]) == uids(STUDIES)


def test_an_answer_without_end_is_cut_off_and_split(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_ROWS", 5)
    with ScriptedPacs(STUDIES) as pacs:
        assert found(pacs.settings_for("c-get", undated_search_limit=0), modalities=["OP"]) == uids(STUDIES)


@pytest.mark.parametrize("ask", [check, found])
@pytest.mark.parametrize(
    ("script", "message"),
    [(abort, "broke off a C-FIND"), (answer(0xC000), "refuses a search"), (answer(0x0124), "does not authorise")],
)
def test_a_failed_query_is_no_quiet_night(ask, script, message):
    with ScriptedPacs(SERIES, on_find=script) as pacs, pytest.raises(ArchiveError, match=message):
        ask(pacs.settings)


@pytest.mark.parametrize("refusal", [abort, answer(0xA900), answer(0x0000)])
def test_an_archive_that_takes_only_hierarchical_queries_is_descended_into(refusal):
    def strict(pacs, event):
        query = event.identifier
        return refusal(pacs, event) if query.QueryRetrieveLevel == "IMAGE" and not query.SeriesInstanceUID else None

    with ScriptedPacs(SERIES, on_find=strict) as pacs:
        assert found(pacs.settings) == uids(SERIES)
    studies_asked = [query for query in pacs.queries if query.QueryRetrieveLevel == "STUDY"]
    assert {query.StudyDate for query in studies_asked} == {"", "20260307-20260313"}
    assert not any("Modality" in query for query in studies_asked)


@pytest.mark.parametrize("script", [stall, stall_inside_a_pdu, trickle])
def test_a_stalled_c_get_ends(script):
    with ScriptedPacs(SERIES, on_retrieve=script) as pacs, pytest.raises(ArchiveError, match="timeout_s"):
        retrieved(pacs.settings_for("c-get", timeout_s=1), SERIES)


@pytest.mark.parametrize(
    ("script", "ask"),
    [
        ("on_find", check),
        ("on_store", lambda pacs: send(pacs, file_bytes(result()))),
        ("on_retrieve", lambda pacs: retrieved(pacs, SERIES)),
    ],
)
def test_other_stalled_requests_end(script, ask):
    with ScriptedPacs(SERIES, **{script: stall}) as pacs, pytest.raises(ArchiveError, match="timeout_s"):
        ask(pacs.settings_for("c-move", timeout_s=1))


def test_a_request_that_is_forever_pending_ends():
    class Endless(ScriptedPacs):
        def _on_find(self, event):
            while not self.finished.wait(0.05):
                yield 0xFF00, event.identifier

    with Endless() as pacs, pytest.raises(ArchiveError, match="request_timeout_s"):
        check(pacs.settings_for("c-get", request_timeout_s=0.5))


def test_a_port_that_never_speaks_is_an_error():
    with socket.create_server((HOST, 0)) as silent, pytest.raises(ArchiveError, match="not answer as a DICOM service"):
        check(ScriptedPacs().settings_for("c-get", port=silent.getsockname()[1], connect_timeout_s=0.3))


@both
def test_a_retrieve_may_outlast_the_timeout_while_objects_keep_coming(protocol):
    series = [photograph(1, number) for number in range(6)]
    with ScriptedPacs(series, on_retrieve=lambda *_: time.sleep(0.3)) as pacs:
        assert_as_stored(retrieved(pacs.settings_for(protocol, timeout_s=1.5), series), series)


@both
@pytest.mark.parametrize("script", [abort, answer(0xC000), answer(0x0000)])
def test_one_instance_that_ends_every_retrieve_fails_alone(protocol, script):
    with ScriptedPacs(SERIES, on_instance={SERIES[0].SOPInstanceUID: script}) as pacs:
        failed, *answers = retrieved(pacs.settings_for(protocol), SERIES)
    assert failed.failure
    assert_as_stored(answers, SERIES[1:])


def test_one_instance_that_stalls_the_archive_does_not_block_the_others():
    with ScriptedPacs(STUDIES, on_instance={STUDIES[0].SOPInstanceUID: stall}) as pacs:
        failed, *answers = retrieved(pacs.settings_for("c-get", timeout_s=1.5), STUDIES[:2])
    assert "in time" in failed.failure
    assert_as_stored(answers, STUDIES[1:2])


@pytest.mark.parametrize("script", [abort, answer(0x0124)])
def test_an_archive_that_denies_every_retrieve_is_soon_given_up(script):
    with ScriptedPacs(STUDIES, on_retrieve=script) as pacs, pytest.raises(ArchiveError, match="allow C-GET"):
        retrieved(pacs.settings, STUDIES)
    assert len(pacs.retrieves) == 3


@both
def test_only_what_was_asked_for_is_taken(protocol):
    with ScriptedPacs(SERIES, extras=[photograph(2)]) as pacs:
        assert_as_stored(retrieved(pacs.settings_for(protocol), SERIES), SERIES)


@both
@pytest.mark.parametrize("key", ["StudyInstanceUID", "SeriesInstanceUID", "PatientID"])
def test_another_object_under_the_instances_uid_is_never_taken(protocol, key):
    other = photograph(1, 1, **{key: "2.25.9"})
    with ScriptedPacs(SERIES, extras=[other]) as pacs:
        first, second = retrieved(pacs.settings_for(protocol), SERIES[:2])
        assert_as_stored([second], SERIES[1:2])
        if key == "PatientID":
            assert "under the same UIDs" in first.failure
        else:
            assert_as_stored([first], SERIES[:1])
            pacs._asked_for = lambda event: [other]
            assert "another instance" in retrieved(pacs.settings_for(protocol), SERIES[:1])[0].failure


@pytest.mark.parametrize("malformed", ["", "*", "1.2\\1.3", "../1"])
def test_a_malformed_uid_is_never_requested(malformed):
    with ScriptedPacs(SERIES) as pacs, studies.archive(pacs.settings) as archive:
        (refused,) = archive.retrieve([studies.InstanceRef("2.25.1", "2.25.1.1", malformed)])
    assert "malformed" in refused.failure
    assert not pacs.retrieves


def test_without_the_storage_role_c_move_is_suggested():
    def no_roles(entity):
        for context in entity.supported_contexts:
            context.scu_role = context.scp_role = None

    with ScriptedPacs(SERIES, configure=no_roles) as pacs:
        with pytest.raises(ArchiveError, match='protocol = "c-move"'):
            check(pacs.settings)
        assert_as_stored(retrieved(pacs.settings_for("c-move"), SERIES), SERIES)


def test_a_busy_archive_is_waited_for_and_then_says_so(monkeypatch):
    with ScriptedPacs(configure=lambda entity: setattr(entity, "maximum_associations", 1)) as pacs:
        other = AE().associate(HOST, pacs.settings.port, [build_context("1.2.840.10008.1.1")], "EMBEDDED")
        with monkeypatch.context() as patch, pytest.raises(ArchiveError, match="max_associations"):
            patch.setattr("screening.pacs.dimse.association.sleep", lambda _: None)
            check(pacs.settings)
        monkeypatch.setattr(
            "screening.pacs.dimse.association.sleep", lambda seconds: (other.release(), time.sleep(seconds))
        )
        check(pacs.settings)


def test_one_dropped_query_does_not_end_a_search():
    with ScriptedPacs(
        SERIES, on_find=lambda pacs, event: abort(pacs, event) if len(pacs.queries) == 3 else None
    ) as pacs:
        assert found(pacs.settings) == uids(SERIES)


def test_an_association_dropped_while_the_caller_works_is_opened_again():
    with ScriptedPacs(STUDIES) as pacs, studies.archive(pacs.settings) as archive:
        answers = archive.retrieve([studies.ref(dataset) for dataset in STUDIES[:2]])
        first = next(answers)
        (association,) = pacs.associations
        association.abort()
        assert_as_stored([first, *answers], STUDIES[:2])


def test_two_archives_take_turns_at_the_listener_port():
    with ScriptedPacs(SERIES) as pacs, studies.archive(pacs.settings_for("c-move")) as first:
        answers = first.retrieve([studies.ref(SERIES[0])])
        next(answers)
        with pytest.raises(ArchiveError, match="no other program uses the port"):
            retrieved(pacs.settings_for("c-move"), SERIES)
        assert not list(answers)
        assert_as_stored(retrieved(pacs.settings_for("c-move"), SERIES), SERIES)


@pytest.mark.parametrize("ask", [check, lambda pacs: retrieved(pacs, SERIES)])
def test_an_unregistered_destination_says_what_to_register(ask):
    with ScriptedPacs(SERIES, destinations={}) as pacs, pytest.raises(ArchiveError, match="register the AE title"):
        ask(pacs.settings_for("c-move"))


@pytest.mark.parametrize(
    ("key", "wrong", "right"), [("peer_hosts", "127.0.0.2", HOST), ("peer_aes", "ANOTHER", "EMBEDDED")]
)
def test_the_listener_turns_other_peers_away(key, wrong, right):
    with ScriptedPacs(SERIES) as pacs:
        with pytest.raises(ArchiveError, match=f"{right}.* was turned away.*{key}"):
            retrieved(pacs.settings_for("c-move", listener={"port": pacs.listener_port, key: [wrong]}), SERIES[:1])
        settings = pacs.settings_for("c-move", listener={"port": pacs.listener_port, key: [wrong, right]})
        assert_as_stored(retrieved(settings, SERIES), SERIES)


def test_the_listener_takes_the_syntax_that_the_sender_prefers():
    contexts = [build_context(SERIES[0].SOPClassUID, [uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian])]
    with ScriptedPacs(SERIES, move_options={"contexts": contexts}) as pacs:
        assert_as_stored(retrieved(pacs.settings_for("c-move"), SERIES), SERIES)


def test_the_listener_demands_a_certificate_and_outlives_a_silent_client(tmp_path):
    tls = Authority(tmp_path).settings()
    (port,) = free_ports(1)
    pacs = ScriptedPacs().settings_for("c-move", port=104, tls=tls, listener={"port": port})

    def is_accepted(settings):
        contexts = [build_context("1.2.840.10008.1.1")]
        association = AE("EMBEDDED").associate(
            HOST, port, contexts, "SCREENING", tls_args=(tls_context(settings, "pacs.tls"), HOST)
        )
        accepted = association.is_established
        association.release()
        return accepted

    listener = Listener(pacs, HOST, lambda event: 0)
    try:
        with closing(socket.create_connection((HOST, port))):
            assert is_accepted(tls)
            assert not is_accepted(tls.model_copy(update={"cert_file": None}))
    finally:
        listener.stop()


def test_the_archives_certificate_is_verified(tmp_path):
    authority = Authority(tmp_path)
    with ScriptedPacs(SERIES, tls=authority.server_context("DNS:pacs.test")) as pacs:
        assert found(pacs.settings_for("c-get", tls=authority.settings(server_name="pacs.test"))) == uids(SERIES)
        for changes in ({}, {"server_name": "pacs.test", "ca_file": None}):
            with pytest.raises(ArchiveError, match="certificate is not trusted"):
                check(pacs.settings_for("c-get", tls=authority.settings(**changes)))


def test_an_encrypted_key_needs_its_password(tmp_path):
    authority = Authority(tmp_path)
    cert_file, key_file = authority.issue("locked", password="open sesame")
    locked = {"ca_file": authority.ca_file, "cert_file": cert_file, "key_file": key_file}
    with ScriptedPacs(tls=authority.server_context()) as pacs:
        check(pacs.settings_for("c-get", tls={**locked, "key_password": "open sesame"}))
        with pytest.raises(UsageError, match="key_password"):
            check(pacs.settings_for("c-get", tls=locked))
        with pytest.raises(UsageError, match="ca_file"):
            check(pacs.settings_for("c-get", tls={"ca_file": tmp_path / "missing.pem"}))


@pytest.mark.parametrize("status", [0x0000, 0xB000, 0xB007, 0x0111])
def test_warnings_and_duplicates_count_as_stored(status):
    seen = []
    with ScriptedPacs(on_store=lambda _, event: seen.append(event.dataset) or status) as pacs:
        send(pacs.settings, file_bytes(result()))
    assert uids(seen) == uids([result()])


@pytest.mark.parametrize(
    ("on_store", "on_find", "refusal"),
    [(answer(0xA700), None, True), (answer(0xC000), None, True), (abort, None, True), (abort, abort, False)],
)
def test_a_refused_object_is_told_from_a_lost_archive(on_store, on_find, refusal):
    with ScriptedPacs(on_store=on_store, on_find=on_find) as pacs, pytest.raises(ArchiveError) as caught:
        send(pacs.settings, file_bytes(result()))
    assert isinstance(caught.value, ObjectRefusedError) == refusal


@pytest.mark.parametrize(("takes", "associations"), [(3, 1), (1, 3)], ids=["many", "only one"])
def test_results_share_an_association_if_the_archive_lets_them(takes, associations):
    seen = []

    def count(pacs, event):
        seen.append(event.assoc)
        return abort(pacs, event) if seen.count(event.assoc) > takes else None

    results = [result(study) for study in (1, 2, 3)]
    with ScriptedPacs(on_store=count) as pacs, studies.archive(pacs.settings) as archive:
        for each in results:
            archive.send(file_bytes(each), more=True)
        assert (uids(pacs.datasets), len(set(seen))) == (uids(results), associations)


def test_a_result_is_converted_for_an_archive_that_knows_only_the_default_syntax():
    def implicit_only(entity):
        for context in entity.supported_contexts:
            context.transfer_syntax = [uid.ImplicitVRLittleEndian]

    with ScriptedPacs(configure=implicit_only) as pacs:
        send(pacs.settings, file_bytes(result()))
    assert pacs.datasets[0].PixelData == PIXELS.tobytes()


def test_no_patient_reaches_a_log_or_a_warning(caplog, recwarn):
    caplog.set_level(logging.DEBUG)
    with ScriptedPacs(STUDIES, cap=4) as pacs:
        assert found(pacs.settings, modalities=["OP"]) == uids(STUDIES)
        retrieved(pacs.settings, STUDIES[:1])
    said = caplog.text + "".join(str(warning.message) for warning in recwarn)
    assert not any(word in said for word in ("MRN", "cki", "19500601"))
