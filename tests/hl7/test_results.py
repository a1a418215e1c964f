"""The job's results, as the record system gets them."""

import base64
from datetime import timedelta

import hl7
import pytest

from screening.admin.doctor import examine
from screening.admin.status import read_status
from screening.delivery.messages import MOST_SILENCES, send_messages
from screening.results import Eye
from screening.store import tables
from screening.store.database import Database
from tests.support.record_system import RecordSystem, accept, gist, observations
from tests.support.scripted_pacs import abort
from tests.support.site import PATIENT_ID, TODAY, on_sqlite, photograph, visit
from tests.support.staff import open_study, sign


@pytest.fixture(autouse=True)
def connected(site, receiver):
    site.configure(hl7=receiver.settings)


def gists(receiver):
    return [gist(message) for message in receiver.take()]


def only_for(patient_id, reply):
    return lambda message: (reply if message["PID.F3.R1.C1"] == patient_id else accept)(message)


def reject(message):
    return [message.create_ack("AE")]


@on_sqlite
def test_a_message_has_the_patient_the_order_each_eye_and_the_report(site, receiver):
    site.configure(hl7={"pdf": True, "sending_facility": "EYE^1.2.3^ISO"})
    name = "O|Brien&Co~^Łucja^Ann^Dr^Jr=山田^花子"
    study = site.add(left="glaucoma", patient_name=name, patient_id="7|3^5", issuer="A&E", accession_number="A~1")
    assert site.run().good
    (message,) = receiver.take()
    expected = {
        "MSH.F4.R1.C2": "1.2.3",
        "MSH.F9.R1.C3": "ORU_R01",
        "MSH.F12": "2.5.1",
        "MSH.F18": "UNICODE UTF-8",
        "PID.F3.R1.C1": "7|3^5",
        "PID.F3.R1.C4": "A&E",
        "PID.F5.R1.C1": "O|Brien&Co~",
        "PID.F5.R1.C2": "Łucja",
        "PID.F5.R1.C4": "Jr",
        "PID.F5.R1.C5": "Dr",
        "PID.F5.R2.C1": "山田",
        "PID.F7": "19610203",
        "PID.F8": "F",
        "OBR.F2": "A~1",
        "OBR.F7": f"{TODAY:%Y%m%d}",
        "OBR.F18": "A~1",
        "OBX1.F8": "A",
    }
    assert {key: message[key] for key in expected} == expected
    values = {code: value for code, (value, status) in observations(message).items() if status == "P"}
    assert values.items() >= {"OUTCOME": "REFER", "GRADE": "LIKELY", "STUDY_UID": study.study_uid}.items()
    assert [values[code] for code in ("R_OUTCOME", "R_VCDR", "L_VCDR", "L_SCORE")] == [
        *("NO_REFERRAL", "0.400", "0.800", "0.900")
    ]
    assert base64.b64decode(str(message.segments("OBX")[-1][5][0][4])) == site.files[0].read_bytes()
    assert site.run().good and receiver.take() == []


def test_a_result_is_preliminary_until_signed_then_final_and_then_corrected(site, receiver):
    study = site.add(left="blurred")
    site.run()
    site.pacs.add(photograph(study, Eye.LEFT, "cupped"))
    site.run()
    for outcome in ("refer", "no_referral"):
        sign(site, open_study(site, study.study_uid), outcome)
        site.run()
    site.pacs.add(photograph(study, Eye.RIGHT, "glaucoma"))
    site.run()
    retake, referred, final, corrected, lapsed = messages = receiver.take()
    assert [gist(message)[1:] for message in messages] == [
        *(("INCOMPLETE", "P"), ("REFER", "P"), ("REFER", "F"), ("NO_REFERRAL", "C"), ("REFER", "C"))
    ]
    assert len({each["OBR.F3"] for each in messages}) == 1 and len({each["MSH.F10"] for each in messages}) == 5
    assert "L_VCDR" not in observations(retake) and retake["OBX1.F8"] == "A"
    assert observations(referred)["GRADE"] == ("BORDERLINE", "P") and observations(corrected)["GRADE"] == ("", "D")
    assert final["OBR.F32.R1.C1.S2"] == "Test Reader"
    assert "not signed" in observations(lapsed)["SIGNATURE"][0]


def test_a_result_is_withdrawn_from_a_patient_whose_study_it_was_not(site, receiver):
    site.add(left="glaucoma")
    site.run()
    (first,) = receiver.take()
    site.pacs.correct(PatientID="OTHER-1", PatientName="Other^Person")
    site.run("refresh", since=TODAY)
    withdrawal, result = receiver.take()
    assert [gist(withdrawal), gist(result)] == [(PATIENT_ID, "WITHDRAWN", "C"), ("OTHER-1", "REFER", "P")]
    assert withdrawal["OBR.F3"] == first["OBR.F3"] != result["OBR.F3"] and "Other" not in str(withdrawal)
    assert {code: status for code, (_, status) in observations(withdrawal).items()} == dict.fromkeys(
        observations(first), "W"
    )
    assert "Testperson" not in repr(site.table(tables.outbox))
    assert site.run().good and receiver.take() == []


@on_sqlite
@pytest.mark.parametrize("change", ["deleted", "mixed"])
def test_a_result_is_withdrawn_when_its_study_is_deleted_or_names_a_second_patient(site, receiver, change):
    study = site.add()
    site.add(patient_id="BYSTANDER")
    site.run()
    receiver.take()
    if change == "mixed":
        site.pacs.add(photograph(visit("OTHER-1", study_uid=study.study_uid), Eye.LEFT))
    else:
        for dataset in [each for each in site.pacs.datasets if each.PatientID == PATIENT_ID]:
            site.pacs.remove(dataset)
    site.run("refresh", study_uids=(study.study_uid,))
    assert gists(receiver) == [(PATIENT_ID, "WITHDRAWN", "C")]


@on_sqlite
@pytest.mark.parametrize(("reply", "withdrawn"), [(reject, False), (lambda _: [None], True)])
def test_only_a_result_that_may_have_arrived_is_withdrawn(site, receiver, reply, withdrawn):
    site.add()
    receiver.reply = reply
    site.run()
    receiver.take()
    receiver.reply = accept
    site.pacs.correct(PatientID="OTHER-1")
    assert site.run("refresh", since=TODAY).problems == []
    assert gists(receiver) == [(PATIENT_ID, "WITHDRAWN", "C")] * withdrawn + [("OTHER-1", "NO_REFERRAL", "P")]


@on_sqlite
@pytest.mark.parametrize(
    "reply",
    [reject, lambda _: [], lambda _: [None], lambda _: [b"\x0bMSH|^~\\&|\rMSA|AA|ANOTHER\r\x1c\r"]],
    ids=["rejection", "silence", "hang-up", "another's acknowledgement"],
)
def test_a_message_is_sent_unchanged_until_it_is_acknowledged_and_holds_up_no_other(site, receiver, reply, caplog):
    site.configure(hl7={"timeout_s": 1})
    for patient_id in (PATIENT_ID, "OTHER-1"):
        site.add(patient_id=patient_id)
    receiver.reply = only_for(PATIENT_ID, reply)
    assert not site.run().good
    assert sorted(row.state for row in site.table(tables.outbox)) == ["sent", "unsent"]
    (trouble,) = read_status(site.settings, 5).troubles

    receiver.reply = accept
    assert site.run().good
    tries = [text for text in receiver.received if PATIENT_ID in text]
    assert len(tries) >= 2 and len(set(tries)) == 1 and len(receiver.received) == len(tries) + 1
    assert hl7.parse(tries[0])["MSH.F10"] in trouble.cause and PATIENT_ID not in trouble.cause + caplog.text


@on_sqlite
def test_a_mended_setting_reaches_a_rejected_message_and_an_outdated_one_is_dropped(site, receiver):
    study = site.add()
    receiver.reply = reject
    site.run()
    site.configure(hl7={"issuer": "WARD"})
    site.run()
    first, second = receiver.take()
    assert first["MSH.F10"] == second["MSH.F10"] and second["PID.F3.R1.C4"] == "WARD"

    receiver.reply = accept
    site.pacs.add(photograph(study, Eye.LEFT, "glaucoma"))
    assert site.run().good and gists(receiver) == [(PATIENT_ID, "REFER", "P")]


@on_sqlite
def test_a_mute_receiver_is_soon_left_alone_and_untried_messages_go_first_next_time(site, receiver):
    for number in range(MOST_SILENCES + 1):
        site.add(patient_id=f"P{number}", left=None)
    receiver.reply = lambda _: [None]
    assert any("in a row" in problem for problem in site.run().problems)
    tried = gists(receiver)
    receiver.reply = accept
    with Database(site.settings) as database:
        send_messages(database, site.settings, pause=timedelta(minutes=5))
    assert len(tried) == MOST_SILENCES and receiver.received == []
    assert site.run().good
    first, *others = gists(receiver)
    assert first not in tried and others == tried


def test_an_outage_of_either_destination_does_not_keep_results_from_the_other(site, receiver):
    with RecordSystem() as gone:
        site.configure(send={"pdf": True}, hl7=gone.settings)
    site.add()
    assert "cannot be reached" in site.run().problems[0] and len(site.sent()) == len(site.files) == 1

    site.configure(hl7=receiver.settings)
    site.pacs.on_store = abort
    site.add(patient_id="OTHER-1")
    assert not site.run().good
    assert [patient_id for patient_id, *_ in gists(receiver)] == [PATIENT_ID, "OTHER-1"]


@on_sqlite
def test_nothing_goes_out_of_a_trial_or_without_a_patient_id(site, receiver):
    site.configure(run={"trial": True})
    site.add(left="glaucoma")
    site.run()
    site.configure(run={"trial": False})
    site.add(patient_id="")
    assert site.run().good and receiver.connections == 0


@on_sqlite
def test_doctor_tries_the_connection_and_sends_nothing(site, receiver, monkeypatch):
    monkeypatch.setattr("screening.admin.doctor.load_analyzer", lambda *_: site.analyzer)

    def check():
        return next(each for each in examine(site.settings) if each.name == "hl7")

    assert check().passed and receiver.received == []
    with RecordSystem() as gone:
        site.configure(hl7=gone.settings)
    assert not check().passed
