import hl7
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from screening.hl7.acknowledgement import read_acknowledgement
from screening.hl7.encoding import segment
from screening.hl7.mllp import MllpClient, RejectedError, UnacknowledgedError, UnreachableError
from screening.settings.hl7 import Hl7Settings
from tests.support.certificates import Authority
from tests.support.record_system import RecordSystem, accept

HEADER = segment("MSH", {3: "A", 9: ("ORU", "R01"), 10: "ID", 11: "P", 12: "2.5.1"})
seeded = settings(derandomize=True, deadline=None, database=None)


def send(client, control_id="ONE"):
    client.send(HEADER.replace("|ID|", f"|{control_id}|").encode(), control_id)


def framed(*segments):
    return b"\x0b" + "\r".join(("MSH|^~\\&|B||||||ACK|9|P|2.5.1", *segments)).encode() + b"\x1c\r"


@seeded
@given(st.text(st.sampled_from('|^~\\&"\r\n\x0b\x1cFEX0D.br é王'), min_size=1) | st.sampled_from(['""', "\\F\\"]))
def test_any_text_stays_text(text):
    encoded = HEADER + segment("PID", {3: [(text, ("a", text)), "b"], 5: text, 8: "F"})
    message = hl7.parse(encoded)
    assert len(message) == 2 and not {"\n", "\x0b", "\x1c"} & set(encoded) and '|""|' not in encoded
    assert [message[key] for key in ("PID.F3.R1.C1", "PID.F3.R1.C2.S2", "PID.F5")] == [text] * 3
    assert (message["PID.F3.R2"], message["PID.F8"], message["MSH.F10"]) == ("b", "F", "ID")


@seeded
@given(st.lists(st.sampled_from([b"MSH", b"MSA", b"ERR", b"|", b"^", b"\r", b"AA", b"ONE", b"\xff"])).map(b"".join))
def test_no_answer_breaks_the_parser(data):
    answer = read_acknowledgement(b"MSH|" + data)
    assert answer is None or b"MSA|AA|" in data


@pytest.mark.parametrize(
    "answers",
    [
        [framed("MSA|CA|ONE")],
        [framed("MSA|AA|ONE").replace(b"\r", b"\r\n")],
        [framed("MSA|AA|ONE").replace(b"|", b"#")],
        [framed("MSA|AA|ONE|Gr\xfc\xdfe").replace("ü".encode(), b"\xfc")],
        [bytes([byte]) for byte in framed("MSA|AA|ONE")],
        [framed("MSA|AR|OTHER"), b"\x0bnoise\x1c\r", framed("MSA|AA|ONE")],
    ],
)
def test_an_acceptance_is_understood_in_each_form(receiver, answers):
    receiver.reply = lambda _: answers
    with MllpClient(Hl7Settings(**receiver.settings)) as client:
        send(client)
    assert len(receiver.received) == 1


@pytest.mark.parametrize("answer", ["AE|ONE", "AR|ONE", "CE|ONE", "CR|ONE", "AR|"])
def test_a_rejection_gives_codes_and_none_of_the_receivers_words(receiver, answer):
    receiver.reply = lambda _: [framed(f"MSA|{answer}|No Testperson", "ERR|||204^Testperson|E", "ERR|||7351234|E")]
    with MllpClient(Hl7Settings(**receiver.settings)) as client:
        with pytest.raises(RejectedError, match=rf"ONE \({answer[:2]}, 204\)") as raised:
            send(client)
        receiver.reply = accept
        send(client, "TWO")
    assert "Testperson" not in str(raised.value) and receiver.connections == 1


@pytest.mark.parametrize(
    "answers", [[], [None], [framed("MSA|AA|OTHER")], [framed("MSA|AA|")], [framed("MSA|AA|ONE")[:-2]], [b"HTTP/1.1"]]
)
def test_nothing_but_its_own_acknowledgement_confirms_a_message(receiver, answers):
    receiver.reply = lambda _: answers
    with pytest.raises(UnacknowledgedError, match="did not acknowledge message ONE"):
        send(MllpClient(Hl7Settings(**receiver.settings, timeout_s=0.2)))


def test_a_receiver_may_hang_up_after_each_message(receiver):
    receiver.reply = lambda message: [*accept(message), None]
    with MllpClient(Hl7Settings(**receiver.settings)) as client:
        for control_id in "ABC":
            send(client, control_id)
    assert [hl7.parse(text)["MSH.F10"] for text in receiver.received] == [*"ABC"]


def test_tls_is_verified_both_ways(tmp_path):
    authority = Authority(tmp_path)
    ours = authority.settings().model_dump()
    with RecordSystem(authority.server_context()) as receiver:
        for tls, error, words in (
            ({}, UnreachableError, "not trusted"),
            ({**ours, "server_name": "other.test"}, UnreachableError, "not trusted"),
            ({"ca_file": authority.ca_file}, UnacknowledgedError, "connection broke"),
            (None, UnacknowledgedError, "connection broke"),
        ):
            with MllpClient(Hl7Settings(**receiver.settings, tls=tls)) as client, pytest.raises(error, match=words):
                send(client)
        assert receiver.received == []
        with MllpClient(Hl7Settings(**receiver.settings, tls=ours)) as client:
            send(client)
        assert len(receiver.received) == 1
    with pytest.raises(UnreachableError, match=r"Connection refused. Check its address in \[hl7\]"):
        MllpClient(Hl7Settings(**receiver.settings)).connect()
